"""Which files must not reach a chat: claw's own, those that `hide` lists, and those for the owner alone.

A file is known by its device and inode, and not only by its name. So a symlink, a hard link or another letter
case gets the same verdict. Everything here reads the disk, and belongs in a thread.
"""

import fcntl
import glob
import os
import stat
import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

from msgspec import Struct

from claw.config.paths import Paths
from claw.config.profiles import Profile
from claw.config.settings import DEFAULT_HIDDEN, Settings
from claw.core.files import FileRefused, Refusal
from claw.core.turns import Workspace
from claw.system.sandbox.agent_homes import expand
from claw.system.sandbox.disk import real
from claw.system.sandbox.hidden import CREDENTIALS, MAX_HIDDEN, TooManyHidden, hidden_paths, own_files
from claw.workspace.owner_only import is_owner_only

MAX_WALKED = 20_000  # entries that one search for a file's other names looks at, the shallowest first

_Identity = tuple[int, int]  # device and inode


class Rules(Struct, frozen=True):
    """What one request may be sent."""

    settings: Settings | None = None  # for their `hide`, which holds at every access level
    profiles: Sequence[Profile] = ()  # whose sign-ins are among the defaults of `hide`
    for_owner: bool = True


OWN_FILES_ONLY = Rules()


class Screen:
    """Judges the files of one workspace, as the disk is now. Making one may raise `FileRefused`."""

    def __init__(self, paths: Paths, workspace: Workspace, rules: Rules) -> None:
        self.for_owner = rules.for_owner
        self.attachments = real(paths.attachments)
        self._paths = paths
        self._hide = rules.settings.hide if rules.settings else ()
        self._folders = [real(folder) for folder in (workspace.folder, *workspace.extra_folders)]
        self._folder_identities = _identities(self._folders)
        self._hidden = _hidden_in(self._folders[0], rules)
        self._hidden_identities = _identities(self._hidden)
        self._folder_verdicts: dict[Path, Refusal | None] = {}

    def is_in_workspace(self, real_path: Path) -> bool:
        return any(real_path.is_relative_to(folder) for folder in self._folders)

    def judge(self, path: Path, status: os.stat_result | None) -> Refusal | None:
        """Why a file is withheld, if it is. A link is not followed. `status` is None for a missing file."""
        identity = status and (status.st_dev, status.st_ino)
        if identity in self._own or path.is_relative_to(self.attachments):
            return Refusal.OWN_FILE
        if self.hides(path, status):
            return Refusal.HIDDEN_FILE
        if self.for_owner:
            return None
        if is_owner_only(self._within_workspace(path)) or identity in self._owner_only:
            return Refusal.OWNER_ONLY_FILE
        return self._judge_folder(path.parent)

    def hides(self, path: Path, status: os.stat_result | None) -> bool:
        """Whether `hide` covers a file or a folder. A workspace inside a hidden folder is not covered."""
        if status and (status.st_dev, status.st_ino) in self._hidden_identities:
            return True
        if self._judge_folder(path.parent) is Refusal.HIDDEN_FILE and path not in self._folders:
            return True
        if status is None or stat.S_ISLNK(status.st_mode):  # Git may still show what it once held
            return self._is_listed(path)
        is_linked = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
        return is_linked and (status.st_dev, status.st_ino) in self._in_hidden_folders

    def _judge_folder(self, folder: Path) -> Refusal | None:
        """The verdict that a folder passes on to all that is in it."""
        if folder in self._folder_verdicts:
            return self._folder_verdicts[folder]
        unjudged = []
        for place in (folder, *folder.parents):
            if place in self._folder_verdicts:
                break
            unjudged.append(place)
        for place in reversed(unjudged):
            self._folder_verdicts[place] = self._passed_on(place, self._folder_verdicts.get(place.parent))
        return self._folder_verdicts[folder]

    def _passed_on(self, folder: Path, inherited: Refusal | None) -> Refusal | None:
        identity = _identities([folder])
        if identity & self._hidden_identities:
            return Refusal.HIDDEN_FILE
        if inherited and not identity & self._folder_identities:
            return inherited
        if self.for_owner or not self.is_in_workspace(folder):
            return None
        is_git = os.access(folder / "HEAD", os.F_OK) and os.access(folder / "objects", os.F_OK)
        return Refusal.OWNER_ONLY_FILE if is_git or identity & self._owner_only else None

    def _within_workspace(self, path: Path) -> Sequence[str]:
        """The path's parts from its workspace folder's own name on."""
        starts = [len(folder.parts) - 1 for folder in self._folders if path.is_relative_to(folder)]
        return path.parts[min(starts, default=-1) :]

    def _is_listed(self, path: Path) -> bool:
        places = [place for place in (path, *path.parents) if self.is_in_workspace(place)]
        return any(_matches(place.parts, pattern) for pattern in self._patterns for place in places)

    @cached_property
    def _patterns(self) -> set[tuple[str, ...]]:
        """The entries of `hide` as the parts of absolute patterns, which match without the disk."""
        patterns = set()
        for entry in self._hide:
            if entry == DEFAULT_HIDDEN:
                usual = (expand(path, os.environ) for paths in CREDENTIALS.values() for path in paths)
                patterns |= {_literal(real(path.parent) / path.name).parts for path in usual}
                continue
            in_home = entry.startswith("~/")
            root, pattern = (expand("~", os.environ), entry[2:]) if in_home else (self._folders[0], entry)
            patterns |= {(_literal(real(root)) / pattern).parts, real(root / pattern).parts}
        return patterns

    @cached_property
    def _own(self) -> set[_Identity]:
        paths = self._paths
        stored = (Path(folder, name) for folder, _, names in os.walk(paths.attachments) for name in names)
        return _identities([*own_files(paths), paths.pid, paths.status, paths.stop, *stored])

    @cached_property
    def _in_hidden_folders(self) -> set[_Identity]:
        entries = _walk(sorted(self._hidden), but_not=set(map(str, self._folders)))
        return _identities(entry for entry in entries if entry.is_file(follow_symlinks=False))

    @cached_property
    def _owner_only(self) -> set[_Identity]:
        """What the workspace's owner-only names lead to, which may have other names too."""
        found = set()
        for entry in _walk(self._folders):
            parts = self._within_workspace(Path(entry))
            # A folder counts only by what it makes of any file in it: `.env` may be a Python environment.
            with suppress(OSError):
                if is_owner_only((*parts, "") if entry.is_dir() else parts):
                    found |= _identities([entry])
        return found


