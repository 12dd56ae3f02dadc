"""Files that go out: which may be sent, and the copies that wait for the outbox.

What is sent is always a copy, staged out of the agent's reach, so a file cannot change after its check.
"""

import fcntl
import glob
import io
import math
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

import trio

from claw.attachments.file_store import DAY, FileStore, Limits, open_private
from claw.attachments.policy import media_type
from claw.config.paths import PROFILES_NAME, Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.outbound import File
from claw.core.turns import Workspace

# Any copy may still be owed to a chat, so a full store refuses new ones. A service whose monthly quota is
# used up may keep one waiting for a month. After that it is a leftover.
LIMITS = Limits(max_bytes=500 * 2**20, max_files=1000, max_age=35 * DAY, min_age=math.inf)
_CHUNK = 64 * 1024


class StagedCopies:
    """The copies that wait to be sent, each in a folder of its own. The outbox deletes what it has sent."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._store = FileStore(paths.attachments / "out", LIMITS)
        self._copying = trio.Lock()  # one copy at a time, so that the limits hold

    async def add_file(self, path: str, workspace: Workspace) -> File:
        """`path` is absolute, or relative to the workspace. Raises `FileRefused`."""
        source, name, size = await trio.to_thread.run_sync(
            _open_checked, path.strip(), workspace, self._paths
        )
        with source:
            return await self._add(source, name, size)

    async def add_bytes(self, name: str, content: bytes) -> File:
        """Raises `FileRefused`."""
        return await self._add(io.BytesIO(content), Path(name).name, len(content))

    async def delete(self, copy: File) -> None:
        await self._store.delete([Path(copy.path)])

    async def delete_all_but(self, unsent: Iterable[File]) -> None:
        """Delete the copies that a crash parted from their rows in the outbox.

        This is for claw's start only. Later it could take a copy whose row is about to be written.
        """
        owed = {Path(file.path).parent.name for file in unsent}
        await self._store.delete(
            [folder for folder in await self._store.folders() if folder.name not in owed]
        )

    async def _add(self, source: BinaryIO, name: str, size: int) -> File:
        if not 0 < size <= MAX_FILE_BYTES:
            raise FileRefused(Refusal.TOO_LARGE if size else Refusal.EMPTY_FILE, name)
        try:
            async with self._copying:
                if not await self._store.sweep(room_for=size):
                    raise FileRefused(Refusal.NO_ROOM, name)
                async with self._store.adding(secrets.token_hex(8)) as folder:
                    return await trio.to_thread.run_sync(_copy, source, folder / name, size)
        except OSError as error:
            raise FileRefused(Refusal.NO_ROOM, name, error.strerror or "") from None


class OwnFiles:
    """Recognises claw's own files under any name, so that none is ever sent to a chat.

    It is a snapshot by device and inode, which hard links share. Taking it walks folders, so use a thread.
    """

    def __init__(self, paths: Paths) -> None:
        self._attachments = os.path.realpath(paths.attachments) + os.sep
        self._identities: set[tuple[int, int]] = set()
        for file in _own_files(paths):
            with suppress(OSError):
                status = file.stat()
                self._identities.add((status.st_dev, status.st_ino))

    def include(self, real: Path, status: os.stat_result) -> bool:
        return (status.st_dev, status.st_ino) in self._identities or str(real).startswith(self._attachments)


def _own_files(paths: Paths) -> Iterator[Path]:
    named = (paths.config, paths.store, paths.log, paths.pid, paths.status, paths.stop, paths.environment)
    for place in (*named, paths.profiles, paths.config.with_name(PROFILES_NAME)):
        for file in {place, Path(os.path.realpath(place))}:
            name, stem = glob.escape(file.name), glob.escape(file.stem)
            # The file with its side files and backups, its drafts, and its rotations.
            for pattern in (f"{name}*", f".{name}.*", f"{stem}.[0-9][0-9][0-9][0-9]-*.log"):
                yield from file.parent.glob(pattern)
    for folder, _, names in os.walk(paths.attachments):
        yield from (Path(folder, name) for name in names)


def _open_checked(path: str, workspace: Workspace, paths: Paths) -> tuple[BinaryIO, str, int]:
    """Open a file that may be sent, and give its name and size too. Raises `FileRefused`."""
    try:
        asked = workspace.folder / (Path(path).expanduser() if path.startswith("~/") else path)
        real = Path(os.path.realpath(asked))
        # Checked before opening too: closing a descriptor of the store would drop SQLite's locks.
        _check_place(path, real, workspace)
        _check_file(path, real, real.stat(), paths)
        with ExitStack() as on_failure:
            source = on_failure.enter_context(open(real, "rb", opener=_open_without_waiting))
            # The check that counts is of what was opened, since the agent can swap a link in at any time.
            real, status = _path_of(source.fileno()), os.fstat(source.fileno())
            _check_place(path, real, workspace)
            _check_file(path, real, status, paths)
            on_failure.pop_all()
        return source, os.fsencode(asked.name).decode(errors="replace"), status.st_size
    except OSError as error:
        raise FileRefused(Refusal.NO_SUCH_FILE, path, error.strerror or "") from None
    except ValueError:
        raise FileRefused(Refusal.NO_SUCH_FILE, path) from None


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)


def _path_of(descriptor: int) -> Path:
    if sys.platform == "darwin":
        return Path(os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")))
    return Path(f"/proc/self/fd/{descriptor}").readlink()


def _check_place(path: str, real: Path, workspace: Workspace) -> None:
    folders = (workspace.folder, *workspace.extra_folders)
    if not any(real.is_relative_to(os.path.realpath(folder)) for folder in folders):
        raise FileRefused(Refusal.OUTSIDE, path)


def _check_file(path: str, real: Path, status: os.stat_result, paths: Paths) -> None:
    if OwnFiles(paths).include(real, status):
        raise FileRefused(Refusal.OWN_FILE, path)
    if not stat.S_ISREG(status.st_mode):
        raise FileRefused(Refusal.NOT_A_FILE, path)
    if not status.st_nlink:  # deleted since it was opened, so nothing says whose it was
        raise FileRefused(Refusal.NO_SUCH_FILE, path)


def _copy(source: BinaryIO, target: Path, size: int) -> File:
    """Takes the first `size` bytes, so that a file which still grows cannot pass the limit."""
    with open(target, "xb+", opener=open_private) as copy:
        while chunk := source.read(min(_CHUNK, size - copy.tell())):
            copy.write(chunk)
        size = copy.tell()
        copy.seek(0)
        os.fsync(copy)  # the outbox is about to promise it
        return File(str(target), target.name, media_type(target.name, copy.read(_CHUNK)), size)
