"""Taking a snapshot of a working folder.

git finds what has changed, by an index of claw's own, so the user's repository is never written. claw then
stores each file's content itself, and git only records its id. If git was led to another file meanwhile, that
id names nothing, and the snapshot fails.
"""

import os
import re
import stat
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import trio

from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused
from claw.system.sandbox.disk import read_text, real
from claw.texts import Say
from claw.workspace import files
from claw.workspace.git import Declined, GitFailed, TooMuchOutput, nul_joined
from claw.workspace.ignoring import (
    IGNORED_IN_INDEX,
    stamp_of_users_index,
    tracked_though_ignored,
    write_ignore_list,
)
from claw.workspace.layout import TICK, Layout
from claw.workspace.objects import Extras, Objects, Snapshot, blob_id
from claw.workspace.screen import Screen, status_of

# Past one of these, a folder is too large for checkpoints.
MAX_FILES = 100_000
MAX_NEW_BYTES = 2**30  # that one snapshot adds
MAX_LISTING_SECONDS = 15
MAX_SECONDS = 90

MAX_NESTING = 8  # repositories inside each other
TRIES = 4  # at a file that keeps changing

_NOT_IN_INDEX = re.compile(r"(?:^|\0)(\?\?|!!) ([^\0]+)")
# Unlike `status`, it also names a file of which only the permissions have changed.
_DIFF_FILES = ("diff-files", "--name-only", "-z", "--ignore-submodules=all")
_STATUS = (
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--untracked-files=all",
    "--ignored=matching",
    "--ignore-submodules=all",
)


class TooLarge(Declined):
    """The folder cannot be saved quickly."""

    def __init__(self) -> None:
        super().__init__(Say.FOLDER_TOO_LARGE)


@dataclass
class _Listing:
    """What git says of the folder."""

    changed: set[str] = field(default_factory=set)  # new, different or gone, as far as their times tell
    ignored: set[str] = field(default_factory=set)
    repositories: set[str] = field(default_factory=set)  # that git has not looked into
    is_empty: bool = True


@dataclass
class _Batch:
    """What became of some changed names."""

    stored: dict[str, tuple[int, ...]] = field(default_factory=dict)  # each with its stamp
    gone: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


