"""The files that the page shows: uploads, and what claw sent. Each lies at CHAT/ID, whatever its name."""

import os
import secrets
import shutil
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import NoReturn

import trio

from claw.attachments.policy import picture_type
from claw.config.file import make_private_folder
from claw.core.errors import ClawError
from claw.store.database import StoreError
from claw.store.web_chats import ShownFile, WebChats

MAX_BYTES = 2**30  # past either cap, the oldest files go
MAX_COUNT = 5_000
MAX_AGE = 30 * 86400.0
SWEEP_EVERY = 3600.0
ID_PATTERN = r"\A[0-9a-f]{32}\Z"
_CHUNK = 256 * 1024


class Shelf:
    def __init__(self, folder: Path, history: WebChats) -> None:
        self._folder = folder
        self._history = history

    async def put(self, chat: str, name: str, chunks: AsyncIterable[bytes]) -> ShownFile:
        """Leaves nothing behind if it fails or is cancelled. Raises `OSError`."""
        file_id = secrets.token_hex(16)
        path = self.path(chat, file_id)
        for folder in self._folder.parent, self._folder, path.parent:
            make_private_folder(folder)
        try:
            path.touch(0o600, exist_ok=False)
            async with await trio.open_file(path, "r+b") as file:
                async for chunk in chunks:
                    await file.write(chunk)
            await trio.to_thread.run_sync(self._trim)
            return self.describe(chat, file_id, name)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def describe(self, chat: str, file_id: str, name: str) -> ShownFile:
        """Raises `FileNotFoundError` for one that has expired."""
        with self.path(chat, file_id).open("rb") as file:
            return ShownFile(file_id, name, os.fstat(file.fileno()).st_size, picture_type(file.read(512)))

    def path(self, chat: str, file_id: str) -> Path:
        return self._folder / chat / file_id

    @asynccontextmanager
    async def download(self, handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
        try:
            async with reading(self._folder / handle) as chunks:
                yield chunks
        except FileNotFoundError as error:
            raise ClawError("The upload has expired. Attach it again.") from error

    def erase(self, chat: str) -> None:
        shutil.rmtree(self._folder / chat, ignore_errors=True)

    async def keep_tidy(self) -> NoReturn:
        """Applies the age, and finishes any deletion of a chat that a crash cut short."""
        while True:
            with suppress(OSError, StoreError):
                for folder in list(self._folder.iterdir()):
                    if self._history.chat(folder.name) is None:
                        self.erase(folder.name)
                await trio.to_thread.run_sync(self._trim)
            await trio.sleep(SWEEP_EVERY)

    def _trim(self) -> None:
        found = []
        with suppress(FileNotFoundError):  # erased meanwhile; the next trim sees the rest
            for path in self._folder.glob("*/*"):
                found.append((path.stat(), path))
        found.sort(key=lambda pair: pair[0].st_mtime, reverse=True)
        total, too_old = 0, time.time() - MAX_AGE
        for count, (facts, path) in enumerate(found, start=1):
            total += facts.st_size
            if total > MAX_BYTES or count > MAX_COUNT or facts.st_mtime < too_old:
                path.unlink(missing_ok=True)


def handle_of(chat: str, file_id: str) -> str:
    return f"{chat}/{file_id}"


@asynccontextmanager
async def reading(path: Path) -> AsyncIterator[AsyncIterator[bytes]]:
    async with await trio.open_file(path, "rb") as file:

        async def chunks() -> AsyncGenerator[bytes]:
            while chunk := await file.read(_CHUNK):
                yield chunk

        async with aclosing(chunks()) as stream:
            yield stream
