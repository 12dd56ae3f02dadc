"""The TLS context that every connection shares."""

import ssl
from functools import cache

import httpx


@cache
def tls_context() -> ssl.SSLContext:
    """Made on first use, since loading the roots costs time and memory. It honours `SSL_CERT_FILE`."""
    return httpx.create_ssl_context()
