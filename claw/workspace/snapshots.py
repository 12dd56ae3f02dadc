"""Taking a snapshot of a working folder.

git finds what has changed, by an index of claw's own, so the user's repository is never opened. claw then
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
from pathlib import Path

import trio

from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused
from claw.system.sandbox.disk import read_text, real
from claw.texts import Say
from claw.workspace import files
from claw.workspace.git import Declined, GitFailed, TooMuchOutput, nul_joined, with_users_config
from claw.workspace.location import git_folders, top_of_repository
from claw.workspace.objects import Extras, Objects, Snapshot, blob_id
from claw.workspace.screen import Screen, status_of

# Past one of these, a folder is too large for checkpoints.
MAX_FILES = 100_000
MAX_NEW_BYTES = 2**30  # that one snapshot adds
MAX_LISTING_SECONDS = 15
MAX_SECONDS = 90

SMALL_FOLDER = 300  # entries; up to here, looking at each costs less than starting git
TICK = 2 * 10**9  # nanoseconds; some disks cannot tell two changes apart that are closer than this
MAX_NESTING = 8  # repositories inside each other
TRIES = 4  # at a file that keeps changing

# Left out even where no `.gitignore` says so, since tools fill them with thousands of files.
GENERATED = ("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox")

_NOT_IN_INDEX = re.compile(r"(?:^|\0)(\?\?|!!) ([^\0]+)")
_IGNORED_IN_INDEX = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")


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
    count: int = 0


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
        self._is_small = True
        self._small_stamps: dict[str, tuple[int, ...]] | None = None
        # git compares times to the second, so it would miss a quick second change to one of these.
        self._just_changed: dict[str, tuple[int, ...]] = {}
        self._tracked: set[str] = set()  # the user's repository has these, although they are ignored
        self._users_index: tuple[int, ...] = ()  # its stamp when they were read
        self._has_new_rules = True  # a `.gitignore` may have changed

    async def take(self, *, also: Collection[str] = (), tidy: bool = False) -> Snapshot:
        """Save the folder, and `also` these files even if they are ignored. Raises `Declined` or `OSError`.

        A file that comes to be ignored is still saved, until a snapshot is told to `tidy`.
        """
        stamps = await trio.to_thread.run_sync(self._stamp_if_small) if self._is_small else None
        is_untidy = tidy and self._has_new_rules
        users_index = self._stamp_users_index()
        is_same = stamps is not None and stamps == self._small_stamps and users_index == self._users_index
        if self.latest and is_same and not (also or is_untidy):
            return self.latest
        latest, self.latest = self.latest, None  # so that after a failure nothing is taken for granted
        with trio.move_on_after(MAX_SECONDS):
            if latest is None:
                await self._write_ignore_list()
            if (users_index != self._users_index or is_untidy) and await self._add_tracked():
                latest = None
            self._users_index = users_index
            if is_untidy and await self._forget_ignored():
                latest = None
            self.latest, self._small_stamps = await self._take(latest, also), stamps
            return self.latest
        raise TooLarge

    async def _take(self, latest: Snapshot | None, also: Collection[str]) -> Snapshot:
        listing = await self._list_with_nested()
        self._is_small = listing.count <= SMALL_FOLDER
        names, skipped, tree = listing.changed.union(also), listing.ignored.difference(also), ""
        if self._just_changed:
            names |= await trio.to_thread.run_sync(self._changed_again)
        is_same = latest is not None
        for tries_left in reversed(range(TRIES)):
            if not names:
                break
            batch = await trio.to_thread.run_sync(self._store, names, bool(tries_left))
            skipped.update(batch.skipped)
            is_same &= not await self._record(batch)
            names = await trio.to_thread.run_sync(self._moved_on, batch)
        if latest and is_same:
            tree = latest.tree
        elif not (tree := (await self._git.attempt("write-tree")).output.decode().strip()):
            await trio.Path(self.objects.home, "index").unlink(missing_ok=True)  # the next one starts afresh
            raise GitFailed("write-tree", "")
        extras = Extras(skipped, self._permissions)
        if latest and extras == self._extras:
            return Snapshot(tree, latest.extras)
        return Snapshot(tree, await trio.to_thread.run_sync(self._save_extras, extras))

    # Finding what has changed.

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
                results[arguments[0]] = await self._git(*arguments, "--ignore-submodules=all")
            except Declined as why:
                results[arguments[0]] = TooLarge() if isinstance(why, TooMuchOutput) else why

        with trio.move_on_after(MAX_LISTING_SECONDS):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(run, *_STATUS)
                # Unlike `status`, it also names a file of which only the permissions have changed.
                nursery.start_soon(run, "diff-files", "--name-only", "-z")
        status, changed = results.get("status", TooLarge()), results.get("diff-files", TooLarge())
        for result in (status, changed):
            if isinstance(result, Declined):
                raise result
        assert isinstance(status, bytes) and isinstance(changed, bytes)
        return await trio.to_thread.run_sync(_read_listing, status, changed)

    def _changed_again(self) -> set[str]:
        stamps = self._just_changed
        recent = time.time_ns() - TICK
        self._just_changed = {name: old for name, old in stamps.items() if old[-1] > recent}
        return {name for name, old in stamps.items() if self._stamp(name) != old}

    def _stamp_if_small(self) -> dict[str, tuple[int, ...]] | None:
        """Of every name in the folder. None if there are too many, or if one has only just changed."""
        stamps: dict[str, tuple[int, ...]] = {}
        folders, recent = [""], time.time_ns() - TICK
        with suppress(OSError):
            for above in folders:
                with os.scandir(self._folder / above) as entries:
                    for entry in entries:
                        if not entry.is_dir(follow_symlinks=False):
                            stamps[above + entry.name] = files.stamp(entry.stat(follow_symlinks=False))
                        elif entry.name != ".git":
                            stamps[name := f"{above}{entry.name}/"] = (0,)
                            folders += [name] * (name not in self._extras.skipped)
                        if len(stamps) > SMALL_FOLDER:
                            return None
            return None if any(each[-1] > recent for each in stamps.values()) else stamps
        return None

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

    def _stamp_users_index(self) -> tuple[int, ...]:
        top = top_of_repository(self._folder)
        return files.stamp(status_of(git_folders(top)[0] / "index")) if top else ()

    async def _add_tracked(self) -> bool:
        """git ignores no file that a repository has, and nor may a snapshot. False if none is new."""
        listed = b""
        if top := top_of_repository(self._folder):
            users = self._git.with_variables(GIT_DIR=git_folders(top)[0], GIT_WORK_TREE=top)
            users = users.with_settings({"core.fsmonitor": "false"})  # the one program that it would run
            with trio.move_on_after(MAX_LISTING_SECONDS):
                _, listed, _ = await users.attempt(*_IGNORED_IN_INDEX, *(f"-x{name}/" for name in GENERATED))
        names = {name for name in os.fsdecode(listed).split("\0") if not {"", ".", ".."} & {*name.split("/")}}
        new, self._tracked = names - self._tracked, names
        return bool(new) and await self._record(await trio.to_thread.run_sync(self._store, new, True))

    async def _forget_ignored(self) -> bool:
        if names := set(await self._git.names(*_IGNORED_IN_INDEX)) - self._tracked:
            await self._drop(names)
        self._permissions = {name: self._permissions[name] for name in self._permissions.keys() - names}
        self._has_new_rules = False
        return bool(names)

    async def _write_ignore_list(self) -> None:
        users = with_users_config(self._git)
        named = await users.line("config", "--path", "core.excludesFile")
        await trio.to_thread.run_sync(self._combine_ignore_lists, named)

    def _combine_ignore_lists(self, users_list: str) -> None:
        """The folder's own `.gitignore` files outrank all of these."""
        rows = [f"{name}/" for name in GENERATED]
        rows += read_text(Path(users_list)).splitlines() if users_list.startswith("/") else ()
        if top := top_of_repository(self._folder):
            outer = [each for each in reversed(self._folder.parents) if each.is_relative_to(top)]
            lists = [
                (top, git_folders(top)[1] / "info/exclude"),
                *((each, each / ".gitignore") for each in outer),
            ]
            for base, file in lists:
                if real(file) == file:
                    rows += _as_seen_from(self._folder, base, read_text(file).splitlines())
        rows += [files.DRAFT, *("/" + re.sub(r"([\\*?\[])", r"\\\1", name) for name in self._own)]
        (self.objects.home / "info/exclude").write_bytes(os.fsencode("\n".join(rows)))


def _read_listing(status: bytes, changed: bytes) -> _Listing:
    if status.count(b"\0") - status.count(b"\0!! ") > MAX_FILES:
        raise TooLarge
    listing = _Listing(set(os.fsdecode(changed).split("\0")[:-1]), count=status.count(b"\0"))
    for sign, name in _NOT_IN_INDEX.findall(os.fsdecode(status)):
        if sign == "!!":
            listing.ignored.add(name)
        else:
            (listing.repositories if name.endswith("/") else listing.changed).add(name)
    return listing


def _as_seen_from(folder: Path, base: Path, patterns: list[str]) -> list[str]:
    """The patterns of an ignore list in `base`, as they apply in a folder at or under it."""
    if base == folder:
        return patterns
    way, kept = f"{folder.relative_to(base)}/", []
    for pattern in patterns:
        sign, bare = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        if bare.lstrip("/").startswith(way):
            kept.append(f"{sign}/{bare.lstrip('/').removeprefix(way)}")
        # A repository of dotfiles ignores `*`, which says nothing about a project inside it.
        elif ("/" not in bare.rstrip("/") or bare.startswith("**/")) and bare.strip("*/ "):
            kept.append(pattern)
    return kept
