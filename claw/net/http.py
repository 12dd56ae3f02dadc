"""HTTP requests that are bounded in time and size."""

import logging
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from email.utils import parsedate_to_datetime
from typing import IO, TypeVar

import httpcore
import httpx
import msgspec
import trio
from httpcore._backends.trio import TrioStream
from msgspec import Struct

from claw.net.connect import connection_error, open_tcp, tls_context
from claw.net.errors import NetError, NotConnected, ReplyTooLarge, translate

T = TypeVar("T")
Upload = tuple[str, bytes | IO[bytes], str]  # name, content and media type

_MAX_CONNECTIONS = 100  # of one client, for each scheme; a further request waits for a free one
_KEEP_ALIVE_SECONDS = 30

logging.getLogger("httpx").setLevel(logging.WARNING)  # below this it logs every URL, and some hold a token


class Response(Struct, frozen=True):
    """A whole HTTP response, of any status."""

    status: int
    body: bytes
    headers: Mapping[str, str] = {}  # with lower-case names

    @property
    def date(self) -> float | None:
        """The server's clock in Unix seconds, if it tells."""
        try:
            return parsedate_to_datetime(self.headers.get("date", "")).timestamp()
        except (ValueError, OverflowError):
            return None

    @property
    def retry_after(self) -> float | None:
        """The seconds that its Retry-After header asks for, if it names any."""
        header = self.headers.get("retry-after", "")
        return float(header) if header.isdecimal() else None

    def json(self, kind: type[T]) -> T:
        """The body as this type, or `NetError`. An empty body reads as null."""
        try:
            return msgspec.json.decode(self.body or b"null", type=kind)
        except (ValueError, RecursionError):
            raise NetError(f"the answer, with status {self.status}, cannot be read") from None

    def json_or_none(self, kind: type[T]) -> T | None:
        with suppress(NetError):
            return self.json(kind)
        return None


async def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | AsyncIterable[bytes] | None = None,
    form: Mapping[str, str] | None = None,
    files: Mapping[str, Upload] | None = None,
    timeout: float = 10,
    connect_timeout: float | None = None,
    max_bytes: int = 64 * 1024,
    client: httpx.AsyncClient | None = None,
) -> Response:
    """Make one request and follow no redirect. Any status is a response; all else is a `NetError`.

    `timeout` covers the whole exchange, so a server that drips its reply cannot hold the caller.
    A shorter `connect_timeout` tells a server that was never reached (`NotConnected`) from a silent one.
    Pass a `client` from `open_client` to reuse its connections, as in long polling.
    `files` and `form` go together as a multipart body; an open file is read piece by piece.
    """
    limits = httpx.Timeout(None, connect=connect_timeout)
    with trio.move_on_after(timeout), _as_net_errors():
        async with (
            nullcontext(client) if client else open_client(timeout=None) as sender,
            sender.stream(
                method, url, headers=headers, content=body, data=form, files=files, timeout=limits
            ) as response,
        ):
            return Response(
                response.status_code, await _read_capped(response, max_bytes), dict(response.headers)
            )
    raise connection_error(f"no answer came within {timeout:g} s", httpx.URL(url))


@asynccontextmanager
async def stream(
    url: str, *, headers: Mapping[str, str] | None = None, timeout: float = 30
) -> AsyncIterator[httpx.Response]:
    """Start a GET. The caller checks the status, reads with `aiter_raw`, and bounds the time and size."""
    async with open_client(timeout=timeout) as client, client.stream("GET", url, headers=headers) as response:
        yield response


@asynccontextmanager
async def open_client(
    *, timeout: float | None = 30, addresses: Mapping[str, str] | None = None
) -> AsyncIterator[httpx.AsyncClient]:
    """A client that streams bodies and keeps its connections. Its errors leave the block as `NetError`.

    `timeout` bounds each silence; the caller bounds the total time and size. `addresses` maps a host name
    (lower-case ASCII) to the IP address to connect to, while TLS is still verified for the name.
    """
    # Nothing is decompressed, so a cap on the body is a cap on memory.
    headers = {"Accept-Encoding": "identity"}
    with _as_net_errors():
        async with httpx.AsyncClient(
            transport=_Transport(addresses or {}), trust_env=False, timeout=timeout, headers=headers
        ) as client:
            yield client


@contextmanager
def _as_net_errors() -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise NetError("the address or a header is not valid") from None
    except httpx.RequestError as error:
        is_late = isinstance(error, httpx.TimeoutException)
        reason = "the server did not answer in time" if is_late else translate(error)
        failure = connection_error(reason, error.request.url)
        is_unopened = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        raise (NotConnected(*failure.args) if is_unopened else failure) from None
    except httpx.HTTPStatusError as error:
        raise NetError(f"the server answered with status {error.response.status_code}") from None


async def _read_capped(response: httpx.Response, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            raise ReplyTooLarge(f"the reply is larger than {max_bytes} bytes")
    return bytes(body)


class _Transport(httpx.AsyncBaseTransport):
    """Makes httpx connect through `open_tcp`.

    It has a pool for each scheme, because the scheme decides the proxy, and httpcore does not pass it down.
    Each is made on first use, so plain HTTP works without root certificates.
    """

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
    """httpx's own transport, with a `_Backend` to open its connections."""

    # httpx has no parameter for a network backend, and its own constructor only sets `_pool`.
    def __init__(self, secure: bool, addresses: Mapping[str, str]) -> None:
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=tls_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            max_connections=_MAX_CONNECTIONS,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
            network_backend=_Backend(secure, addresses),
        )


class _Backend(httpcore.AsyncNetworkBackend):
    """Opens the TCP connections of one `_Pool`."""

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
            try:
                return TrioStream(await open_tcp(host, port, secure=self._secure, address=address))
            except NetError as error:
                raise NotConnected(*error.args) from None
        raise httpcore.ConnectTimeout
