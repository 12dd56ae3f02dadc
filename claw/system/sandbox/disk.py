"""Looking at paths that an earlier turn may have tampered with. Everything here reads the disk."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MAX_TEXT = 2**20  # bytes of one file
MAX_LINKS = 40  # on the way to one path, as in Linux
GUARDED_BY_CODEX = (".git", ".codex", ".agents", ".aws")  # it keeps these read-only in each writable folder

# With O_PATH, a folder that cannot be listed can still be passed through.
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def read_text(path: Path, limit: int = MAX_TEXT) -> str:
    """The start of a regular file, or else nothing. A FIFO or a device never makes it wait."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(path.stat().st_mode):
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # if swapped since
                return os.fsdecode(file.read(limit) or b"").replace("\0", "")
    return ""


def open_regular(real: Path, flags: int) -> BinaryIO:
    """Open a regular file by a path with no symlink in it. With `O_CREAT`, its folders are made too.

    Raises `OSError`, or `ValueError` for a device or a pipe, which might never end.
    """
    folder = os.open("/", _FOLDER)
    try:
        for name in real.parts[1:-1]:
            if flags & os.O_CREAT:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            outer, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
            os.close(outer)
        with suppress(FileNotFoundError):  # merely opening a device can have an effect
            _check_regular(os.stat(real.name or ".", dir_fd=folder, follow_symlinks=False))
        descriptor = os.open(real.name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
    finally:
        os.close(folder)
    try:
        _check_regular(os.fstat(descriptor))
    except ValueError:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "wb") if flags & os.O_WRONLY else os.fdopen(descriptor, "rb")


def _check_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("This tool reaches only regular files.")


def is_placeholder(path: Path) -> bool:
    """Such as the `~/.aws` that Codex makes for a command. Hiding it breaks a sandbox once it is gone."""
    try:
        return path.name in GUARDED_BY_CODEX and not any(path.iterdir())
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def to_cover(path: Path) -> Path | None:
    """The real path that a mount must cover in order to cover this one, or None if there is nothing.

    A turn could close a folder with `chmod`, so that the next policy misses what is in it, and then open it
    again. So behind a closed folder of the user's, it is that folder.
    """
    try:
        path.stat()
    except PermissionError:
        closed = next(folder for folder in real(path).parents if os.access(folder, os.F_OK))
        return closed if is_ours(closed) and not os.access(closed, os.X_OK) else None
    except (OSError, ValueError):
        return None
    return real(path)


def is_ours(path: Path) -> bool:
    """Whether the user owns it, and so can change its mode."""
    with suppress(OSError):
        return path.stat().st_uid == os.getuid()
    return False


def link_target(path: Path) -> Path | None:
    with suppress(OSError, ValueError):
        return path.readlink()
    return None


def links_to(path: Path) -> Iterator[Path]:
    """Each symlink that is followed on the way to an absolute path, named by its real folder."""
    reached, rest, followed = Path("/"), list(path.parts), 0
    while rest and followed < MAX_LINKS:
        step = reached.parent if (name := rest.pop(0)) == ".." else reached / name
        if target := link_target(step):
            yield step
            rest[:0], followed = target.parts, followed + 1
        else:
            reached = step
