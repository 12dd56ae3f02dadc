"""Downloading a URL that a message names, without letting its sender reach a private network.

Every hop must be HTTPS to a host whose addresses are all public, and claw connects to the very address that
it checked. No setting switches that off.
"""

import re
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
import trio

from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.net.errors import NetError, translate
from claw.net.http import open_client

MAX_URL_LENGTH = 8192
MAX_REDIRECTS = 5
_MAX_ADDRESSES = 4  # tried for one host
_CHUNK = 64 * 1024

Resolve = Callable[[str], Awaitable[Sequence[str]]]  # a host name to all its addresses
Connect = Callable[..., AbstractAsyncContextManager[httpx.AsyncClient]]  # as `open_client(addresses=...)`

_FAKE_IP = ip_network("198.18.0.0/15")  # what proxies such as Clash answer, hiding the real address
_CARRIERS_OF_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))  # mapped, and NAT64
_IPV6_UNICAST = ip_network("2000::/3")
# Special ranges, 6to4 and Teredo among them, that some versions of Python call global.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")))
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_ENDS_IN_NUMBER = re.compile(r"(.*\.)?([0-9]+|0x[0-9a-f]*)\.?")  # as in 127.1, 0x7f000001 or 2130706433


@asynccontextmanager
async def open_url(
    text: str, resolve: Resolve | None = None, connect: Connect | None = None
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Stream the decompressed body. Raises `FileRefused` or `NetError`. The caller bounds time and size."""
    resolve, connect = resolve or _system_resolve, connect or open_client
    for _ in range(MAX_REDIRECTS + 1):
        async with _open_hop(checked_url(text), resolve, connect) as response:
            if response.next_request:
                text = str(response.next_request.url)
                continue
            if response.status_code != httpx.codes.OK:
                raise NetError(f"the server answered with status {response.status_code}")
            if int(response.headers.get("content-length", 0)) > MAX_FILE_BYTES:
                raise FileRefused(Refusal.TOO_LARGE)
            async with aclosing(_body(response)) as chunks:
                yield chunks
            return
    raise NetError(f"the server redirected more than {MAX_REDIRECTS} times")


@asynccontextmanager
async def _open_hop(url: httpx.URL, resolve: Resolve, connect: Connect) -> AsyncIterator[httpx.Response]:
    host = url.raw_host.decode()
    addresses = (await public_addresses(host, resolve))[:_MAX_ADDRESSES]
    for address in addresses:
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(connect(addresses={host: address}))
            try:
                response = await stack.enter_async_context(client.stream("GET", url))
            except (NetError, httpx.ConnectTimeout):
                if address == addresses[-1]:
                    raise
                continue
            yield response
            return


async def _body(response: httpx.Response) -> AsyncGenerator[bytes, None]:
    encoding = response.headers.get("content-encoding", "").strip().lower()
    # None was asked for, but object stores send a file as it was uploaded.
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise NetError("the server used an unknown compression")
    inflater = None if encoding in ("", "identity") else _Inflater()
    async for chunk in response.aiter_raw():
        if response.num_bytes_downloaded > MAX_FILE_BYTES:
            raise FileRefused(Refusal.TOO_LARGE)
        for piece in inflater.feed(chunk) if inflater else (chunk,):
            yield piece
    if inflater and not inflater.is_complete:
        raise NetError("the compressed file was cut short")


class _Inflater:
    """Decompresses a body a little at a time. httpx's decoder can turn one chunk into a thousand at once."""

    _GZIP_OR_ZLIB = zlib.MAX_WBITS | 32

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(self._GZIP_OR_ZLIB)

    @property
    def is_complete(self) -> bool:
        return self._stream.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._stream.eof:
                if not data:
                    return
                self._stream = zlib.decompressobj(self._GZIP_OR_ZLIB)  # gzip may have several members
            try:
                piece = self._stream.decompress(data, _CHUNK)
            except zlib.error:
                raise NetError("the compressed file is damaged") from None
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if not piece and not data:
                return
            yield piece


def checked_url(text: str) -> httpx.URL:
    """Parse with the client's own parser, so that the host that is checked is the host that is asked."""
    try:
        url = httpx.URL(text.strip())
        host = url.raw_host.decode("ascii")
        is_plain = bool(url.host) and not url.userinfo and (url.port is None or 0 < url.port < 2**16)
    except (httpx.InvalidURL, ValueError):
        raise FileRefused(Refusal.BAD_URL) from None
    is_name = _HOST_NAME.fullmatch(host) and not _ENDS_IN_NUMBER.fullmatch(host)
    if url.scheme != "https" or len(text) > MAX_URL_LENGTH or not is_plain or not (is_name or _is_ip(host)):
        raise FileRefused(Refusal.BAD_URL)
    return url


async def public_addresses(host: str, resolve: Resolve) -> list[str]:
    """The addresses of `host`, IPv4 first. A single one that is not public refuses them all."""
    addresses = [host] if _is_ip(host) else await resolve(host)
    judged = [_destination(address) for address in addresses]
    if any(address in _FAKE_IP for address in judged):
        raise FileRefused(Refusal.FAKE_IP, detail=host)
    if not judged or not all(map(_is_public, judged)):
        raise FileRefused(Refusal.NOT_PUBLIC, detail=host)
    return sorted(dict.fromkeys(addresses), key=lambda address: ":" in address)


async def _system_resolve(host: str) -> list[str]:
    try:
        found = await trio.socket.getaddrinfo(host, None, type=trio.socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise translate(error) from None
    return [str(entry[4][0]) for entry in found]


def _is_ip(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return "%" not in host  # a zone names one of this machine's interfaces


def _destination(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    if any(address in carrier for carrier in _CARRIERS_OF_IPV4):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)