def opened_path(descriptor: int) -> Path:
    """Where an open file really lies, whatever name it was opened by."""
    if sys.platform == "darwin":
        return Path(os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")))
    return Path(f"/proc/self/fd/{descriptor}").readlink()


def status_of(path: Path) -> os.stat_result | None:
    """Of a link itself, and None for a path that leads nowhere."""
    with suppress(OSError):
        return path.lstat()
    return None


def _hidden_in(folder: Path, rules: Rules) -> set[Path]:
    try:
        return hidden_paths(rules.settings, folder, os.environ, rules.profiles) if rules.settings else set()
    except TooManyHidden:
        raise FileRefused(Refusal.HIDE_TOO_BROAD, folder.name, f"> {MAX_HIDDEN}") from None


def _walk(tops: Iterable[Path], but_not: Collection[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Up to `MAX_WALKED` entries under these folders, breadth first. No link is followed."""
    folders, room = deque(map(str, tops)), MAX_WALKED
    while folders and room:
        entries = []
        with suppress(OSError), os.scandir(folders.popleft()) as listing:
            entries = list(islice(listing, room))
        room -= len(entries)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and entry.path not in but_not:
                folders.append(entry.path)
            yield entry


def _identities(paths: Iterable[os.PathLike[str]]) -> set[_Identity]:
    """Of those that exist, after following links."""
    found = set()
    for path in paths:
        with suppress(OSError):
            status = Path(path).stat()
            found.add((status.st_dev, status.st_ino))
    return found


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _literal(path: Path) -> Path:
    return Path(glob.escape(str(path)))
