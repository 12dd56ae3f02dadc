"""What a turn has done to files that no checkpoint holds, and that so cannot be brought to another folder.

Such a file is ignored, hidden or too large. Everything here blocks.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from claw.core.files import MAX_FILE_BYTES
from claw.workspace import files
from claw.workspace.ignoring import GENERATED
from claw.workspace.objects import Entry, Objects, Snapshot, blob_id

MAX_SEARCHED = 2_000  # new unsaved files, among which a moved one is looked for

Stamps = Mapping[str, tuple[int, ...]]


class LeftBehind(NamedTuple):
    """The names of files and folders."""

    unsaved: list[str]  # made or edited, apart from the usual caches and packages
    moved: list[str]  # gone from the checkpoint, but only to one of those places


def stamps_of(folder: Path, names: Iterable[str]) -> Stamps:
    stamps = {}
    for name in filter(_matters, names):
        with suppress(OSError):
            stamps[name] = files.stamp(files.status_in(folder, name))
    return stamps


def left_behind(
    objects: Objects, before: Snapshot, after: Snapshot, deleted: Mapping[str, Entry], copied: Stamps
) -> LeftBehind:
    """`copied` has the files that the folder was given besides its checkpoint, as they were before."""
    folder, old, new = objects.git.folder, objects.extras(before.extras), objects.extras(after.extras)
    made = [name for name in new.skipped if name not in old.skipped and _matters(name)]
    now = stamps_of(folder, copied)
    edited = [name for name, stamp in copied.items() if now.get(name) != stamp and old.has_skipped(name)]
    inner = list(islice(_files_in(folder, made), MAX_SEARCHED)) if deleted else []
    blobs = {_blob_of(folder, name) for name in inner} - {blob_id(b"")}
    moved = [name for name, entry in deleted.items() if entry.blob in blobs]
    return LeftBehind(sorted({*made, *edited}), sorted(moved))


def _matters(name: str) -> bool:
    return set(GENERATED).isdisjoint(name.split("/"))


def _files_in(folder: Path, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if not name.endswith("/"):
            yield name
            continue
        for above, _, others in os.walk(folder / name):
            yield from (str(Path(above, each).relative_to(folder)) for each in others)


def _blob_of(folder: Path, name: str) -> str:
    with suppress(OSError):
        return blob_id(files.read(folder, name, MAX_FILE_BYTES).data)
    return ""
