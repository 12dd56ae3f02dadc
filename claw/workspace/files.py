"""Reading and writing a working folder's files from outside the sandbox. Everything here blocks.

A command may swap any folder for a symlink at any moment. So each name is opened one part at a time, and no
link is ever followed. A name is relative to the folder, with `/` between its parts.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

DRAFT = ".claw-draft"  # what a file is called until it is whole
LINK = stat.S_IFLNK | 0o777  # the mode of every symlink

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Content(NamedTuple):
    """A regular file or a symlink."""

    mode: int  # its type and permissions, as `stat` has them
    data: bytes  # for a symlink, where it points


def status_in(folder: Path, name: str) -> os.stat_result | None:
    """Of a link itself. None if there is nothing, or if the way there is not all folders."""
    try:
        with _parent_of(folder, name) as (parent, last):
            return os.stat(last, dir_fd=parent, follow_symlinks=False)
    except OSError as error:
        if error.errno in _NOT_THERE:
            return None
        raise


def is_file_or_link(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)


def stamp(status: os.stat_result | None) -> tuple[int, ...]:
    """It differs after any change to the file, unless two come within one tick of the disk's clock."""
    if status is None:
        return ()
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read(folder: Path, name: str, limit: int) -> Content:
    """Raises `OSError`, also for what is over `limit` bytes, or is neither a file nor a link."""
    with _parent_of(folder, name) as (parent, last):
        if stat.S_ISLNK(os.stat(last, dir_fd=parent, follow_symlinks=False).st_mode):
            return Content(LINK, os.fsencode(os.readlink(last, dir_fd=parent)))
        with os.fdopen(
            os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb"
        ) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
                raise OSError(errno.EFBIG, "too large, or not an ordinary file", name)
            return Content(stat.S_IFREG | status.st_mode & 0o777, file.read(status.st_size))


def write(folder: Path, name: str, content: Content) -> None:
    """Put it in place of whatever has that name, in one step. Missing folders are made."""
    with _parent_of(folder, name, make=True) as (parent, last):
        with suppress(FileNotFoundError):
            os.unlink(DRAFT, dir_fd=parent)  # a killed claw left it
        try:
            _write_draft(parent, content)
            os.rename(DRAFT, last, src_dir_fd=parent, dst_dir_fd=parent)
        except OSError:
            with suppress(OSError):
                os.unlink(DRAFT, dir_fd=parent)
            raise


def _write_draft(parent: int, content: Content) -> None:
    if stat.S_ISLNK(content.mode):
        os.symlink(content.data, DRAFT, dir_fd=parent)
    else:
        with os.fdopen(
            os.open(DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb"
        ) as file:
            file.write(content.data)
            os.fchmod(file.fileno(), stat.S_IMODE(content.mode))
    owner = os.fstat(parent)
    if os.getuid() == 0:  # or the project's owner could no longer edit the file
        with suppress(OSError):
            os.chown(DRAFT, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)


def remove(folder: Path, name: str) -> None:
    """Delete a file or a link, and the folders that this leaves empty."""
    with _parent_of(folder, name) as (parent, last):
        os.unlink(last, dir_fd=parent)
    with suppress(OSError):
        for above in reversed(parents_of(name)):
            remove_folder(folder, above)


def remove_folder(folder: Path, name: str) -> None:
    """It must be empty."""
    with _parent_of(folder, name) as (parent, last):
        os.rmdir(last, dir_fd=parent)


def parents_of(name: str) -> list[str]:
    """The folders on the way to a name, the outermost first."""
    parts = name.split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


def is_plain_name(name: str) -> bool:
    """Whether it is a relative path in its one spelling, which cannot lead out of its folder."""
    return not {"", ".", ".."}.intersection(name.split("/"))


@contextmanager
def _parent_of(folder: Path, name: str, *, make: bool = False) -> Iterator[tuple[int, str]]:
    """A descriptor of the folder that holds the name, and the name's last part."""
    *above, last = name.split("/")
    if not is_plain_name(name):
        raise OSError(errno.EINVAL, "not a name inside the folder", name)
    parent = os.open(folder, _FOLDER)
    try:
        for part in above:
            if make:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=parent)
            outer, parent = parent, os.open(part, _FOLDER, dir_fd=parent)
            os.close(outer)
        yield parent, last
    finally:
        os.close(parent)
