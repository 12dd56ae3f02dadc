"""A workspace's changes as a patch: from its checkpoints, or from a repository that the agent controls.

Git can be told to run a program in more ways than flags can switch off. So the repository is only asked
where things lie. The comparing happens in a scratch repository that borrows its objects and a copy of its
index, and has none of its settings or hooks.

Git runs outside the sandbox, so it must also be led to no hidden file. Each path is judged first. A link that
is swapped in later changes its folder, so the result is kept only if no folder has changed meanwhile.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import trio
from msgspec import Struct

from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, Changes, DiffScope, FileRefused, Refusal
from claw.core.turns import Workspace
from claw.system.sandbox.disk import real
from claw.texts import Say
from claw.workspace.files import is_plain_name
from claw.workspace.git import (
    Declined,
    Git,
    TooMuchOutput,
    agents_folders,
    bare_git,
    nul_joined,
    trusted_path,
)
from claw.workspace.location import (
    Location,
    Misleading,
    locate,
    prefix_of,
    require_own_objects,
    scratch_folder,
    top_of_repository,
)
from claw.workspace.objects import Objects, Snapshot, names_in
from claw.workspace.owner_only import holds_private_key
from claw.workspace.patches import only_files, split_patch
from claw.workspace.screen import OWN_FILES_ONLY, Rules, Screen, opened_path, status_of

MAX_SECONDS = 30
MAX_INDEX_BYTES = 128 * 2**20  # about a million files
MAX_IGNORE_BYTES = 2**20
TRIES = 3  # while files are being added or removed
_NAME = "git diff"
# The only settings carried over. None of them names a program.
_HARMLESS = r"^core\.(excludesfile|filemode|autocrlf|eol|symlinks|ignorecase|precomposeunicode)$"
_OURS = {"core.quotepath": "false", "core.bigfilethreshold": str(MAX_FILE_BYTES)}


_Stamps = dict[Path, tuple[int, int] | None]  # by folder, its inode and when it last changed


class _Withheld(Struct, frozen=True):
    """A path that the patch leaves out: a file, or the hidden folder that it is in."""

    place: str
    why: Refusal


async def diff(
    workspace: Workspace, paths: Paths, rules: Rules = OWN_FILES_ONLY, scope: DiffScope | None = None
) -> Changes:
    """A patch against the last commit, without the files that are withheld. Raises `FileRefused`.

    With a `scope`, `git apply` takes it: it has binary files, and names from the repository's top.
    """
    folder = real(workspace.folder)
    untrusted = [folder, *(agents_folders(rules.settings) if rules.settings else ())]
    with _as_refusal():
        path = await trio.to_thread.run_sync(trusted_path, untrusted)
        for _ in range(TRIES):
            repository = await locate(folder, path)
            screen = await trio.to_thread.run_sync(Screen, paths, workspace, rules)
            async with scratch_folder(paths.attachments) as scratch:
                if changes := await _compare_if_still(repository, folder, scratch, screen, scope):
                    return changes
        raise _failed("files are being added or removed; try again in a moment")


async def diff_of_turn(
    objects: Objects,
    before: Snapshot,
    after: Snapshot,
    screen: Screen,
    only: str,
    among: Collection[str] | None = None,
) -> Changes:
    """As `diff` with a scope, between two checkpoints.

    `only` is a file or a folder, or nothing for all. With `among`, files of other names are left out.
    """
    folder = objects.git.folder
    with _as_refusal():
        names = names_in(await objects.changes(before, after))
        names = [name for name in names if _is_within(name, only) and (among is None or name in among)]
        withheld = await trio.to_thread.run_sync(_withheld_among, names, folder, screen)
        top = await trio.to_thread.run_sync(top_of_repository, folder)
        prefix = prefix_of(folder, top or folder)
        options = _for_applying(prefix, screen)
        compare = ("diff-tree", "-r", "--patch", *options, before.tree, after.tree, "--", only or ".")
        patch = await objects.git(*compare, limit=MAX_FILE_BYTES)
        shown = {prefix + name for name in names if name not in withheld}
        patch = await trio.to_thread.run_sync(only_files, patch, shown)
        return await _screened(patch, {each.why for each in withheld.values()}, screen, prefix)


@contextmanager
def _as_refusal() -> Iterator[None]:
    with trio.move_on_after(MAX_SECONDS):
        try:
            yield
            return
        except OSError as error:
            raise _failed(error.strerror or "") from None
        except Misleading as why:
            raise _failed(why.reason) from None
        except TooMuchOutput:
            raise FileRefused(Refusal.TOO_LARGE, _NAME) from None
        except Declined as why:
            if why.phrase == Say.NOT_A_REPOSITORY:
                raise FileRefused(Refusal.NO_REPOSITORY, _NAME) from None
            raise _failed(f"{why.values['command']} failed" if why.values else "git could not run") from None
    raise _failed(f"git took more than {MAX_SECONDS} s")


async def _compare_if_still(
    repository: Location, folder: Path, scratch: Path, screen: Screen, scope: DiffScope | None
) -> Changes | None:
    """None if a folder that git reads has changed meanwhile."""
    stamps = await trio.to_thread.run_sync(_check_repository, repository, folder, screen)
    base = (scope and scope.base) or await repository.commit_of("HEAD") or repository.empty("tree")
    git = await _borrow(repository, folder, scratch, screen)
    known, new = await _list_files(git, base)
    # claw's attachments may lie in the project, and `scratch` with them.
    new = [name for name in new if not f"{folder}/{name}".startswith(f"{screen.attachments}/")]
    stamps = await trio.to_thread.run_sync(_stamp_parents, [*known, *new], folder) | stamps
    withheld = await trio.to_thread.run_sync(_withheld_among, [*known, *new], folder, screen)
    # Entered as empty, a new file is read from the work tree, and no object is written.
    prefix, empty = prefix_of(folder, repository.top), repository.empty("blob")
    entries = (f"100644 {empty}\t{prefix}{name}" for name in new if name not in withheld)
    await git("update-index", "-z", "--add", "--index-info", feed=nul_joined(entries))
    compare = ("diff-index", "--relative", "--ignore-submodules=all", base)
    wanted = scope.only if scope else ""
    withheld = {name: each for name, each in withheld.items() if _is_within(name, wanted)}
    left_out = {withheld[name].why for name in new if name in withheld}
    skipped = {withheld[name] for name in known if name in withheld}
    for why in {each.why for each in skipped} - left_out:
        only = (f":(literal){each.place}" for each in skipped if each.why is why)
        if await git(*compare, "--numstat", "--", *only):
            left_out.add(why)
    others = (f":(literal){wanted or '.'}", *(f":(exclude,literal){each.place}" for each in skipped))
    options = _for_applying(prefix, screen) if scope else ("--find-renames",)
    patch = await git(*compare, "--patch", *options, "--", *others, limit=MAX_FILE_BYTES)
    changes = await _screened(patch, left_out, screen, prefix if scope else "")
    return changes if await trio.to_thread.run_sync(_stamp, stamps) == stamps else None


def _is_within(name: str, only: str) -> bool:
    return not only or f"{name}/".startswith(f"{only}/")


def _for_applying(prefix: str, screen: Screen) -> tuple[str, ...]:
    """A binary file's content cannot be searched for keys, so only the owner gets it."""
    # git would leave the prefix out of the lines that tell of a rename.
    names = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}") if prefix else ("--find-renames",)
    return (*names, "--binary") if screen.for_owner else names


