"""Socket Mode: keeping a WebSocket open, and passing what comes over it to the inbox."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
import trio

from claw.core.link import LinkDown, LinkStopped
from claw.links.inbox import Entry, Inbox
from claw.links.slack.api import OPEN_SOCKET, Api
from claw.links.slack.wire import Envelope, Post, Press, position
from claw.net.errors import NetError
from claw.net.websocket import WebSocket, open_websocket
from claw.texts.slack import OTHER_CONNECTIONS, SOCKET_MODE_OFF

PING_EVERY, PONG_TIMEOUT, HELLO_TIMEOUT = 20.0, 20.0, 10.0  # seconds
GRACE = 10.0  # seconds that a retired socket stays, for the events that are still on it
MAX_ENVELOPE_BYTES = 4 * 2**20

Greeted = Callable[[bool], Awaitable[None]]  # given whether the app has sockets that are not ours


async def serve_socket(
    api: Api, inbox: Inbox[Post | Press], greeted: Greeted, nursery: trio.Nursery, ours: int = 1
) -> None:
    """Serve one socket. Slack retires each after some hours, and its successor then starts in `nursery`."""
    url = (await api.call_patiently(OPEN_SOCKET)).url
    async with open_websocket(url, max_bytes=MAX_ENVELOPE_BYTES) as socket:
        with trio.move_on_after(HELLO_TIMEOUT) as waiting:
            hello = await _receive(socket)
        if waiting.cancelled_caught or hello.type != "hello":
            raise LinkDown("Slack did not greet the new connection.")
        await greeted(hello.num_connections > ours)
        async with trio.open_nursery() as pinging:
            pinging.start_soon(socket.keep_pinging, PING_EVERY, PONG_TIMEOUT)
            while (envelope := await _receive(socket)).type != "disconnect":
                _take(envelope, socket, inbox)
            pinging.cancel_scope.cancel()
        nursery.start_soon(serve_socket, api, inbox, greeted, nursery, 2)
        with trio.move_on_after(GRACE), suppress(NetError):
            while True:
                _take(await _receive(socket), socket, inbox)


async def _receive(socket: WebSocket) -> Envelope:
    envelope = await socket.receive_json(Envelope)
    if envelope.reason == "link_disabled":
        raise LinkStopped(SOCKET_MODE_OFF.english, chinese=SOCKET_MODE_OFF.chinese)
    if envelope.reason == "too_many_websockets":
        raise LinkDown(OTHER_CONNECTIONS.english, chinese=OTHER_CONNECTIONS.chinese)
    return envelope


def _take(envelope: Envelope, socket: WebSocket, inbox: Inbox[Post | Press]) -> None:
    async def acknowledge() -> None:
        with suppress(NetError):  # Slack then sends it again, and the repeat is dropped
            await socket.send(msgspec.json.encode({"envelope_id": envelope.envelope_id}).decode())

    if envelope.envelope_id:
        inbox.take(_entry(envelope), acknowledge)


def _entry(envelope: Envelope) -> Entry[Post | Press]:
    with suppress(ValueError, RecursionError):
        if envelope.type == "interactive":
            press = msgspec.convert(envelope.payload, Press)
            return Entry(press.channel.id, press)
        post = msgspec.convert(envelope.payload.get("event"), Post)
        if not (post.type == "app_mention" and post.edited):  # an edit comes as a change too
            return Entry(post.channel, post, 0 if post.previous_message else position(post.ts))
    return Entry("", Post("0"))  # nothing for claw, but it must be acknowledged
