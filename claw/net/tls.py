"""The TLS context that every connection shares."""

import ssl
from functools import cache

import httpx

from claw.net.errors import NetError


@cache
def tls_context() -> ssl.SSLContext:
    """Made on first use, since loading the roots costs time and memory. It honours `SSL_CERT_FILE`."""
    try:
        return httpx.create_ssl_context()
    except OSError:
        raise NetError("the root certificates could not be read; check SSL_CERT_FILE") from None