class Snapshots:
    """Takes the snapshots of one folder. Only one task at a time may use it."""

    def __init__(self, objects: Objects, paths: Paths, screen: Callable[[], Screen]) -> None:
        """It blocks. `screen` tells which files are hidden, and so must not be copied."""
        self.objects = objects
        self.latest: Snapshot | None = None
        self._git = objects.git
        self._folder = folder = objects.git.folder
        self._screen = screen
        own = (real(each) for each in (paths.checkpoints, paths.worktrees, paths.attachments))
        self._own = tuple(f"{each.relative_to(folder)}/" for each in own if folder in each.parents)
        self._extras = Extras((), {})
        with suppress(OSError):
            self._extras = objects.extras(read_text(objects.home / "extras"))
        self._permissions = dict(self._extras.permissions)
        # An earlier claw took its `_just_changed` along. If those may still change unnoticed, start afresh.
        if (index := status_of(objects.home / "index")) and index.st_mtime_ns > time.time_ns() - TICK:
            (objects.home / "index").unlink()
            self._permissions = {}
        self._layout = Layout(folder)
        self._listing = _Listing()  # the last one
        self._has_listed = False
        self._unsaved: dict[str, tuple[int, ...]] = {}  # the stamps of files that are too large, or hidden
        # git compares times to the second, so it would miss a quick second change to one of these.
        self._just_changed: dict[str, tuple[int, ...]] = {}
        self._tracked: set[str] = set()  # the user's repository has these, although they are ignored
        self._users_index: tuple[int, ...] = ()  # its stamp when they were read
        self._has_new_rules = True  # a `.gitignore` may have changed

    async def take(self, *, also: Collection[str] = (), tidy: bool = False) -> Snapshot:
        """Save the folder, and `also` these files even if they are ignored. Raises `Declined` or `OSError`.

        A file that comes to be ignored is still saved, until a snapshot is told to `tidy`.
        """
        latest, self.latest = self.latest, None  # so that after a failure nothing is taken for granted
        is_untidy, users_index = tidy and self._has_new_rules, stamp_of_users_index(self._folder)
        with trio.move_on_after(MAX_SECONDS):
            if latest is None:
                await write_ignore_list(self._git, self.objects.home / "info/exclude", self._own)
            if (users_index != self._users_index or is_untidy) and await self._add_tracked():
                latest = None
            self._users_index = users_index
            if is_untidy and await self._forget_ignored():
                latest = None
            if also and await self._add(set(also)):
                latest = None
            self.latest = await self._take(latest)
            return self.latest
        raise TooLarge

    async def _take(self, latest: Snapshot | None) -> Snapshot:
        """`latest` is None unless the index is just as that snapshot left it."""
        old_listing, names = self._listing, await self._find_changes(latest)
        is_same, has_gone = latest is not None, False
        for tries_left in reversed(range(TRIES)):
            if not names:
                break
            batch = await trio.to_thread.run_sync(self._store, names, bool(tries_left))
            is_same &= not await self._record(batch)
            has_gone |= bool(batch.gone)
            names = await trio.to_thread.run_sync(self._moved_on, batch)
        if has_gone or self._listing is not old_listing:
            await trio.to_thread.run_sync(self._layout.forget_if_touched)
        if latest and is_same:
            tree = latest.tree
        elif not (tree := (await self._git.attempt("write-tree")).output.decode().strip()):
            await trio.Path(self.objects.home, "index").unlink(missing_ok=True)  # the next one starts afresh
            self._tracked, self._users_index = set(), ()
            raise GitFailed("write-tree", "")
        extras = Extras(self._listing.ignored.union(self._unsaved), self._permissions)
        if latest and extras == self._extras:
            return Snapshot(tree, latest.extras)
        return Snapshot(tree, await trio.to_thread.run_sync(self._save_extras, extras))

    # Finding what has changed.

    async def _find_changes(self, latest: Snapshot | None) -> set[str]:
        """While the names in the folder stay the same, git only has to compare the files that it has."""

        def look() -> tuple[bool, set[str]]:
            # Before the first listing, nothing says which folders are ignored.
            has_new_names = not self._has_listed or self._layout.has_changed(self._listing.ignored)
            return has_new_names, self._changed_again()

        has_new_names, names = await trio.to_thread.run_sync(look)
        if has_new_names or latest is None:
            self._listing, self._has_listed = await self._list_with_nested(), True
            return names | self._listing.changed.difference(self._unsaved)
        if self._listing.is_empty:
            return names
        with trio.move_on_after(MAX_LISTING_SECONDS):
            return names.union(await self._git.names(*_DIFF_FILES))
        raise TooLarge

    async def _list_with_nested(self) -> _Listing:
        """git looks into another repository only if the index already has a file in it."""
        listing = await self._list()
        for _ in range(MAX_NESTING):
            if not listing.repositories:
                break
            rows = (f"100644 {blob_id(b'')}\t{each}{files.DRAFT}" for each in listing.repositories)
            await self._git("update-index", "--add", "--replace", "-z", "--index-info", feed=nul_joined(rows))
            listing = await self._list()  # which finds those files gone
        listing.ignored |= listing.repositories
        return listing

    async def _list(self) -> _Listing:
        results: dict[str, bytes | Declined] = {}

        async def run(*arguments: str) -> None:
            try:
                results[arguments[0]] = await self._git(*arguments)
            except Declined as why:
                results[arguments[0]] = TooLarge() if isinstance(why, TooMuchOutput) else why

        with trio.move_on_after(MAX_LISTING_SECONDS):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(run, *_STATUS)
                nursery.start_soon(run, *_DIFF_FILES)
        status, changed = results.get("status", TooLarge()), results.get("diff-files", TooLarge())
        for result in (status, changed):
            if isinstance(result, Declined):
                raise result
        assert isinstance(status, bytes) and isinstance(changed, bytes)
        return await trio.to_thread.run_sync(_read_listing, status, changed)

    def _changed_again(self) -> set[str]:
        """The files whose change git would not notice."""
        stamps, recent = self._just_changed | self._unsaved, time.time_ns() - TICK
        self._just_changed = {name: old for name, old in self._just_changed.items() if old[-1] > recent}
        return {name for name, old in stamps.items() if self._stamp(name) != old}

    def _stamp(self, name: str) -> tuple[int, ...]:
        with suppress(OSError):
            return files.stamp(files.status_in(self._folder, name))
        return ()

    # Saving it.

    def _store(self, names: set[str], may_store: bool) -> _Batch:
        batch, found = _Batch(), {}
        try:
            screen = self._screen()
        except FileRefused:
            raise TooLarge from None
        for name in sorted(names):
            trio.from_thread.check_cancelled()
            self._permissions.pop(name, None)
            self._unsaved.pop(name, None)
            try:
                status = files.status_in(self._folder, name)
            except OSError:
                batch.skipped.append(name)
                continue
            if status is None or stat.S_ISDIR(status.st_mode):
                batch.gone.append(name)
            elif may_store and self._may_save(name, status, screen):
                found[name] = status
            else:
                batch.skipped.append(name)
        if sum(status.st_size for status in found.values()) > MAX_NEW_BYTES:
            raise TooLarge
        for name, status in found.items():
            trio.from_thread.check_cancelled()
            self._store_file(name, status, batch)
        # One that would not hold still is tried again next time.
        self._unsaved |= {name: self._stamp(name) if may_store else (0,) for name in batch.skipped}
        return batch

    def _may_save(self, name: str, status: os.stat_result, screen: Screen) -> bool:
        is_ordinary = files.is_file_or_link(status) and status.st_size <= MAX_FILE_BYTES
        return (
            is_ordinary and not name.startswith(self._own) and not screen.judge(self._folder / name, status)
        )

    def _store_file(self, name: str, status: os.stat_result, batch: _Batch) -> None:
        try:
            mode, data = files.read(self._folder, name, MAX_FILE_BYTES)
        except OSError:
            batch.skipped.append(name)
            return
        self.objects.put(data)
        batch.stored[name] = files.stamp(status)
        if stat.S_ISREG(mode) and stat.S_IMODE(mode) != self.objects.usual_permissions(mode):
            self._permissions[name] = stat.S_IMODE(mode)

    async def _add(self, names: set[str]) -> bool:
        """Save these ahead of the listing, which then no longer takes them for ignored."""
        batch = await trio.to_thread.run_sync(self._store, names, True)
        has_changed = await self._record(batch)
        self._just_changed |= batch.stored
        return has_changed

    async def _record(self, batch: _Batch) -> bool:
        """Bring the index up to date. False if it needed nothing."""
        names = (*batch.stored, *batch.gone)
        self._has_new_rules |= any(name.rpartition("/")[2] == ".gitignore" for name in names)
        if dropped := [*batch.gone, *batch.skipped]:
            await self._drop(dropped)
        if batch.stored:
            add = ("update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
            status, _, errors = await self._git.attempt(*add, feed=nul_joined(batch.stored))
            if status and not await trio.to_thread.run_sync(self._moved_on, batch):
                raise GitFailed(add[0], errors)
            if status:  # a file changed under it, and so it recorded none
                batch.stored = dict.fromkeys(batch.stored, (0,))
        return bool(dropped or batch.stored)

    def _moved_on(self, batch: _Batch) -> set[str]:
        """The files that have changed since they were stored."""
        recent = time.time_ns() - TICK
        self._just_changed |= {name: old for name, old in batch.stored.items() if old[-1] > recent}
        return {name for name, old in batch.stored.items() if self._stamp(name) != old}

    def _save_extras(self, extras: Extras) -> str:
        blob = self.objects.put_extras(extras)
        (self.objects.home / "extras").write_text(blob)
        self._extras = Extras(extras.skipped, dict(extras.permissions))
        return blob

    async def _drop(self, names: Iterable[str]) -> None:
        await self._git("update-index", "--force-remove", "-z", "--stdin", feed=nul_joined(names))

    # What is ignored.

    async def _add_tracked(self) -> bool:
        """False if none is new."""
        names = await tracked_though_ignored(self._git)
        new, self._tracked = names - self._tracked, names
        return bool(new) and await self._add(new)

    async def _forget_ignored(self) -> bool:
        if names := set(await self._git.names(*IGNORED_IN_INDEX)) - self._tracked:
            await self._drop(names)
        self._permissions = {name: self._permissions[name] for name in self._permissions.keys() - names}
        self._has_new_rules = False
        return bool(names)


def _read_listing(status: bytes, changed: bytes) -> _Listing:
    if status.count(b"\0") - status.count(b"\0!! ") > MAX_FILES:
        raise TooLarge
    listing = _Listing(set(os.fsdecode(changed).split("\0")[:-1]), is_empty=not status)
    for sign, name in _NOT_IN_INDEX.findall(os.fsdecode(status)):
        if sign == "!!":
            listing.ignored.add(name)
        else:
            (listing.repositories if name.endswith("/") else listing.changed).add(name)
    return listing
