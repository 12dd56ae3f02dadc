"""Stream mode: keeping a WebSocket open, and answering its frames."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
import trio

from claw.links.arrivals import Acknowledge
from claw.links.dingtalk.api import DOMAINS, Api, ApiError
from claw.links.rest import Json, as_object, field
from claw.links.scanning import is_trusted
from claw.links.session import url_encoded
from claw.net.errors import NetError
from claw.net.websocket import WebSocket, open_websocket

PING_EVERY, PONG_TIMEOUT = 20.0, 20.0  # seconds
GRACE = 10.0  # seconds that a retired socket stays, for the messages that are still on it
MIN_LIFETIME = 1.0  # seconds before a socket is replaced, so that a server that retires each is not flooded
MAX_FRAME_BYTES = 4 * 2**20
MESSAGES = "/v1.0/im/bot/messages/get"

Take = Callable[[Json, Acknowledge], bool]  # starts on a message; False if it is nothing for claw


async def serve_socket(api: Api, take: Take, opened: Callable[[], None], nursery: trio.Nursery) -> None:
    """Serve one socket. DingTalk retires each after a while, and its successor then starts in `nursery`."""
    async with open_websocket(await _address(api), max_bytes=MAX_FRAME_BYTES) as socket:
        opened()
        began = trio.current_time()
        async with trio.open_nursery() as pinging:
            pinging.start_soon(socket.keep_pinging, PING_EVERY, PONG_TIMEOUT)
            await _read_until_retired(socket, take)
            pinging.cancel_scope.cancel()
        await trio.sleep_until(began + MIN_LIFETIME)
        nursery.start_soon(serve_socket, api, take, opened, nursery)
        with trio.move_on_after(GRACE), suppress(NetError):
            while True:
                await _read_until_retired(socket, take)


async def _address(api: Api) -> str:
    """Each socket needs a new ticket."""
    channel, topics = api.channel, [{"type": "CALLBACK", "topic": MESSAGES}]
    request = {"clientId": channel.app_id, "clientSecret": channel.app_secret, "subscriptions": topics}
    try:
        reply = await api.post(f"{channel.api_url}/v1.0/gateway/connections/open", request)
    except ApiError as error:
        if error.is_stale_token:  # this call takes no token, so it means the credentials
            raise ApiError("authFailed") from None
        raise
    endpoint = field(reply, "endpoint", kind=str)
    if not is_trusted(endpoint.replace("ws", "http", 1), channel, DOMAINS):
        raise NetError("the server named a socket that is not DingTalk's")
    return f"{endpoint}?{url_encoded({'ticket': field(reply, 'ticket', kind=str)})}"


async def _read_until_retired(socket: WebSocket, take: Take) -> None:
    while True:
        frame = as_object(await socket.receive())
        topic, frame_id = (field(frame, "headers", key, kind=str) for key in ("topic", "messageId"))
        data = field(frame, "data", kind=str)
        if topic == "disconnect":
            return
        if topic == "ping":
            await _acknowledge(socket, frame_id, data)
        elif topic == MESSAGES:
            acknowledge = partial(_acknowledge, socket, frame_id)
            if not take(as_object(data), acknowledge):
                await acknowledge()


async def _acknowledge(socket: WebSocket, frame_id: str, data: str = '{"response": null}') -> None:
    headers = {"messageId": frame_id, "contentType": "application/json"}
    answer = {"code": 200, "message": "OK", "headers": headers, "data": data}
    with suppress(NetError):  # DingTalk may then send it again, and the repeat is dropped
        await socket.send(msgspec.json.encode(answer).decode())
