"""HTTP requests that are bounded in time and size."""

import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, nullcontext
from email.utils import parsedate_to_datetime
from typing import IO

import httpx
import trio
from msgspec import Struct

from claw.net.connect import naming_proxy
from claw.net.errors import NetError, translate
from claw.net.transport import Transport

Upload = tuple[str, bytes | IO[bytes], str]  # name, content and media type

logging.getLogger("httpx").setLevel(logging.WARNING)  # below this it logs every URL, and some hold a token


class Response(Struct, frozen=True):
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


async def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    form: Mapping[str, str] | None = None,
    files: Mapping[str, Upload] | None = None,
    timeout: float = 10,
    max_bytes: int = 64 * 1024,
    client: httpx.AsyncClient | None = None,
) -> Response:
    """Make one request and follow no redirect. Any status is a response; all else is a `NetError`.

    `timeout` covers the whole exchange, so a server that drips its reply cannot hold the caller.
    A `client` from `open_client` lends its open connections, as long polling wants.
    `files` and `form` go together as a multipart body; an open file is read piece by piece.
    """
    with trio.move_on_after(timeout), _translated():
        async with (
            nullcontext(client) if client else open_client(timeout=None) as sender,
            sender.stream(
                method, url, headers=headers, content=body, data=form, files=files, timeout=None
            ) as response,
        ):
            return Response(
                response.status_code, await _read_capped(response, max_bytes), dict(response.headers)
            )
    raise naming_proxy(f"no answer came within {timeout:g} s", httpx.URL(url))


@asynccontextmanager
async def stream(
    url: str, *, headers: Mapping[str, str] | None = None, timeout: float = 30
) -> AsyncIterator[httpx.Response]:
    """A GET of any status, whose body the caller reads with `aiter_raw`, and bounds as for `open_client`."""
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
    with _translated():
        async with httpx.AsyncClient(
            transport=Transport(addresses or {}), trust_env=False, timeout=timeout, headers=headers
        ) as client:
            yield client


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise NetError("the address or a header is not valid") from None
    except httpx.TimeoutException as error:
        raise naming_proxy("the server did not answer in time", error.request.url) from None
    except httpx.RequestError as error:
        raise naming_proxy(translate(error), error.request.url) from None
    except httpx.HTTPStatusError as error:
        raise NetError(f"the server answered with status {error.response.status_code}") from None


async def _read_capped(response: httpx.Response, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            raise NetError(f"the reply is larger than {max_bytes} bytes")
    return bytes(body)
