"""The log as it is on disk: the names of its files, its lines' readable form, and following its end."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

MAX_LINE_BYTES = 1024 * 1024  # a longer line comes in pieces

ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,63}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def rotated_files(path: Path) -> list[Path]:
    """The log's older files, oldest first. NAME.other.log is not one: it is the log of another config."""
    rotated = re.compile(rf"{re.escape(path.stem)}\.\d{{4}}-\d\d-\d\d_[\d_.-]+{re.escape(path.suffix)}")
    old = [file for file in path.parent.iterdir() if rotated.fullmatch(file.name)]
    return sorted(old, key=lambda file: (file.stat().st_mtime_ns, file))


def for_people(stored: bytes) -> str:
    """A stored line in readable form. One that is not claw's, such as the Node tool's, stays as it is."""
    text = stored.decode("utf-8-sig", errors="replace")
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        text = readable(msgspec.json.decode(text))
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def readable(line: dict[str, Any]) -> str:
    """One line of the file, for people. Its errors follow on lines of their own."""
    time = line["time"][:19].replace("T", " ")
    fields = "".join(f" {name}={_shown(value)}" for name, value in line["fields"].items())
    rows = [f"{time} {line['level'].upper():5} {line['event']}{fields}"]
    for error in line.get("errors", ()):
        rows.append(f"  {error['role']} {error['type']}")
        rows += (f"    at {place}" for place in error["at"])
    return "\n".join(rows)


def _shown(value: object) -> str:
    return value if isinstance(value, str) and ID.fullmatch(value) else msgspec.json.encode(value).decode()


class Tail:
    """Reads the end of the log, and then what is added to it, as whole lines without their newlines.

    It holds its file open, so a rotation hides nothing.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def last(self, count: int) -> list[bytes]:
        return list(deque(self._unread(), maxlen=count))

    def new_lines(self) -> list[bytes]:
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
