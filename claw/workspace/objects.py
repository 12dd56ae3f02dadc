"""A folder's checkpoint store: a bare Git repository of claw's own, and the snapshots that it holds.

A snapshot is a Git tree, and a blob with what a tree cannot say. No commit or ref names them. All objects
stay loose, so that claw can write and read a blob itself. It must, since git could be led to a hidden file by
a symlink that is swapped in at the right moment.
"""

import hashlib
import json
import os
import stat
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct

from claw.config.file import make_private_folder
from claw.workspace.files import LINK, Content, parents_of
from claw.workspace.git import Git

_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tquotepath = false
\tprotectNTFS = false
\tprotectHFS = false
"""
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"  # it outranks a project's attributes


class Snapshot(Struct, frozen=True, array_like=True):
    """A folder's files at one moment."""

    tree: str
    extras: str  # the id of the blob with its `Extras`


class Extras(NamedTuple):
    """What a snapshot knows besides its tree."""

    skipped: Collection[str]  # what was there and was not saved; a folder's name ends with a slash
    permissions: dict[str, int]  # of the files that have other ones than a new file would get

    def has_skipped(self, name: str) -> bool:
        return name in self.skipped or any(f"{above}/" in self.skipped for above in parents_of(name))


class Entry(NamedTuple):
    """One file of a snapshot."""

    mode: int  # as a `Content`'s
    blob: str


class LineCount(NamedTuple):
    """How much one file has changed."""

    added: int = 0
    removed: int = 0
    old_name: str = ""  # if it was renamed


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


class Objects:
    """The repository. Its plain methods block."""

    def __init__(self, home: Path, git: Git) -> None:
        """Make it if it is missing. `git` runs in the working folder."""
        self.home = home
        self.git = git.with_variables(GIT_DIR=home, GIT_WORK_TREE=git.folder, GIT_LITERAL_PATHSPECS="1")
        make_private_folder(home)
        for name in ("objects", "refs", "info"):
            (home / name).mkdir(exist_ok=True)
        own_files = {"HEAD": "ref: refs/heads/none\n", "config": _CONFIG, "info/attributes": _NO_CONVERSION}
        for name, text in own_files.items():
            (home / name).write_text(text)
        (home / "index.lock").unlink(missing_ok=True)  # a killed git left it
        self._usual = (home / "objects").stat().st_mode & 0o777  # what the umask allowed when it was made

    def usual_permissions(self, mode: int) -> int:
        return self._usual if mode & stat.S_IXUSR else self._usual & 0o666

    def put(self, data: bytes) -> str:
        """Store a blob, and return its id."""
        file = self._file_of(blob := blob_id(data))
        if not (file.exists() and file.stat().st_size):  # a power cut may have left it empty
            file.parent.mkdir(exist_ok=True)
            draft = file.with_name("tmp_obj")  # `git prune` deletes what is left under this name
            draft.write_bytes(zlib.compress(b"blob %d\0" % len(data) + data, 1))
            draft.replace(file)
        return blob

    def get(self, blob: str) -> bytes:
        try:
            return zlib.decompress(self._file_of(blob).read_bytes()).partition(b"\0")[2]
        except zlib.error:
            raise OSError(0, "a checkpoint is damaged", blob) from None

    def content(self, entry: Entry) -> Content:
        return Content(entry.mode, self.get(entry.blob))

    def copy_from(self, source: "Objects", entries: Iterable[Entry | None]) -> None:
        for entry in filter(None, entries):
            trio.from_thread.check_cancelled()
            self.put(source.get(entry.blob))

    def put_extras(self, extras: Extras) -> str:
        # The standard library's JSON can hold a name that is not UTF-8.
        return self.put(json.dumps([sorted(extras.skipped), extras.permissions], sort_keys=True).encode())

    def extras(self, blob: str) -> Extras:
        skipped, permissions = json.loads(self.get(blob))
        return Extras(frozenset(skipped), permissions)

    def size(self) -> int:
        """In bytes on disk."""
        files = (Path(folder, name) for folder, _, names in os.walk(self.home) for name in names)
        return sum(file.stat().st_blocks * 512 for file in files)

    async def entries(self, snapshot: Snapshot, names: Collection[str] | None = None) -> dict[str, Entry]:
        """Those of these files that the snapshot has, or all that it has."""
        listing = await self.git("ls-tree", "-r", "-z", "--full-tree", snapshot.tree)
        return await trio.to_thread.run_sync(
            self._entries_in, listing, snapshot, None if names is None else set(names)
        )

    async def changes(self, before: Snapshot, after: Snapshot) -> dict[str, LineCount]:
        """The files that differ, without those that either snapshot skipped, of which nothing is known."""
        if before == after:
            return {}
        compare = ("diff-tree", "-r", "-z", "--numstat", "--find-renames", "-l200", before.tree, after.tree)
        fields = await self.git.names(*compare) if before.tree != after.tree else []
        return await trio.to_thread.run_sync(self._changes_in, fields, before, after)

    async def prune(self, kept: Iterable[Snapshot]) -> None:
        """Delete all that neither these snapshots nor the index needs."""
        ids = {each for snapshot in kept for each in (snapshot.tree, snapshot.extras)}
        await self.git("prune", "--expire=now", *(each for each in ids if self._file_of(each).exists()))

    def _file_of(self, name: str) -> Path:
        return self.home / "objects" / name[:2] / name[2:]

    def _entries_in(self, listing: bytes, snapshot: Snapshot, names: set[str] | None) -> dict[str, Entry]:
        permissions, found = self.extras(snapshot.extras).permissions, {}
        for row in os.fsdecode(listing).split("\0")[:-1]:
            facts, _, name = row.partition("\t")
            if names is None or name in names:
                octal, _, blob = facts.split()
                mode = int(octal, 8)
                regular = stat.S_IFREG | permissions.get(name, self.usual_permissions(mode))
                found[name] = Entry(LINK if stat.S_ISLNK(mode) else regular, blob)
        return found

    def _changes_in(self, fields: list[str], before: Snapshot, after: Snapshot) -> dict[str, LineCount]:
        old, new, rest = self.extras(before.extras), self.extras(after.extras), iter(fields)
        found: dict[str, LineCount] = {}

        def is_known(name: str) -> bool:
            return not (old.has_skipped(name) or new.has_skipped(name))

        for field in rest:
            added, removed, name = field.split("\t", 2)
            old_name, name = ("", name) if name else (next(rest), next(rest))
            if old_name and not (is_known(old_name) and is_known(name)):
                found |= dict.fromkeys((old_name, name), LineCount())
            else:  # a binary file has dashes
                found[name] = LineCount(int(added.strip("-") or 0), int(removed.strip("-") or 0), old_name)
        renamed = {count.old_name for count in found.values()}
        for name, _ in old.permissions.items() ^ new.permissions.items():
            if name not in renamed:
                found.setdefault(name, LineCount())
        return {name: found[name] for name in sorted(found) if is_known(name)}


def names_in(changes: dict[str, LineCount]) -> list[str]:
    """Every changed name, with the old ones of renamed files."""
    return sorted({*changes, *(count.old_name for count in changes.values())} - {""})
