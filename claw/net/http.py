"""HTTP requests that are bounded in time and size."""

import ssl
from collections.abc import Mapping

import httpx
import trio
from msgspec import Struct

from claw.net.errors import NetError, translate
from claw.net.tls import tls_context


class Response(Struct, frozen=True):
    status: int
    body: bytes


async def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float = 10,
    max_bytes: int = 64 * 1024,
) -> Response:
    """Make one request and follow no redirect. Any status is a response; all else is a `NetError`.

    `timeout` covers the whole exchange, so a server that drips its reply cannot hold the caller.
    """
    try:
        with trio.move_on_after(timeout):
            async with (
                _open_client(httpx.URL(url)) as client,
                client.stream(method, url, headers=headers, content=body) as response,
            ):
                return Response(response.status_code, await _read_capped(response, max_bytes))
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise NetError("the address or a header is not valid") from None
    except (httpx.HTTPError, OSError, OverflowError) as error:
        raise translate(error) from None
    raise NetError(f"no answer came within {timeout:g} s")


def _open_client(url: httpx.URL) -> httpx.AsyncClient:
    # Plain HTTP needs no roots, so it gets an empty context, which trusts nobody.
    tls = tls_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Nothing is decompressed, so the cap on the body is a cap on memory.
    return httpx.AsyncClient(
        verify=tls, trust_env=False, timeout=None, headers={"Accept-Encoding": "identity"}
    )


async def _read_capped(response: httpx.Response, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            raise NetError(f"the reply is larger than {max_bytes} bytes")
    return bytes(body)
