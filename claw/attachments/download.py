"""Streams the body behind a URL, with every hop passing the guard."""

import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager

import httpx

from claw.attachments.guard import Resolve, checked_url, public_addresses
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.net.errors import NetError

MAX_REDIRECTS = 5
_MAX_ADDRESSES = 4  # tried for one host
_CHUNK = 64 * 1024

Connect = Callable[..., AbstractAsyncContextManager[httpx.AsyncClient]]  # as `open_client(addresses=...)`


@asynccontextmanager
async def open_url(text: str, resolve: Resolve, connect: Connect) -> AsyncIterator[AsyncIterator[bytes]]:
    """The decompressed body, or `FileRefused` or `NetError`. The caller bounds its time and size."""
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
    """Inflates a little at a time. The client's own decoder makes a thousand bytes of each one at once."""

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
