"""The one place where claw opens a TCP connection, directly or through a proxy, and its TLS settings."""

import os
import ssl
from collections.abc import Mapping
from functools import cache

import httpx
import trio

from claw.net.errors import NetError, translate
from claw.net.proxy import Proxy, is_loopback, proxy_for

_PROXY_AUTHENTICATION_REQUIRED = 407


async def open_tcp(
    host: str, port: int, *, secure: bool, address: str | None = None, environ: Mapping[str, str] = os.environ
) -> trio.SocketStream:
    """Connect or raise `NetError`. The caller bounds the time, and starts TLS if `secure`.

    `address` is an IP address to use instead of resolving `host`; `NO_PROXY` still goes by `host`.
    """
    proxy = (
        None if address and is_loopback(address) else proxy_for(host, port, secure=secure, environ=environ)
    )
    if proxy:
        return await _tunnel(proxy, address or host, port)
    try:
        # Trio sets TCP_NODELAY, so a small frame never waits for the one before it.
        return await trio.open_tcp_stream(address or host, port)
    except (OSError, UnicodeError, OverflowError) as error:
        raise translate(error) from None


@cache
def tls_context() -> ssl.SSLContext:
    """The TLS context that every connection shares. It honours `SSL_CERT_FILE`."""
    try:
        return httpx.create_ssl_context()
    except OSError:
        raise NetError("the root certificates could not be read; check SSL_CERT_FILE") from None


def connection_error(reason: object, url: httpx.URL) -> NetError:
    """The error for a silent or broken connection. It names the proxy on the way, which may be the cause."""
    secure = url.scheme in ("https", "wss")
    proxy = proxy_for(url.raw_host.decode(), url.port or (443 if secure else 80), secure=secure)
    return NetError(f"{reason} (through the proxy in {proxy.variable})" if proxy else str(reason))


async def _tunnel(proxy: Proxy, host: str, port: int) -> trio.SocketStream:
    # Imported here, so that a claw without a proxy never loads the library.
    from python_socks import ProxyConnectionError, ProxyError, ProxyType
    from python_socks.async_.trio import Proxy as ProxyClient

    types = {"http": ProxyType.HTTP, "socks4": ProxyType.SOCKS4, "socks4a": ProxyType.SOCKS4}
    client = ProxyClient(
        types.get(proxy.scheme, ProxyType.SOCKS5),
        proxy.host,
        proxy.port,
        proxy.username or None,
        proxy.password if proxy.username else None,
        # Where a proxy is needed, local DNS often fails or lies. Plain SOCKS4 cannot carry a name.
        rdns=proxy.scheme != "socks4",
    )
    try:
        return trio.SocketStream(await client.connect(host, port))
    except ProxyConnectionError as error:
        problem = f"cannot be reached ({translate(error)}); start it, or correct the variable"
    except ProxyError as error:
        # The library's text may quote the proxy's reply, so it is searched but never shown.
        if error.error_code == _PROXY_AUTHENTICATION_REQUIRED or "authentication" in str(error).lower():
            problem = "refused the sign-in; check the user name and password"
        else:
            code = f" (code {int(error.error_code)})" if error.error_code else ""
            problem = f"did not connect to the server{code}; check its rules, and whether it is HTTP or SOCKS"
    except (OSError, ValueError, OverflowError):
        problem = "failed; check its address, and whether it is HTTP or SOCKS"
    raise NetError(f"the proxy in {proxy.variable} {problem}")
