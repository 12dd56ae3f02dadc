"""From a token to a live connection: navigation, the choice of server, and the handshake."""

import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlencode

import trio
from msgspec.structs import replace

from claw.core.errors import ClawError, ungrouped
from claw.links.clawmessenger.rongcloud import frames
from claw.links.clawmessenger.rongcloud.connection import Connection, Timing
from claw.links.clawmessenger.rongcloud.errors import Malformed, Redirected, connect_error
from claw.links.clawmessenger.rongcloud.navigation import SDK_VERSION, Navigation, navigate
from claw.links.clawmessenger.rongcloud.records import MAX_PAGE_BYTES
from claw.net.errors import NetError
from claw.net.websocket import WebSocket, open_websocket

MAX_REDIRECTS = 3
_NAVIGATION_LIFETIME = 2 * 3600  # seconds


class Client:
    """Opens connections for one token, and remembers which servers to try next time."""

    def __init__(self, app_key: str, token: str, timing: Timing) -> None:
        self.app_key = app_key
        self._token = token
        self._timing = timing
        self._device = secrets.token_hex(11)
        self._navigation: Navigation | None = None
        self._navigation_expires = 0.0

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        """Hold a connection for the length of the block, which is cancelled if the connection ends.

        Raises `NetError`, `Redirected`, `TokenRejected` or `ClientRefused`, never in a group.
        """
        try:
            with ungrouped(ClawError):
                async with AsyncExitStack() as stack:
                    connection = await self._follow_redirects(stack)
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(connection.run)
                        yield connection
                        nursery.cancel_scope.cancel()
        except Redirected:
            self._navigation = None
            raise

    async def _follow_redirects(self, stack: AsyncExitStack) -> Connection:
        for _ in range(MAX_REDIRECTS):
            with suppress(Redirected):
                return await self._try_servers(stack)
        return await self._try_servers(stack)

    async def _try_servers(self, stack: AsyncExitStack) -> Connection:
        navigation, self._navigation = self._navigation, None  # it is kept only if one of its servers works
        if navigation is None or trio.current_time() > self._navigation_expires:
            navigation = await navigate(self.app_key, self._token)
            self._navigation_expires = trio.current_time() + _NAVIGATION_LIFETIME
        failure = None
        for server in navigation.servers:
            try:
                connection = await self._open(stack, server, navigation)
            except NetError as error:
                failure = error
            else:
                this_one_first = tuple(dict.fromkeys((server, *navigation.servers)))
                self._navigation = replace(navigation, servers=this_one_first)
                return connection
        raise NetError(f"no RongCloud server could be reached: {failure}")

    async def _open(self, stack: AsyncExitStack, server: str, navigation: Navigation) -> Connection:
        """On success the socket is left open, for `stack` to close."""
        url = self._url(server, navigation.protocol)
        async with AsyncExitStack() as attempt:
            socket = await attempt.enter_async_context(
                open_websocket(url, max_bytes=MAX_PAGE_BYTES, timeout=self._timing.connect)
            )
            connack = await self._receive_connack(socket, navigation.protocol)
            stack.push_async_exit(attempt.pop_all())
        return Connection(socket, connack, navigation, self._timing)

    async def _receive_connack(self, socket: WebSocket, protocol: int) -> frames.ConnAck:
        with trio.move_on_after(self._timing.connect):
            while True:
                data = await socket.receive()
                with suppress(Malformed):
                    frame = frames.decode(data, protocol) if isinstance(data, bytes) else None
                    if isinstance(frame, frames.ConnAck):
                        if frame.status:
                            raise connect_error(frame.status)
                        return frame
        raise NetError("the server sent no greeting")

    def _url(self, server: str, protocol: int) -> str:
        credential, at, _navigation_hosts = self._token.partition("@")
        query = {
            "appId": self.app_key,
            "token": credential + at,
            "sdkVer": SDK_VERSION,
            "pid": "",
            "deviceId": self._device,
            "apiVer": "browser|Unknown|Unknown",
            "protocolVer": protocol,
        }
        return f"{server}/websocket?{urlencode(query)}"
