"""The patches that the Changes panel has listed. They are kept a while, so that it can load file by file."""

import hashlib
import math
import os
import re
from contextlib import suppress
from typing import Literal, NoReturn

import trio
from msgspec import Struct

from claw.core.files import MAX_FILE_BYTES, Changes
from claw.core.supervision import Wakeup
from claw.workspace.patches import FilePatch, read_patch

KEEP_FOR = 60.0  # seconds since any was used; after that git is asked again
MAX_KEPT = 8  # patches, which together are no larger than one may be
MAX_COMPARISONS = 2  # at once; each runs git many times
MAX_COPIED = 2**20  # bytes; a larger patch is only downloaded

Status = Literal["added", "deleted", "renamed", "modified"]

_MODES = re.compile(rb"\nold mode (\d+)\nnew mode (\d+)")


class ChangedFile(Struct, frozen=True, omit_defaults=True):
    """One line of the panel's list."""

    id: str  # it changes whenever the file's diff does
    name: str
    status: Status
    added: int
    removed: int
    old_name: str = ""
    binary: bool = False
    modes: tuple[str, str] | None = None  # before and after, if they differ


def readable(name: str) -> str:
    """A name that is not UTF-8 cannot go into JSON as it is."""
    return os.fsencode(name).decode(errors="replace")


def _id_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _status_of(part: FilePatch) -> Status:
    if part.is_new:
        return "added"
    if part.is_deleted:
        return "deleted"
    return "renamed" if part.old_name else "modified"


def _listed(part: FilePatch, prefix: str) -> ChangedFile:
    modes = _MODES.search(part.text)
    return ChangedFile(
        id=_id_of(part.text),
        name=readable(part.name.removeprefix(prefix)),
        status=_status_of(part),
        added=part.added,
        removed=part.removed,
        old_name=readable(part.old_name.removeprefix(prefix)),
        binary=part.is_binary,
        modes=(modes[1].decode(), modes[2].decode()) if modes else None,
    )


class ShownPatch:
    """One patch, split into its files. Making it blocks."""

    def __init__(self, changes: Changes) -> None:
        parts = read_patch(changes.patch)
        self.id, self.size = _id_of(changes.patch), len(changes.patch)
        self.files = [_listed(part, changes.prefix) for part in parts]
        self.parts = {file.id: part for file, part in zip(self.files, parts, strict=True)}
        self.added, self.removed = sum(each.added for each in parts), sum(each.removed for each in parts)
        self.is_copyable = False
        # A clipboard holds only text, and may change its line ends. The patch would then not apply.
        if self.size <= MAX_COPIED and not re.search(rb"[\r\0]", changes.patch):
            with suppress(UnicodeError):
                self.is_copyable = bool(changes.patch.decode())

    def for_applying(self) -> bytes:
        return b"".join(part.text for part in self.parts.values() if part.applies)


class ShownPatches:
    """The latest patches, by chat and id."""

    def __init__(self) -> None:
        self.comparisons = trio.CapacityLimiter(MAX_COMPARISONS)
        self._kept: dict[tuple[str, str], ShownPatch] = {}
        self._used_at = -math.inf
        self._added = Wakeup()

    def keep(self, chat: str, patch: ShownPatch) -> None:
        kept = self._kept
        kept.pop((chat, patch.id), None)
        while kept and (
            len(kept) >= MAX_KEPT or sum(each.size for each in (*kept.values(), patch)) > MAX_FILE_BYTES
        ):
            del kept[next(iter(kept))]
        kept[chat, patch.id], self._used_at = patch, trio.current_time()
        self._added.ring()

    def find(self, chat: str, patch: str) -> ShownPatch | None:
        self._used_at = trio.current_time()
        return self._kept.get((chat, patch))

    async def forget_when_idle(self) -> NoReturn:
        while True:
            await self._added.wait()
            while trio.current_time() < (until := self._used_at + KEEP_FOR):  # noqa: ASYNC110 - a moving deadline
                await trio.sleep_until(until)
            self._kept.clear()
