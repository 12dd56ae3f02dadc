"""The routes that do what `claw chats`, `claw send` and `claw ask` do, in a chat of any account."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import PurePath
from typing import Annotated

import trio
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.attachments.outgoing import stage_for_script
from claw.config.file import make_private_folder
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.keys import ChatKey
from claw.core.outbound import File
from claw.delivery.durable import delete_copy
from claw.store.database import StoreError
from claw.store.script_requests import Ask, Send
from claw.triggers import scripts
from claw.triggers.addresses import AddressBook, UnknownChat, address_of
from claw.web.context import MAX_WAITING_SCRIPTS, WebContext, context_of, json_response, read_json

LOOK_EVERY = 0.1  # seconds between looks at what a request waits for
MAX_WAIT = 86400  # seconds
_STATUSES = {UnknownChat: 404, scripts.BadRequest: 400, scripts.IdInUse: 409, scripts.TooManyWaiting: 429}


class _Sending(Struct, forbid_unknown_fields=True):
    """The body that posts a text. If a misspelt `to` were ignored, the text would go to another chat."""

    text: str
    to: str | None = None
    id: str | None = None


class _Asking(_Sending):
    """The body that runs a prompt."""

    wait: bool = False
    timeout: Annotated[float, Meta(ge=0, le=MAX_WAIT)] = 3600


@contextmanager
def _with_statuses() -> Iterator[None]:
    try:
        yield
    except tuple(_STATUSES) as error:
        raise HTTPException(_STATUSES[type(error)], str(error)) from None


def _address_book(context: WebContext) -> AddressBook:
    services = context.services
    return AddressBook(context.store, {account: services.roster_of(account) for account in services.outboxes})


async def _addresses(request: Request) -> Response:
    return json_response({"chats": _address_book(context_of(request)).listing()})


async def _submit(
    context: WebContext, key: str | None, chat: ChatKey, what: Send | Ask, *, waits: bool = False
) -> dict[str, object]:
    """Returns the fields that every answer has. Staged files that no request needs are deleted."""
    keeps_answer, key, is_new = waits or key is not None, scripts.new_key() if key is None else key, False
    try:
        request_id = scripts.request_id(key)
        digest = await trio.to_thread.run_sync(scripts.digest_of, key, chat, what)
        is_new = scripts.submit(context.store, request_id, chat, what, digest, keeps_answer=keeps_answer)
    finally:
        for file in what.files if isinstance(what, Send) and not is_new else ():
            delete_copy(file)
    fields: dict[str, object] = {"id": key, "to": address_of(chat), "repeated": not is_new}
    if (outbox := context.services.outboxes.get(chat.account)) and outbox.rationing:
        fields["held"] = outbox.rationing.is_closed(chat)
        if isinstance(what, Send) and not fields["held"]:  # only a try shows whether the service takes it
            fields["held"] = await _is_held(scripts.SendWatch(context.store, request_id, chat, what))
    return fields


async def _is_held(watch: scripts.SendWatch) -> bool | None:
    """None if the message has neither gone nor been held in time. It is stored, so nothing is an error."""
    with trio.move_on_after(scripts.CONFIRM_WITHIN), suppress(StoreError):
        while True:
            await trio.sleep(LOOK_EVERY)
            if (is_held := watch.is_held()) is not None:
                return is_held
    return None


async def _words(text: str, *, may_be_empty: bool = False) -> str:
    if not (text := await trio.to_thread.run_sync(scripts.clean_text, text)) and not may_be_empty:
        raise HTTPException(400, "`text` is empty. Give it some words.")
    return text


async def _send(request: Request) -> Response:
    context, body = context_of(request), await read_json(request, _Sending)
    with _with_statuses():
        chat = _address_book(context).find(body.to)
        return json_response(await _submit(context, body.id, chat, Send(await _words(body.text))))


async def _send_file(request: Request) -> Response:
    """The body is the file, so the other fields are in the query."""
    context, query = context_of(request), request.query_params
    name = PurePath("".join(filter(str.isprintable, query.get("name", ""))).strip()).name
    with _with_statuses():
        if query.keys() - {"name", "text", "to", "id"} or name in ("", "..") or len(name.encode()) > 255:
            raise HTTPException(
                400, "Give the file's `name`, of up to 255 bytes. Only `text`, `to` and `id` may follow."
            )
        chat = _address_book(context).find(query.get("to"))
        text = await _words(query.get("text", ""), may_be_empty=True)
        send = Send(text, (await _stage_body(request, name),))
        return json_response(await _submit(context, query.get("id"), chat, send))


async def _stage_body(request: Request, name: str) -> File:
    paths, size = context_of(request).settings.paths, 0
    try:
        await trio.to_thread.run_sync(make_private_folder, paths.attachments)
        with await trio.to_thread.run_sync(lambda: tempfile.TemporaryFile(dir=paths.attachments)) as upload:
            async for chunk in request.stream():
                # The rest is read and dropped, or the sender might never see the refusal.
                if (size := size + len(chunk)) <= MAX_FILE_BYTES:
                    await trio.to_thread.run_sync(upload.write, chunk)
            await trio.to_thread.run_sync(upload.seek, 0)
            return await trio.to_thread.run_sync(stage_for_script, paths, upload, name, size)
    except OSError as error:
        raise HTTPException(507, f"claw could not save the file: {error.strerror}.") from None
    except FileRefused as refused:
        status = {Refusal.EMPTY_FILE: 400, Refusal.TOO_LARGE: 413}.get(refused.refusal, 507)
        raise HTTPException(status, scripts.why_refused(refused)) from None


async def _ask(request: Request) -> Response:
    context, body = context_of(request), await read_json(request, _Asking)
    if body.wait and not context.waiting_scripts.available_tokens:
        raise HTTPException(429, f"{MAX_WAITING_SCRIPTS} requests wait for answers, which is the limit.")
    async with context.waiting_scripts if body.wait else nullcontext():
        with _with_statuses():
            book = _address_book(context)
            book.check_has_owner(chat := book.find(body.to))
            fields = await _submit(context, body.id, chat, Ask(await _words(body.text)), waits=body.wait)
        request_id = scripts.request_id(str(fields["id"]))
        with trio.move_on_after(body.timeout if body.wait else 0):
            while _outcome(context, request_id).state in scripts.UNFINISHED:
                if await _has_hung_up(request, within=LOOK_EVERY):
                    break
    state, answer = _outcome(context, request_id)
    return json_response(
        {**fields, "state": state, "answer": answer}, 202 if state in scripts.UNFINISHED else 200
    )


def _outcome(context: WebContext, request_id: str) -> scripts.Outcome:
    return scripts.outcome_of(context.store, request_id) or scripts.Outcome("refused")


async def _has_hung_up(request: Request, within: float) -> bool:
    """The body has been read, so nothing else can come. The task goes on all the same."""
    with trio.move_on_after(within):
        await request.receive()
        return True
    return False


ROUTES: list[BaseRoute] = [
    Route("/api/addresses", _addresses),
    Route("/api/send", _send, methods=["POST"]),
    Route("/api/send/file", _send_file, methods=["POST"]),
    Route("/api/ask", _ask, methods=["POST"]),
]