async def _screened(patch: bytes, left_out: set[Refusal], screen: Screen, prefix: str) -> Changes:
    if not screen.for_owner and (kept := await trio.to_thread.run_sync(_without_keys, patch)) != patch:
        patch, left_out = kept, left_out | {Refusal.OWNER_ONLY_FILE}
    return Changes(patch, frozenset(left_out), prefix)


def _check_repository(repository: Location, folder: Path, screen: Screen) -> _Stamps:
    """Make sure that its objects are its own, and return the stamps of the folders that this rests on."""
    objects = repository.common / "objects"
    own_folders = (repository.private, repository.common, objects)
    leading_there = {place for each in own_folders for place in each.parents if place.is_relative_to(folder)}
    stamps = _stamp({*leading_there, *own_folders})
    if any(real(each) != each for each in own_folders):
        raise Misleading("the repository borrows objects from another")
    if any(screen.hides(each, status_of(each)) for each in own_folders):
        raise FileRefused(Refusal.HIDDEN_FILE, ".git")
    stamps |= _stamp(objects.iterdir())
    require_own_objects(repository)
    return stamps


def _stamp_parents(names: list[str], folder: Path) -> _Stamps:
    nearest = {Path(name) for name in {name.rpartition("/")[0] for name in names}}
    return _stamp({folder / place for each in nearest for place in (each, *each.parents)})


