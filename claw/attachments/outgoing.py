"""Copies a file that is to be sent out of the agent's reach."""

import fcntl
import io
import os
import shutil
import stat
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import trio

from claw.attachments.own_files import OwnFiles
from claw.attachments.policy import media_type
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.outbound import File
from claw.core.turns import Workspace

MAX_STAGED_BYTES = 500 * 2**20
MAX_STAGED_FILES = 1000
MAX_STAGED_AGE = 7 * 86400  # seconds, after which a copy counts as left over
_CHUNK = 64 * 1024
_staging = threading.Lock()  # one copy at a time, so that the cap holds


async def stage(path: str, workspace: Workspace, paths: Paths) -> File:
    """`path` is absolute, or relative to the workspace. Raises `FileRefused`."""
    return await trio.to_thread.run_sync(_stage, path.strip(), workspace, paths)


async def stage_bytes(name: str, content: bytes, paths: Paths) -> File:
    return await trio.to_thread.run_sync(_copy, io.BytesIO(content), Path(name).name, len(content), paths)


def _stage(path: str, workspace: Workspace, paths: Paths) -> File:
    try:
        asked = workspace.folder / (Path(path).expanduser() if path.startswith("~/") else path)
        real = Path(os.path.realpath(asked))
        # Judged before opening too: closing a descriptor of the store would drop SQLite's locks.
        _check_place(path, real, workspace)
        _check_file(path, real, real.stat(), paths)
        with open(real, "rb", opener=_open_without_waiting) as source:
            real, status = _path_of(source.fileno()), os.fstat(source.fileno())
            _check_place(path, real, workspace)
            _check_file(path, real, status, paths)
            return _copy(source, os.fsencode(asked.name).decode(errors="replace"), status.st_size, paths)
    except OSError as error:
        raise FileRefused(Refusal.NO_SUCH_FILE, path, error.strerror or "") from None
    except ValueError:
        raise FileRefused(Refusal.BAD_NAME, path) from None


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


def _copy(source: BinaryIO, name: str, size: int, paths: Paths) -> File:
    """Takes the first `size` bytes, so that a file which still grows cannot pass the limit."""
    if not 0 < size <= MAX_FILE_BYTES:
        raise FileRefused(Refusal.TOO_LARGE if size else Refusal.EMPTY_FILE, name)
    out = paths.attachments / "out"
    try:
        with _staging:
            paths.attachments.mkdir(0o700, parents=True, exist_ok=True)
            out.mkdir(0o700, exist_ok=True)
            kept = _sweep(out)
            if len(kept) >= MAX_STAGED_FILES or sum(kept) + size > MAX_STAGED_BYTES:
                raise FileRefused(Refusal.NO_ROOM, name)
            return _write(source, Path(tempfile.mkdtemp(dir=out), name), size)
    except OSError as error:
        raise FileRefused(Refusal.NO_ROOM, name, error.strerror or "") from None


def _write(source: BinaryIO, target: Path, size: int) -> File:
    try:
        with open(target, "xb+", opener=lambda path, flags: os.open(path, flags, 0o600)) as copy:
            while chunk := source.read(min(_CHUNK, size - copy.tell())):
                copy.write(chunk)
            size = copy.tell()
            copy.seek(0)
            os.fsync(copy)  # the outbox is about to promise it
            return File(str(target), target.name, media_type(target.name, copy.read(_CHUNK)), size)
    except BaseException:
        shutil.rmtree(target.parent, ignore_errors=True)
        raise


def _sweep(out: Path) -> list[int]:
    """Delete leftovers, and return the sizes of the copies that remain."""
    kept = []
    for folder in out.iterdir():
        with suppress(FileNotFoundError, NotADirectoryError):  # the outbox deletes too
            sizes = [file.stat().st_size for file in folder.iterdir()]
            if sizes and time.time() - folder.stat().st_mtime < MAX_STAGED_AGE:
                kept += sizes
            else:
                shutil.rmtree(folder, ignore_errors=True)
    return kept
