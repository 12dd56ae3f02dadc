"""The files that the page shows: uploads, and what claw sent. Each lies at CHAT/ID, whatever its name."""

import os
import re
import secrets
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio

from claw.attachments.fetcher import received_files
from claw.attachments.file_store import DAY, SWEEP_EVERY, FileStore, Limits, read_chunks, write_chunks
from claw.attachments.policy import picture_type
from claw.config.paths import Paths
from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.core.files import Attachment
from claw.core.supervision import Wakeup
from claw.store.store import Store
from claw.store.web_chats import ShownFile

# These are only for show, and a prompt gets its own copy. So past either cap the oldest go, however young.
LIMITS = Limits(max_bytes=2**30, max_files=5_000, max_age=30 * DAY, expires_by_file=True)
ID_PATTERN = r"\A[0-9a-f]{32}\Z"  # of a file; nothing else from a request may become part of its path
LOOK_AGAIN = 0.5  # seconds between clean-ups, while a deleted chat's turn is still being stopped

_COPY_FOLDER = re.compile(r"web\.(?P<chat>[^.]+)\.")  # among the received files, that of a prompt's copy


def attachment_of(chat: str, file: ShownFile) -> Attachment:
    """An upload as a message names it. The fetcher copies it, to a folder that is named after the chat."""
    handle, is_voice = f"{chat}/{file.id}", bool(file.voice)
    return Attachment(file.name, handle=handle, size=file.size, is_voice=is_voice, group=f"web.{chat}")


class WebFiles:
    """The web chat's file store. A file goes for its age, to make room, or with its chat and its copies."""

    def __init__(self, paths: Paths, store: Store) -> None:
        self._files = FileStore(paths.attachments / "web", LIMITS)
        self._received = received_files(paths)
        self._thread_lists = paths.attachments / "threads"
        self._store = store
        self._chat_deleted = Wakeup()

    def path(self, chat: str, file_id: str) -> Path:
        return self._files.root / chat / file_id

    async def add(self, chat: str, name: str, chunks: AsyncIterable[bytes]) -> ShownFile:
        """Leaves no file behind if it fails or is cancelled. Raises `OSError`."""
        file_id = secrets.token_hex(16)
        async with self._files.adding(f"{chat}/{file_id}") as path:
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
        """Delete a deleted chat's files now. Those that its last turn still adds go when that has ended."""
        self._chat_deleted.ring()
        await self._files.delete([self._files.root / chat])

    async def sweep_hourly(self) -> NoReturn:
        """Delete what has expired, and what deleted chats have left, even before a crash."""
        store = self._store
        while True:
            is_busy = await store.retry(partial(store.deleted_chats.is_any_busy, WEB))
            with suppress(OSError):
                await self._delete_leftovers()
                await self._files.sweep()
            with trio.move_on_after(LOOK_AGAIN if is_busy else SWEEP_EVERY):
                await self._chat_deleted.wait()

    async def _delete_leftovers(self) -> None:
        for folder in await self._files.folders():
            if await self._is_deleted(folder.name):
                await self._files.delete([folder])
        for folder in await self._received.folders():
            if (copy := _COPY_FOLDER.match(folder.name)) and await self._is_deleted(copy["chat"]):
                await self._received.delete([folder])
        await trio.to_thread.run_sync(_delete_spent_lists, self._thread_lists)

    async def _is_deleted(self, chat: str) -> bool:
        await trio.lowlevel.checkpoint()  # there may be thousands to ask about
        return await self._store.retry(partial(self._store.web_chats.chat, chat)) is None


def _delete_spent_lists(folder: Path) -> None:
    """Delete each thread's list of files, as `AttachedFiles` writes it, once only their names are left."""
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            names = path.read_bytes().split(b"\0")
            if not path.suffix and not any(map(os.path.exists, names)):  # one with a suffix is a draft
                path.unlink()


def _describe(path: Path, name: str) -> ShownFile:
    with path.open("rb") as file:
        return ShownFile(path.name, name, os.fstat(file.fileno()).st_size, picture_type(file.read(512)))
