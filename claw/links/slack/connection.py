"""Socket Mode: keeping a WebSocket open, and passing what comes over it to the inbox."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec
import trio

from claw.core.link import LinkDown, LinkStopped
from claw.links.inbox import Entry, Inbox
from claw.links.slack.api import OPEN_SOCKET, Api
from claw.links.slack.wire import Callback, Envelope, Post, Press, position
from claw.net.errors import NetError
from claw.net.websocket import WebSocket, open_websocket

PING_EVERY, PONG_TIMEOUT, HELLO_TIMEOUT = 20.0, 20.0, 10.0  # seconds
GRACE = 10.0  # seconds that a retired socket stays, for the events that are still on it
MAX_ENVELOPE_BYTES = 4 * 2**20

Greeted = Callable[[int], Awaitable[None]]  # given how many other sockets the app has


async def serve_socket(api: Api, inbox: Inbox[Post | Press], greeted: Greeted, nursery: trio.Nursery) -> None:
    """Serve one socket. Slack retires each after some hours, and its successor then starts in `nursery`."""
    url = (await api.call_patiently(OPEN_SOCKET)).url
    async with open_websocket(url, max_bytes=MAX_ENVELOPE_BYTES) as socket:
        with trio.move_on_after(HELLO_TIMEOUT) as waiting:
            hello = await _receive(socket)
        if waiting.cancelled_caught or hello.type != "hello":
            raise LinkDown("Slack did not greet the new connection.")
        await greeted(hello.num_connections - 1)
        async with trio.open_nursery() as pinging:
            pinging.start_soon(socket.keep_pinging, PING_EVERY, PONG_TIMEOUT)
            while (envelope := await _receive(socket)).type != "disconnect":
                _take(envelope, socket, inbox)
            pinging.cancel_scope.cancel()
        nursery.start_soon(serve_socket, api, inbox, lambda others: greeted(others - 1), nursery)
        with trio.move_on_after(GRACE), suppress(NetError):
            while True:
                _take(await _receive(socket), socket, inbox)


async def _receive(socket: WebSocket) -> Envelope:
    envelope = Envelope()
    with suppress(ValueError, RecursionError):
        envelope = msgspec.json.decode(await socket.receive(), type=Envelope)
    if envelope.reason == "link_disabled":
        raise LinkStopped(
            "Socket Mode is off for the Slack app. Turn it on at api.slack.com/apps, then restart claw.",
            chinese="Slack 应用的 Socket Mode 已关闭。请到 api.slack.com/apps 开启，然后重启 claw。",
        )
    if envelope.reason == "too_many_websockets":
        raise LinkDown("The Slack app has too many connections. Stop other programs that use it.")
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
            press = msgspec.json.decode(envelope.payload, type=Press)
            return Entry(press.channel.id, press)
        post = msgspec.json.decode(envelope.payload, type=Callback).event
        return Entry(post.channel, post, 0 if post.previous_message else position(post.ts))
    return Entry("", Post("0"))  # nothing for claw, but it must be acknowledged