def _stamp(folders: Iterable[Path]) -> _Stamps:
    return {
        each: (status.st_ino, status.st_ctime_ns) if (status := status_of(each)) else None for each in folders
    }


async def _list_files(git: Git, base: str) -> tuple[set[str], list[str]]:
    """The names in the index or in `base`, and the new ones."""
    # A forged index can spell a path so that it leads outside, or so that no exclusion matches it.
    if not all(map(is_plain_name, await git.names("ls-files", "-z", "--full-name"))):
        raise _failed("the index points outside the workspace")
    known = set(await git.names("ls-files", "-z"))
    known.update(await git.names("ls-tree", "-z", "-r", "--name-only", base))
    others = await git.names("ls-files", "-z", "--others", "--exclude-standard")
    return known, [name for name in others if not name.endswith("/")]  # those are repositories of their own


def _withheld_among(names: list[str], folder: Path, screen: Screen) -> dict[str, _Withheld]:
    found = {}
    for name in names:
        if why := screen.judge(file := folder / name, status_of(file)):
            # A hidden folder is named as a whole, since its files may be too many for a command line.
            above = [folder / each for each in reversed(Path(name).parents)]
            place = next((each for each in above if screen.hides(each, status_of(each))), file)
            why = Refusal.HIDDEN_FILE if why is Refusal.OWN_FILE else why
            found[name] = _Withheld(str(place.relative_to(folder)), why)
    return found


def _without_keys(patch: bytes) -> bytes:
    return b"".join(part for part in split_patch(patch) if not holds_private_key(part))


async def _borrow(repository: Location, folder: Path, scratch: Path, screen: Screen) -> Git:
    """Make the scratch repository, and return a git that compares the workspace with it."""
    git = bare_git(folder, repository.git.variables["PATH"]).with_variables(GIT_DIR=scratch)
    await git("init", "--bare", "--template=", f"--object-format={repository.hash_name}")
    settings = await trio.to_thread.run_sync(_fill_scratch, repository, scratch, screen)
    return git.with_variables(GIT_WORK_TREE=repository.top).with_settings(settings | _OURS)


def _fill_scratch(repository: Location, scratch: Path, screen: Screen) -> dict[str, str]:
    """Return the settings to run it with."""
    (scratch / "objects/info/alternates").write_bytes(bytes(repository.common / "objects"))
    (scratch / "info").mkdir(exist_ok=True)
    _copy_index(repository.private, scratch)
    _copy_ignore_list(repository.common / "info/exclude", scratch / "info/exclude", screen)
    settings = {each.key: each.value for each in repository.settings if re.match(_HARMLESS, each.key)}
    if not (named := settings.get("core.excludesfile")):
        return settings
    source = repository.top / (Path(named).expanduser() if named.startswith("~/") else named)
    _copy_ignore_list(source, scratch / "info/ignore", screen)
    return settings | {"core.excludesfile": str(scratch / "info/ignore")}


def _copy_ignore_list(source: Path, copy: Path, screen: Screen) -> None:
    """Unless it is a withheld file, whose lines would show in which new files go missing."""
    target = real(source)
    with suppress(OSError):
        if target.is_file() and screen.judge(target, target.stat()) not in (
            Refusal.OWN_FILE,
            Refusal.HIDDEN_FILE,
        ):
            with open(target, "rb", opener=_open_no_link) as file:
                if not screen.hides(opened_path(file.fileno()), os.fstat(file.fileno())):
                    copy.write_bytes(file.read(MAX_IGNORE_BYTES) or b"")


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)


def _copy_index(private: Path, scratch: Path) -> None:
    room = MAX_INDEX_BYTES
    for part in (private / "index", *private.glob("sharedindex.*")):
        with suppress(FileNotFoundError), open(part, "rb", opener=_open_no_link) as source:
            status = os.fstat(source.fileno())
            if (room := room - status.st_size) < 0:
                raise _failed("the repository's index is too large")
            (scratch / part.name).write_bytes(source.read(status.st_size))
            # Git trusts what the index says of a file only if the index is the newer of the two.
            os.utime(scratch / part.name, ns=(status.st_atime_ns, status.st_mtime_ns))


def _failed(reason: str) -> FileRefused:
    return FileRefused(Refusal.GIT_FAILED, _NAME, reason)
