"""Reading the end of the log, and what is added to it, across rotations."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from claw.service.logfile import rotated_files

MAX_LINE_BYTES = 1024 * 1024  # a longer line comes in pieces


class Tail:
    """Gives whole lines without their ends. It holds its file open, so a rotation hides nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def last(self, count: int) -> list[bytes]:
        return list(deque(self._unread(), maxlen=count))

    def news(self) -> list[bytes]:
        return list(self._unread())

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _unread(self) -> Iterator[bytes]:
        while True:
            successor = self._open_successor()  # first, since only then is the present file complete
            if self._file:
                yield from _whole_lines(self._file)
            if successor is None:
                return
            self.close()
            self._file = successor

    def _open_successor(self) -> BinaryIO | None:
        """The file after the present one; the oldest, if that one is deleted or none is open yet."""
        with suppress(FileNotFoundError):  # no log yet, or a rotation is under way: the next look finds it
            newest = self._path.stat()
            held = os.fstat(self._file.fileno()) if self._file else None
            if held and os.path.samestat(held, newest):
                return None
            files = [*rotated_files(self._path), self._path]
            while held and files and any(os.path.samestat(held, file.stat()) for file in files):
                del files[0]
            if held and not held.st_nlink:  # older ones may remain if it was deleted by hand
                files = [file for file in files[:-1] if file.stat().st_mtime > held.st_mtime] + files[-1:]
            return files[0].open("rb") if files else None
        return None


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    if os.fstat(file.fileno()).st_size < file.tell():  # it was truncated
        file.seek(0)
    while line := file.readline(MAX_LINE_BYTES):
        if not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
            file.seek(-len(line), os.SEEK_CUR)  # the rest is still being written
            return
        yield line.rstrip(b"\r\n")
