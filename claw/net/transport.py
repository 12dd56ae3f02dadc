"""Makes httpx connect through `open_tcp`."""

import ssl
from collections.abc import Mapping

import httpcore
import httpx
import trio
from httpcore._backends.trio import TrioStream

from claw.net.connect import open_tcp
from claw.net.tls import tls_context

_MAX_CONNECTIONS = 100  # for each scheme; a further request waits for a free one
_KEEP_ALIVE_SECONDS = 30


class Transport(httpx.AsyncBaseTransport):
    """One pool for each scheme, made on first use, so that plain HTTP never loads the root certificates."""

    def __init__(self, addresses: Mapping[str, str]) -> None:
        self._addresses = addresses
        self._pools: dict[bool, _Pool] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        secure = request.url.scheme in ("https", "wss")
        if secure not in self._pools:
            self._pools[secure] = _Pool(secure, self._addresses)
        return await self._pools[secure].handle_async_request(request)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


class _Pool(httpx.AsyncHTTPTransport):
    # httpx has no parameter for a network backend, and its own constructor only sets `_pool`.
    def __init__(self, secure: bool, addresses: Mapping[str, str]) -> None:
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=tls_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            max_connections=_MAX_CONNECTIONS,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
            network_backend=_Backend(secure, addresses),
        )


class _Backend(httpcore.AsyncNetworkBackend):
    def __init__(self, secure: bool, addresses: Mapping[str, str]) -> None:
        self._secure = secure
        self._addresses = addresses

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: object = None,
    ) -> httpcore.AsyncNetworkStream:
        with trio.move_on_after(float("inf") if timeout is None else timeout):
            address = self._addresses.get(host)
            return TrioStream(await open_tcp(host, port, secure=self._secure, address=address))
        raise httpcore.ConnectTimeout
