"""The long connection: one WebSocket that carries WeCom's callbacks, our requests and their answers."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import NoReturn

import msgspec
import trio

from claw.config.channels import Channel
from claw.core.errors import ClawError, ungrouped
from claw.core.link import LinkStopped
from claw.links.wecom.wire import NOT_SUBSCRIBED, ApiError, Frame, Json
from claw.net.errors import NetError, SocketClosed
from claw.net.websocket import WebSocket, open_websocket
from claw.texts.wecom import EVICTED

PING_EVERY, ANSWER_TIMEOUT = 30.0, 10.0  # seconds
WRITE_TIMEOUT = 60.0  # seconds; enough for a piece of a file on a slow line
MAX_MISSED_PINGS = 2
MAX_FRAME_BYTES = 4 * 2**20


class Connection:
    """One bot's socket. It outlives each connection, and between them a request raises `NetError`."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._outgoing: trio.MemorySendChannel[str] | None = None
        self._answers: dict[str, trio.MemorySendChannel[Frame]] = {}  # by `req_id`, for those who wait

    @asynccontextmanager
    async def open(self, on_callback: Callable[[Frame], None]) -> AsyncIterator[trio.Nursery]:
        """Connect and subscribe, which evicts any other client of the bot. The nursery ends with the block.

        Raises `NetError`, `ApiError`, or `LinkStopped` once another client has evicted this one.
        """
        url = f"ws{self._channel.api_url.removeprefix('http')}"
        async with open_websocket(url, max_bytes=MAX_FRAME_BYTES) as socket:
            self._outgoing, outgoing = trio.open_memory_channel[str](0)
            try:
                with ungrouped(ClawError), outgoing:
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self._read, socket, on_callback)
                        nursery.start_soon(_write, socket, outgoing)
                        credentials = {"bot_id": self._channel.app_id, "secret": self._channel.app_secret}
                        await self.request("aibot_subscribe", credentials)
                        yield nursery
                        nursery.cancel_scope.cancel()
            finally:
                self._outgoing = None

    async def request(self, cmd: str, body: Json | None, req_id: str = "", *, is_big: bool = False) -> Frame:
        """Return WeCom's answer, or raise `ApiError` or `NetError`. One request of a `req_id` at a time."""
        req_id = req_id or f"{cmd}_{secrets.token_hex(12)}"
        if self._outgoing is None or req_id in self._answers:
            raise SocketClosed
        frame = {"cmd": cmd, "headers": {"req_id": req_id}} | ({"body": body} if body else {})
        self._answers[req_id], answers = trio.open_memory_channel[Frame](1)
        try:
            with trio.fail_after(WRITE_TIMEOUT):
                await self._outgoing.send(msgspec.json.encode(frame).decode())
            with trio.fail_after(WRITE_TIMEOUT if is_big else ANSWER_TIMEOUT):
                answer = await answers.receive()
        except (trio.TooSlowError, trio.BrokenResourceError):
            raise NetError("WeCom did not answer") from None
        finally:
            del self._answers[req_id]
        if answer.errcode:
            raise ApiError(answer.errcode)
        return answer

    async def keep_pinging(self) -> NoReturn:
        missed = 0
        while missed < MAX_MISSED_PINGS:
            await trio.sleep(PING_EVERY)
            missed += 1
            with suppress(NetError):
                await self.request("ping", None)
                missed = 0
        raise NetError("the server fell silent, and answered no ping")

    async def _read(self, socket: WebSocket, on_callback: Callable[[Frame], None]) -> NoReturn:
        while True:
            frame = await socket.receive_json(Frame)
            if frame.text("event", "eventtype") == "disconnected_event":
                raise LinkStopped(EVICTED.english, chinese=EVICTED.chinese)
            if frame.errcode == NOT_SUBSCRIBED:  # the socket would stay open, and carry nothing
                raise ApiError(frame.errcode)
            if frame.cmd.endswith("_callback"):
                on_callback(frame)
            elif waiting := self._answers.get(frame.headers.req_id):
                with suppress(trio.WouldBlock):
                    waiting.send_nowait(frame)


async def _write(socket: WebSocket, frames: trio.MemoryReceiveChannel[str]) -> None:
    """One task writes, so that a cancelled request never leaves half a frame on the wire.

    A closed socket is left for the reader to report, which may yet find an eviction as the reason.
    """
    async for frame in frames:
        with suppress(SocketClosed):
            await socket.send(frame)
