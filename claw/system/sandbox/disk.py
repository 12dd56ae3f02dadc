"""Looking at paths that an earlier turn may have tampered with. Everything here reads the disk."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MAX_TEXT = 2**20  # bytes of one file
MAX_LINKS = 40  # on the way to one path, as in Linux


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def read_text(path: Path, limit: int = MAX_TEXT) -> str:
    """The start of a regular file, or else nothing. A FIFO or a device never makes it wait."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(path.stat().st_mode):
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:  # if swapped since
                return os.fsdecode(file.read(limit) or b"").replace("\0", "")
    return ""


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
