"""Downloading a file as soon as its message comes, for a service whose addresses soon expire.

claw fetches a message's files only when its turn begins, which may be hours later. Until then each lies in a
temporary file without a name, which no other program can find, and which goes within a day, or with claw.
"""

import os
import re
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import IO
from urllib.parse import unquote

import httpx
import trio

from claw.core.files import MAX_FILE_BYTES
from claw.core.log import log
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
    content: IO[bytes] | None = None  # from when it is whole until it is dropped
    keeping: trio.CancelScope = field(default_factory=trio.CancelScope)  # cancelled to drop it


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

    def start(self, url: str) -> EarlyDownload:
        if (file := self._files.get(url)) is None:
            file = self._files[url] = EarlyDownload()
            # No link's nursery would do: a file must outlast its link, and expire even if that has stopped.
            trio.lowlevel.spawn_system_task(self._keep, url, file)
            self._make_room()
        return file

    @asynccontextmanager
    async def open(self, url: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """The body of a `Download`. If there is no copy of the file, it tries the address."""
        if file := self._files.get(url):
            await file.is_over.wait()
        if file and file.content:
            descriptor = os.dup(file.content.fileno())  # since the file may be dropped while it is read
            try:
                async with aclosing(_chunks(descriptor)) as chunks:
                    yield chunks
            finally:
                os.close(descriptor)
        else:
            async with _get(url) as response:
                yield response.aiter_raw()

    async def _keep(self, url: str, file: EarlyDownload) -> None:
        """A file's whole life. A failure is left for `open` to meet again, where the chat is told."""
        try:
            with file.keeping, await trio.to_thread.run_sync(tempfile.TemporaryFile) as content:
                if await _download(url, file, content):
                    file.content = content
                    self._make_room()
                    file.is_over.set()
                    await trio.sleep(KEEP_FOR)
        except Exception:  # such as a full disk; a system task's error would end claw
            log.exception("a file could not be kept for its task", account=self._account)
        finally:
            file.content = None
            file.has_headers.set()
            file.is_over.set()
            if self._files.get(url) is file:
                del self._files[url]

    def _make_room(self) -> None:
        files = self._files
        while len(files) > MAX_FILES or sum(each.size for each in files.values() if each.content) > MAX_BYTES:
            files.pop(next(iter(files))).keeping.cancel()


@asynccontextmanager
async def _get(url: str) -> AsyncIterator[httpx.Response]:
    async with http.stream(url) as response:
        if response.status_code != httpx.codes.OK:
            raise NetError(f"the server answered with status {response.status_code}; send the file again")
        yield response


async def _download(url: str, file: EarlyDownload, content: IO[bytes]) -> bool:
    """Whether the whole file is now in `content`."""
    with trio.move_on_after(DEADLINE):
        for _ in range(TRIES):
            with suppress(NetError):
                return await _save(url, file, content)
            await trio.sleep(PAUSE)
    return False


async def _save(url: str, file: EarlyDownload, content: IO[bytes]) -> bool:
    """False if the file is too large."""
    async with _get(url) as response:
        file.name = _name_in(response.headers.get("content-disposition", ""))
        file.size = int(response.headers.get("content-length", 0))
        file.has_headers.set()
        content.seek(0)  # an earlier try may have left a part
        async for chunk in response.aiter_raw(_CHUNK):
            file.size = max(file.size, response.num_bytes_downloaded)
            if file.size > MAX_FILE_BYTES:
                return False
            await trio.to_thread.run_sync(content.write, chunk)
        await trio.to_thread.run_sync(content.truncate)  # which flushes too
        return True


async def _chunks(descriptor: int) -> AsyncGenerator[bytes]:
    offset = 0
    while chunk := await trio.to_thread.run_sync(os.pread, descriptor, _CHUNK, offset):
        offset += len(chunk)
        yield chunk


def _name_in(disposition: str) -> str:
    found = _ENCODED_NAME.search(disposition) or _NAME.search(disposition)
    return unquote(found[found.lastindex or 1].strip()) if found else ""
