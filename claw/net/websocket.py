"""WebSocket clients that are bounded in time and size."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NoReturn, TypeVar

import h11
import httpx
import msgspec
import trio
from trio_websocket import (
    ConnectionClosed,
    ConnectionRejected,
    HandshakeError,
    WebSocketConnection,
    wrap_client_stream,
)
from wsproto.utilities import ProtocolError

from claw.core.errors import ClawError, ungrouped
from claw.net.connect import connection_error, open_tcp, tls_context
from claw.net.errors import NetError, SocketClosed, UpgradeRefused, translate

_DEFAULT_PORTS = {"ws": 80, "wss": 443}

T = TypeVar("T")
_Stream = trio.SocketStream | trio.SSLStream[trio.SocketStream]


class WebSocket:
    """An open socket. Once it is lost, each method raises `SocketClosed`."""

    def __init__(self, connection: WebSocketConnection) -> None:
        self._connection = connection

    async def receive(self) -> bytes | str:
        try:
            return await self._connection.get_message()
        except ConnectionClosed:
            raise self._closed() from None

    async def receive_json(self, shape: type[T]) -> T:
        """The next message that is JSON of this shape. Any other is skipped."""
        while True:
            with suppress(ValueError, RecursionError):
                return msgspec.json.decode(await self.receive(), type=shape)

    async def send(self, message: bytes | str) -> None:
        """Send a message. If this is cancelled, half of it may be on the wire, so drop the socket."""
        try:
            await self._connection.send_message(message)
        except (ConnectionClosed, ProtocolError):
            raise self._closed() from None

    async def ping(self) -> None:
        """Return once the server has answered. The caller bounds the wait, and keeps `receive` going."""
        try:
            await self._connection.ping()
        except (ConnectionClosed, ProtocolError):
            raise self._closed() from None

    async def keep_pinging(self, every: float, timeout: float) -> NoReturn:
        """Raise `NetError` once a ping goes unanswered, as when a router has forgotten the connection."""
        while True:
            await trio.sleep(every)
            with trio.move_on_after(timeout) as waiting:
                await self.ping()
            if waiting.cancelled_caught:
                raise NetError("the server fell silent, and answered no ping")

    def _closed(self) -> SocketClosed:
        reason = self._connection.closed
        return SocketClosed(reason.code) if reason else SocketClosed()


@asynccontextmanager
async def open_websocket(url: str, *, max_bytes: int, timeout: float = 10) -> AsyncIterator[WebSocket]:
    """Connect within `timeout`, or raise `NetError`. A message over `max_bytes` ends the connection.

    Leaving the block drops the connection without waiting on the peer. A `ClawError` leaves it ungrouped.
    """
    address = _parse_url(url)
    deadline = trio.current_time() + timeout
    stream = await _open_stream(address, deadline)
    with ungrouped(ClawError):
        try:
            async with trio.open_nursery() as nursery:
                yield await _upgrade(nursery, stream, address, max_bytes, deadline)
                nursery.cancel_scope.cancel()
        except* ConnectionRejected as rejections:
            raise _refusal(rejections) from None
        except* (HandshakeError, ProtocolError, h11.ProtocolError, ConnectionClosed):  # from its reader task
            raise NetError("the server refused or broke the WebSocket") from None
        finally:
            await trio.aclose_forcefully(stream)


def _refusal(error: BaseException) -> UpgradeRefused:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    assert isinstance(error, ConnectionRejected)
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in error.headers}
    return UpgradeRefused(error.status_code, headers)


def _parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
        if address.scheme in _DEFAULT_PORTS and address.host and 0 <= (address.port or 0) <= 65535:
            return address
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise NetError("the address is not valid")


async def _open_stream(address: httpx.URL, deadline: float) -> _Stream:
    host, secure = address.raw_host.decode(), address.scheme == "wss"
    tls = tls_context() if secure else None
    with trio.move_on_at(deadline):
        stream = await open_tcp(host, address.port or _DEFAULT_PORTS[address.scheme], secure=secure)
        if tls is None:
            return stream
        return trio.SSLStream(stream, tls, server_hostname=host, https_compatible=True)
    raise connection_error("the server did not answer in time", address)


async def _upgrade(
    nursery: trio.Nursery, stream: _Stream, address: httpx.URL, max_bytes: int, deadline: float
) -> WebSocket:
    with trio.move_on_at(deadline):
        if isinstance(stream, trio.SSLStream):
            try:
                await stream.do_handshake()  # here, because the library would hide why it failed
            except trio.BrokenResourceError as error:
                raise connection_error(translate(error), address) from None
        host, path = address.netloc.decode(), address.raw_path.decode()
        return WebSocket(await wrap_client_stream(nursery, stream, host, path, max_message_size=max_bytes))
    raise connection_error("the server did not answer in time", address)
