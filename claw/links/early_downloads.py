"""Downloading a file as soon as its message comes, for a service whose addresses soon expire.

claw fetches a message's files only when its turn begins, which may be hours later. Until then each lies in a
temporary file without a name, which no other program can find, and which goes within a day, or with claw.
"""

import os
import re
import tempfile
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, NoReturn
from urllib.parse import unquote

import httpx
import trio

from claw.core.files import MAX_FILE_BYTES
from claw.net import http
from claw.net.errors import NetError

# Past either of these, the oldest file is dropped. It can then be had only while its address lasts.
MAX_FILES, MAX_BYTES = 64, 256 * 2**20
KEEP_FOR = 24 * 3600.0  # seconds
TRIES, PAUSE, DEADLINE = 3, 2.0, 180.0  # for one file; the last two are seconds
_CHUNK = 256 * 1024
_ENCODED_NAME = re.compile(r"filename\*=utf-8''([^;\s]+)", re.IGNORECASE)
_NAME = re.compile(r'filename=(?:"([^"]*)"|([^;]*))', re.IGNORECASE)


@dataclass
class EarlyDownload:
    """One file. Its `name` and `size` come from the response's headers, and stay empty if those lack them."""

    name: str = ""
    size: int = 0
    has_headers: trio.Event = field(default_factory=trio.Event)  # also set once it is clear that none come
    is_over: trio.Event = field(default_factory=trio.Event)
    started: float = field(default_factory=trio.current_time)
    was_cancelled: bool = False
    content: IO[bytes] | None = None  # once it is whole


# By account and address. A change of settings replaces a link, and its waiting tasks still need their files.
_FILES = trio.lowlevel.RunVar[dict[str, dict[str, EarlyDownload]]]("early downloads")


class EarlyDownloads:
    """One account's files, by their addresses, which the caller has checked. It outlives connections."""

    def __init__(self, account: str) -> None:
        self._account = account

    @property
    def _files(self) -> dict[str, EarlyDownload]:
        _FILES.set(accounts := _FILES.get({}))
        return accounts.setdefault(self._account, {})

    def start(self, url: str, nursery: trio.Nursery) -> EarlyDownload:
        if url not in self._files or self._files[url].was_cancelled:
            self._files[url] = EarlyDownload()
            nursery.start_soon(self._download, url, self._files[url])
            self._make_room()
        return self._files[url]

    def resume(self, nursery: trio.Nursery) -> None:
        """Each connection calls this. Downloads that ended with the last one start again."""
        nursery.start_soon(self._keep_expiring)
        for url in list(self._files):
            self.start(url, nursery)

    @asynccontextmanager
    async def open(self, url: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """The body of a `Download`. If there is no copy of the file, it tries the address."""
        if file := self._files.get(url):
            await file.is_over.wait()
        if file and file.content:
            async with aclosing(_chunks(file.content)) as chunks:
                yield chunks
        else:
            async with _get(url) as response:
                yield response.aiter_raw()

    async def _download(self, url: str, file: EarlyDownload) -> None:
        """A failure is left for `open` to meet again, where the chat is told."""
        try:
            with trio.move_on_after(DEADLINE), suppress(OSError):
                for _ in range(TRIES):
                    with suppress(NetError):
                        await _save(url, file)
                        break
                    await trio.sleep(PAUSE)
            self._make_room()
        except trio.Cancelled:
            file.was_cancelled = True
            raise
        finally:
            file.has_headers.set()
            file.is_over.set()

    async def _keep_expiring(self) -> NoReturn:
        """Or an idle claw would hold people's files, and a descriptor for each, for good."""
        while True:
            now = trio.current_time()
            for url in [url for url, file in self._files.items() if file.started + KEEP_FOR <= now]:
                del self._files[url]
            oldest = min((file.started for file in self._files.values()), default=now)
            await trio.sleep_until(oldest + KEEP_FOR)

    def _make_room(self) -> None:
        files = self._files
        while len(files) > MAX_FILES or sum(each.size for each in files.values() if each.content) > MAX_BYTES:
            del files[next(iter(files))]


@asynccontextmanager
async def _get(url: str) -> AsyncIterator[httpx.Response]:
    async with http.stream(url) as response:
        if response.status_code != httpx.codes.OK:
            raise NetError(f"the server answered with status {response.status_code}; send the file again")
        yield response


async def _save(url: str, file: EarlyDownload) -> None:
    async with _get(url) as response:
        file.name = _name_in(response.headers.get("content-disposition", ""))
        file.size = int(response.headers.get("content-length", 0))
        file.has_headers.set()
        content = await trio.to_thread.run_sync(tempfile.TemporaryFile)
        weakref.finalize(file, content.close)  # not when it is dropped, since it may be being read then
        async for chunk in response.aiter_raw(_CHUNK):
            file.size = max(file.size, response.num_bytes_downloaded)
            if file.size > MAX_FILE_BYTES:
                return
            await trio.to_thread.run_sync(content.write, chunk)
        await trio.to_thread.run_sync(content.flush)
        file.content = content


async def _chunks(content: IO[bytes]) -> AsyncGenerator[bytes]:
    offset = 0
    while chunk := await trio.to_thread.run_sync(os.pread, content.fileno(), _CHUNK, offset):
        offset += len(chunk)
        yield chunk


def _name_in(disposition: str) -> str:
    found = _ENCODED_NAME.search(disposition) or _NAME.search(disposition)
    return unquote(found[found.lastindex or 1].strip()) if found else ""
