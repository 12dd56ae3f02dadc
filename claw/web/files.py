"""The files that the page shows: uploads, and what claw sent. Each lies at CHAT/ID, whatever its name."""

import os
import secrets
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio

from claw.attachments.file_store import DAY, SWEEP_EVERY, FileStore, Limits, read_chunks, write_chunks
from claw.attachments.policy import picture_type
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.store.store import Store
from claw.store.web_chats import ShownFile

# These are only for show, and a prompt gets its own copy. So past either cap the oldest go, however young.
LIMITS = Limits(max_bytes=2**30, max_files=5_000, max_age=30 * DAY, expires_by_file=True)
ID_PATTERN = r"\A[0-9a-f]{32}\Z"  # of a file; nothing else from a request may become part of its path


def handle_of(chat: str, file_id: str) -> str:
    """What `WebFiles.download` takes."""
    return f"{chat}/{file_id}"


class WebFiles:
    """The web chat's file store. A file goes with its chat, for its age, or to make room."""

    def __init__(self, paths: Paths, store: Store) -> None:
        self._files = FileStore(paths.attachments / "web", LIMITS)
        self._store = store

    def path(self, chat: str, file_id: str) -> Path:
        return self._files.root / chat / file_id

    async def add(self, chat: str, name: str, chunks: AsyncIterable[bytes]) -> ShownFile:
        """Leaves no file behind if it fails or is cancelled. Raises `OSError`."""
        file_id = secrets.token_hex(16)
        async with self._files.adding(handle_of(chat, file_id)) as path:
            await write_chunks(path, chunks)
            await self._files.sweep()
            return await self.describe(chat, file_id, name)

    async def describe(self, chat: str, file_id: str, name: str) -> ShownFile:
        """Raises `FileNotFoundError` for one that has expired."""
        return await trio.to_thread.run_sync(_describe, self.path(chat, file_id), name)

    @asynccontextmanager
    async def download(self, handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """The link's `Download`, by which the fetcher takes an upload like any other link's attachment."""
        try:
            async with read_chunks(self._files.root / handle) as chunks:
                yield chunks
        except FileNotFoundError as error:
            raise ClawError("The upload has expired. Attach it again.") from error

    async def delete(self, chat: str, file_id: str) -> None:
        await self._files.delete([self.path(chat, file_id)])

    async def delete_chat(self, chat: str) -> None:
        await self._files.delete([self._files.root / chat])

    async def sweep_hourly(self) -> NoReturn:
        """Delete what has expired, and finish any deletion of a chat that a crash cut short."""
        while True:
            with suppress(OSError):
                for folder in await self._files.folders():
                    if await self._store.retry(partial(self._store.web_chats.chat, folder.name)) is None:
                        await self.delete_chat(folder.name)
                    await trio.lowlevel.checkpoint()  # there may be a thousand
                await self._files.sweep()
            await trio.sleep(SWEEP_EVERY)


def _describe(path: Path, name: str) -> ShownFile:
    with path.open("rb") as file:
        return ShownFile(path.name, name, os.fstat(file.fileno()).st_size, picture_type(file.read(512)))
