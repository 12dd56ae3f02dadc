"""A folder of files that is kept under a size and an age.

claw has three, all in the attachments folder: `in/` for received files, `out/` for copies that wait to be
sent, and `web/` for what the web chat shows. They differ only in their `Limits`.
"""

import math
import os
import shutil
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

import trio
from msgspec import Struct

from claw.config.file import make_private_folder

DAY = 86400.0
SWEEP_EVERY = 3600.0  # seconds, for a store whose files must expire even while none is added
UNFINISHED = ".part"  # the suffix of a folder that is renamed once it is complete
_CHUNK = 256 * 1024


class Limits(Struct, frozen=True, kw_only=True):
    """How much a `FileStore` keeps, and for how long. Ages are in seconds."""

    max_bytes: int
    max_files: float = math.inf
    max_age: float
    min_age: float = -math.inf  # a younger entry is never deleted to make room
    min_file_bytes: int = 0  # a smaller file counts as this large
    expires_by_file: bool = False  # otherwise the files of one folder stay or go together


class _Entry(Struct, frozen=True):
    """What a sweep keeps or deletes as a whole: a folder, or with `expires_by_file` one file."""

    path: Path
    age: float
    size: int
    files: int


class FileStore:
    """Files that lie at ROOT/FOLDER/FILE, readable by their owner alone.

    All work on the disk runs in threads, so a slow disk or a large tree never blocks the event loop.
    """

    def __init__(self, root: Path, limits: Limits) -> None:
        self.root = root
        self._limits = limits
        self._being_added: set[Path] = set()

    @asynccontextmanager
    async def adding(self, name: str) -> AsyncIterator[Path]:
        """Give the block the path of a new entry to fill, in a folder that exists. Raises `OSError`.

        The name is FOLDER, or with `expires_by_file` FOLDER/FILE. No sweep deletes the entry meanwhile.
        If the block fails or is cancelled, it is deleted.
        """
        path = self.root / name
        folder = path.parent if self._limits.expires_by_file else path
        self._being_added.add(path)
        try:
            await trio.to_thread.run_sync(make_private_folder, folder)
            yield path
        except BaseException:
            await self.delete([path])
            raise
        finally:
            self._being_added.remove(path)

    async def delete(self, paths: Iterable[Path]) -> None:
        """Delete folders or files, even in a cancelled task. A path outside the store is left alone."""
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(self._delete, paths)

    async def folders(self) -> list[Path]:
        return await trio.to_thread.run_sync(lambda: list(self.root.glob("*")), abandon_on_cancel=True)

    async def sweep(self, room_for: int = 0) -> bool:
        """Delete what is too old or was left by a crash, and then the oldest until the limits hold.

        Says whether they do hold, with one more file of `room_for` bytes if that is given.
        """
        limits, unwanted = self._limits, []
        entries = await trio.to_thread.run_sync(self._list_oldest_first, abandon_on_cancel=True)
        size = sum(entry.size for entry in entries) + room_for
        files = sum(entry.files for entry in entries) + bool(room_for)
        for entry in entries:
            is_full = size > limits.max_bytes or files > limits.max_files
            is_stale = entry.age > limits.max_age or entry.path.name.endswith(UNFINISHED) or not entry.files
            if (is_stale or (is_full and entry.age > limits.min_age)) and entry.path not in self._being_added:
                unwanted.append(entry.path)
                size, files = size - entry.size, files - entry.files
        if unwanted:
            await self.delete(unwanted)
        return size <= limits.max_bytes and files <= limits.max_files

    # The methods below block, and run in threads.

    def _delete(self, paths: Iterable[Path]) -> None:
        for path in paths:
            with suppress(OSError):  # what cannot be deleted now is left to a later sweep
                if path.parent == self.root:
                    shutil.rmtree(path, ignore_errors=True)
                elif path.parent.parent == self.root:
                    path.unlink(missing_ok=True)
                    if not self._limits.expires_by_file:
                        path.parent.rmdir()  # which works once its last file has gone

    def _list_oldest_first(self) -> list[_Entry]:
        entries, now = [], time.time()
        for folder in self.root.glob("*"):
            with suppress(OSError):  # it may be renamed or deleted meanwhile; the next sweep sees the rest
                files = list(folder.iterdir())
                if self._limits.expires_by_file:
                    entries += [self._measure(file, [file], now) for file in files]
                else:
                    entries.append(self._measure(folder, files, now))
        return sorted(entries, key=lambda entry: entry.age, reverse=True)

    def _measure(self, path: Path, files: list[Path], now: float) -> _Entry:
        size = sum(max(file.lstat().st_size, self._limits.min_file_bytes) for file in files)
        return _Entry(path, now - path.lstat().st_mtime, size, len(files))


@asynccontextmanager
async def read_chunks(path: Path) -> AsyncIterator[AsyncIterator[bytes]]:
    """Stream a file's content. Raises `OSError`."""
    async with await trio.open_file(path, "rb") as file:

        async def chunks() -> AsyncGenerator[bytes]:
            while chunk := await file.read(_CHUNK):
                yield chunk

        async with aclosing(chunks()) as stream:
            yield stream


async def write_chunks(path: Path, chunks: AsyncIterable[bytes]) -> None:
    """Fill a new file, which its owner alone may read. Raises `OSError`."""
    async with await trio.open_file(path, "xb", opener=open_private) as file:
        async for chunk in chunks:
            await file.write(chunk)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)
