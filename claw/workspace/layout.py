"""Telling quickly that no file in a folder has come, gone or been newly ignored.

git would read every folder to find that out. But a folder's own time changes with the names in it, so only
the folders with a new time have to be read again. Everything here blocks.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claw.workspace import files

MAX_ENTRIES = 200_000  # that one look reads
TICK = 2 * 10**9  # nanoseconds; some disks cannot tell two changes apart that are closer than this


class _Folder(NamedTuple):
    """What was in one folder."""

    stamp: tuple[int, ...]
    was_recent: bool  # so it may have changed again within the same tick
    names: int  # a hash of them, with which ones are folders
    subfolders: tuple[str, ...]
    rules: tuple[int, ...]  # the stamp of its `.gitignore`


class Layout:
    """The names in a working folder, as they were at the last look."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._folders: dict[str, _Folder] = {}
        self._room = 0

    def has_changed(self, ignored: Collection[str]) -> bool:
        """Look again, but not into these folders, whose names end with a slash. In doubt, it has changed."""
        before, self._folders, self._room = self._folders, {}, MAX_ENTRIES
        waiting, has_changed = [""], False
        try:
            for name in waiting:
                old = before.get(name)
                new = self._folders[name] = self._look_at(f"{self._top}/{name}", old)
                has_changed |= old is None or (old.names, old.rules) != (new.names, new.rules)
                waiting += (inner for each in new.subfolders if (inner := f"{name}{each}/") not in ignored)
        except OSError:
            self._folders = {}
            return True
        return has_changed

    def forget_if_touched(self) -> None:
        """Call it once git has looked too. It may have missed a name that was away for just that moment."""
        with suppress(OSError):
            now = (files.stamp(os.lstat(f"{self._top}/{name}")) for name in self._folders)
            if all(stamp == each.stamp for stamp, each in zip(now, self._folders.values(), strict=True)):
                return
        self._folders = {}

    def _look_at(self, path: str, old: _Folder | None) -> _Folder:
        stamp = files.stamp(os.lstat(path))
        if old and old.stamp == stamp and not old.was_recent:
            return old._replace(rules=_rules_in(path)) if old.rules else old
        is_recent, found = stamp[-1] > time.time_ns() - TICK, []
        with os.scandir(path) as entries:
            for entry in entries:
                found.append((entry.name, entry.is_dir(follow_symlinks=False)))
                self._room -= 1
                if self._room < 0:
                    raise OSError("too many entries")
        subfolders = tuple(name for name, is_folder in found if is_folder and name != ".git")
        rules = _rules_in(path) if (".gitignore", False) in found else ()
        return _Folder(stamp, is_recent, hash(frozenset(found)), subfolders, rules)


def _rules_in(path: str) -> tuple[int, ...]:
    return files.stamp(os.lstat(f"{path}.gitignore"))
