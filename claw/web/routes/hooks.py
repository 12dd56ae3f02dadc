"""The route of the webhooks. Anyone may reach it, so a request proves itself before it changes anything."""

from collections.abc import Callable

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.config.file import folded
from claw.core.log import log
from claw.triggers import webhooks
from claw.web.context import bearer, context_of, json_response
from claw.web.deliveries import try_later

READ_WITHIN = 30.0  # seconds for a whole body, so that a slow sender gives its room back
_NOBODYS_SECRET = webhooks.new_secret()  # a hook that does not exist takes the same steps as one that does


async def _deliver(request: Request) -> Response:
    context, headers = context_of(request), request.headers
    name = folded(request.path_params["name"][:200].rstrip("/"))

    def secret() -> str:
        return hook.secret if (hook := context.store.hooks.named(name)) else _NOBODYS_SECRET

    is_known = webhooks.has_secret(secret(), bearer(request))
    room = context.deliveries.room_for_known if is_known else context.deliveries.room_for_unproven
    with room.lend() as take:
        body = await _read_body(request, take, is_wanted=is_known or webhooks.SIGNATURE_HEADER in headers)
        # The secret may have been renewed while the body came.
        is_signed = webhooks.is_signed(secret(), headers, body)
        is_proven = is_signed or webhooks.has_secret(secret(), bearer(request))
        if not (is_proven and (hook := context.store.hooks.named(name))):
            raise HTTPException(401, "There is no such hook, or the secret or the signature is wrong.")
        payload = await trio.to_thread.run_sync(webhooks.read_payload, headers, body)
        if not payload.is_wanted(hook.task.events):
            return json_response({"result": "skipped"})
        keys = webhooks.delivery_keys(hook, headers, body if is_signed else None)
        is_new = await context.deliveries.start(hook, keys, payload.text)
    log.info("webhook delivered", chat=hook.chat.tag, outcome="accepted" if is_new else "repeated")
    return json_response({"result": "accepted"}, 202) if is_new else json_response({"result": "repeated"})


async def _read_body(request: Request, take_room: Callable[[int], bool], *, is_wanted: bool) -> bytes:
    """What is not kept is read all the same, or the sender might never see the refusal."""
    body, size, has_room = bytearray(), 0, True
    with trio.move_on_after(READ_WITHIN) as reading:
        async for chunk in request.stream():
            size += len(chunk)
            if is_wanted and has_room and size <= webhooks.MAX_BODY and (has_room := take_room(len(chunk))):
                body += chunk
    if reading.cancelled_caught:
        raise HTTPException(408, f"The body took over {READ_WITHIN:.0f} seconds to arrive.")
    if size > webhooks.MAX_BODY:
        raise HTTPException(413, f"The body is over {webhooks.MAX_BODY // 2**20} MiB. Send less.")
    if not has_room:
        raise try_later(503, "Too many deliveries are arriving at once.")
    return bytes(body)


ROUTES: list[BaseRoute] = [Route(webhooks.PATH + "{name:path}", _deliver, methods=["POST"])]
