"""The workspace's uncommitted changes, from a repository that the agent controls.

Git can be told to run a program in more ways than flags can switch off. So the repository is only asked
where things lie. The comparing happens in a scratch repository that borrows its objects and a copy of its
index, and has none of its settings or hooks.

Git runs outside the sandbox, so it must also be led to no hidden file. Each path is judged first. A link that
is swapped in later changes its folder, so the result is kept only if no folder has changed meanwhile.
"""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE

import trio
from msgspec import Struct

from claw.config.file import make_private_folder
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, Changes, FileRefused, Refusal
from claw.core.turns import Workspace
from claw.workspace.owner_only import holds_private_key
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


class _Git(Struct, frozen=True):
    """Runs git in one folder, with few of claw's variables and no network."""

    folder: Path
    variables: dict[str, str]
    options: tuple[str, ...] = ()

    async def __call__(self, *arguments: str, feed: Path = Path(os.devnull), may_miss: bool = False) -> bytes:
        """With `may_miss`, status 1 means that there is no such thing."""
        if not (program := shutil.which("git")):
            raise _failed("git is not installed")
        env = {name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ}
        env |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", **self.variables}
        argv = [str(Path(program).absolute()), "--no-pager", *self.options, *arguments]
        with feed.open("rb") as stdin:
            process = await trio.lowlevel.open_process(
                argv, stdin=stdin, stdout=PIPE, stderr=DEVNULL, cwd=self.folder, env=env
            )
        output = await _collect(process)
        if process.returncode not in (0, int(may_miss)):
            raise _failed(f"git {arguments[0]} ended with status {process.returncode}")
        return output

    async def line(self, *arguments: str) -> str:
        return os.fsdecode(await self(*arguments, may_miss=True)).removesuffix("\n")

    async def names(self, *arguments: str) -> list[str]:
        return os.fsdecode(await self(*arguments)).split("\0")[:-1]


class _Repository(Struct, frozen=True):
    """Where the parts of the workspace's repository lie, and its harmless settings."""

    top: Path
    private: Path  # holds the index
    common: Path  # holds the objects; the same folder, except for a linked work tree
    hash_name: str
    head: str  # empty before the first commit
    settings: dict[str, str]


class _Withheld(Struct, frozen=True):
    """A path that the patch leaves out: a file, or the hidden folder that it is in."""

    place: str
    why: Refusal


async def diff(workspace: Workspace, paths: Paths, rules: Rules = OWN_FILES_ONLY) -> Changes:
    """A patch against the last commit, without the files that are withheld. Raises `FileRefused`."""
    folder = Path(os.path.realpath(workspace.folder))
    try:
        with trio.move_on_after(MAX_SECONDS):
            for _ in range(TRIES):
                repository = await _locate(folder)
                screen = await trio.to_thread.run_sync(Screen, paths, workspace, rules)
                async with _scratch_folder(paths) as scratch:
                    if changes := await _compare_if_still(repository, folder, scratch, screen):
                        return changes
            raise _failed("files are being added or removed; try again in a moment")
    except OSError as error:
        raise _failed(error.strerror or "") from None
    raise _failed(f"git took more than {MAX_SECONDS} s")


@asynccontextmanager
async def _scratch_folder(paths: Paths) -> AsyncIterator[Path]:
    """Not in the system's temporary folder: the agent may write there, and so could plant settings."""
    folder = paths.attachments / f"tmp{secrets.token_hex(8)}"
    try:
        await trio.to_thread.run_sync(make_private_folder, folder)
        yield folder
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(partial(shutil.rmtree, folder, ignore_errors=True))


async def _locate(folder: Path) -> _Repository:
    top = await trio.to_thread.run_sync(_top_of_repository, folder)
    if top is None:
        raise FileRefused(Refusal.NO_REPOSITORY, _NAME)
    git = _Git(top, {"GIT_DIR": str(top / ".git"), "GIT_WORK_TREE": str(top)})
    private = _real(top, await git.line("rev-parse", "--git-dir"))
    common = _real(top, await git.line("rev-parse", "--git-common-dir"))
    if not common.is_relative_to(top) and not await _points_back(git, private, top):
        raise _failed("the repository points outside the workspace")
    # Anyone can write a `commondir` file. Git itself puts one only in a folder under `worktrees`.
    if common != private and private.parent != common / "worktrees":
        raise _failed("its commondir file points to another repository")
    found = await git("config", "-z", "--get-regexp", _HARMLESS, may_miss=True)
    pairs = (entry.partition("\n") for entry in os.fsdecode(found).split("\0")[:-1])
    return _Repository(
        top,
        private,
        common,
        await git.line("rev-parse", "--show-object-format"),
        await git.line("rev-parse", "--quiet", "--verify", "HEAD"),
        {key: value if has_value else "true" for key, has_value, value in pairs},
    )


def _top_of_repository(folder: Path) -> Path | None:
    places = (folder, *folder.parents)
    return next((top for top in places if (top / ".git").is_file() or (top / ".git/HEAD").exists()), None)


async def _points_back(git: _Git, private: Path, top: Path) -> bool:
    """A linked work tree or a submodule is vouched for by a folder that lies outside it."""
    if private.is_relative_to(top):
        return False
    if await (pointer := trio.Path(private, "gitdir")).is_file():
        return _real(private, os.fsdecode(await pointer.read_bytes()).rstrip("\n")).parent == top
    return _real(private, await git.line("config", "core.worktree")) == top


async def _compare_if_still(
    repository: _Repository, folder: Path, scratch: Path, screen: Screen
) -> Changes | None:
    """None if a folder that git reads has changed meanwhile."""
    stamps = await trio.to_thread.run_sync(_check_repository, repository, folder, screen)
    git = await _borrow(repository, folder, scratch, screen)
    known, new = await _list_files(git, repository)
    # claw's attachments may lie in the project, and `scratch` with them.
    new = [name for name in new if not f"{folder}/{name}".startswith(f"{screen.attachments}/")]
    stamps = await trio.to_thread.run_sync(_stamp_parents, [*known, *new], folder) | stamps
    withheld = await trio.to_thread.run_sync(_withheld_among, [*known, *new], folder, screen)
    await _add_to_index(git, repository, scratch, [name for name in new if name not in withheld])
    compare = (
        "diff-index",
        "--relative",
        "--ignore-submodules=all",
        repository.head or _empty("tree", repository),
    )
    left_out = {withheld[name].why for name in new if name in withheld}
    skipped = {withheld[name] for name in known if name in withheld}
    for why in {each.why for each in skipped} - left_out:
        only = (f":(literal){each.place}" for each in skipped if each.why is why)
        if await git(*compare, "--numstat", "--", *only):
            left_out.add(why)
    others = (".", *(f":(exclude,literal){each.place}" for each in skipped))
    patch = await git(*compare, "--patch", "--find-renames", "--", *others)
    if not screen.for_owner and (kept := await trio.to_thread.run_sync(_without_keys, patch)) != patch:
        patch, left_out = kept, left_out | {Refusal.OWNER_ONLY_FILE}
    is_still = await trio.to_thread.run_sync(_stamp, stamps) == stamps
    return Changes(patch, frozenset(left_out)) if is_still else None


def _check_repository(repository: _Repository, folder: Path, screen: Screen) -> _Stamps:
    """Make sure that its objects are its own, and return the stamps of the folders that this rests on."""
    objects = repository.common / "objects"
    own_folders = (repository.private, repository.common, objects)
    leading_there = {place for each in own_folders for place in each.parents if place.is_relative_to(folder)}
    stamps = _stamp({*leading_there, *own_folders})
    # In the scratch repository's list of alternates, a line break would start the name of another folder.
    if "\n" in str(objects) or any(_real(each, "") != each for each in own_folders):
        raise _failed("the repository borrows objects from another")
    if any(screen.hides(each, status_of(each)) for each in own_folders):
        raise FileRefused(Refusal.HIDDEN_FILE, ".git")
    stamps |= _stamp(inside := list(objects.iterdir()))
    if os.path.lexists(objects / "info/alternates") or any(map(_is_or_holds_link, inside)):
        raise _failed("the repository borrows objects from another")
    return stamps


def _is_or_holds_link(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir():
        return path.is_symlink()
    with os.scandir(path) as entries:
        return any(entry.is_symlink() for entry in entries)


def _stamp_parents(names: list[str], folder: Path) -> _Stamps:
    nearest = {Path(name) for name in {name.rpartition("/")[0] for name in names}}
    return _stamp({folder / place for each in nearest for place in (each, *each.parents)})


def _stamp(folders: Iterable[Path]) -> _Stamps:
    return {
        each: (status.st_ino, status.st_ctime_ns) if (status := status_of(each)) else None for each in folders
    }


async def _list_files(git: _Git, repository: _Repository) -> tuple[set[str], list[str]]:
    """The names in the index or the last commit, and the new ones."""
    # A forged index can spell a path so that it leads outside, or so that no exclusion matches it.
    if any({"", ".", ".."} & {*name.split("/")} for name in await git.names("ls-files", "-z", "--full-name")):
        raise _failed("the index points outside the workspace")
    known = set(await git.names("ls-files", "-z"))
    if repository.head:
        known.update(await git.names("ls-tree", "-z", "-r", "--name-only", repository.head))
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
    """Each line of a file's content has a sign before it, so none can pass for the next file's heading."""
    return b"".join(part for part in re.split(rb"(?m)^(?=diff --git )", patch) if not holds_private_key(part))


async def _add_to_index(git: _Git, repository: _Repository, scratch: Path, new: list[str]) -> None:
    # Entered as empty, a new file is read from the work tree, and no object is written.
    entry = f"100644 {_empty('blob', repository)}\t{git.folder.relative_to(repository.top)}/".replace(
        "\t./", "\t"
    )
    entries = scratch / "entries"
    listing = "".join(f"{entry}{name}\0" for name in new)
    await trio.Path(entries).write_bytes(os.fsencode(listing))
    await git("update-index", "-z", "--add", "--index-info", feed=entries)


async def _borrow(repository: _Repository, folder: Path, scratch: Path, screen: Screen) -> _Git:
    """Make the scratch repository, and return a git that compares the workspace with it."""
    sealed = {"GIT_DIR": str(scratch), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    await _Git(scratch, sealed)("init", "--bare", "--template=", f"--object-format={repository.hash_name}")
    settings = await trio.to_thread.run_sync(_fill_scratch, repository, scratch, screen)
    options = (f for key, value in (settings | _OURS).items() for f in ("-c", f"{key}={value}"))
    return _Git(folder, {**sealed, "GIT_WORK_TREE": str(repository.top)}, tuple(options))


def _fill_scratch(repository: _Repository, scratch: Path, screen: Screen) -> dict[str, str]:
    """Return the settings to run it with."""
    (scratch / "objects/info/alternates").write_bytes(bytes(repository.common / "objects"))
    (scratch / "info").mkdir(exist_ok=True)
    _copy_index(repository.private, scratch)
    _copy_ignore_list(repository.common / "info/exclude", scratch / "info/exclude", screen)
    if not (named := repository.settings.get("core.excludesfile")):
        return repository.settings
    source = repository.top / (Path(named).expanduser() if named.startswith("~/") else named)
    _copy_ignore_list(source, scratch / "info/ignore", screen)
    return repository.settings | {"core.excludesfile": str(scratch / "info/ignore")}


def _copy_ignore_list(source: Path, copy: Path, screen: Screen) -> None:
    """Unless it is a withheld file, whose lines would show in which new files go missing."""
    real = _real(source, "")
    with suppress(OSError):
        if real.is_file() and screen.judge(real, real.stat()) not in (Refusal.OWN_FILE, Refusal.HIDDEN_FILE):
            with open(real, "rb", opener=_open_no_link) as file:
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


async def _collect(process: trio.Process) -> bytes:
    assert process.stdout
    output = bytearray()
    try:
        async with process.stdout:
            async for chunk in process.stdout:
                output += chunk
                if len(output) > MAX_FILE_BYTES:
                    raise FileRefused(Refusal.TOO_LARGE, _NAME)
        await process.wait()
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
    return bytes(output)


def _empty(kind: str, repository: _Repository) -> str:
    """The id of the empty blob or tree."""
    return hashlib.new(repository.hash_name, f"{kind} 0\0".encode()).hexdigest()


def _real(base: Path, path: str) -> Path:
    return Path(os.path.realpath(base / path))


def _failed(reason: str) -> FileRefused:
    return FileRefused(Refusal.GIT_FAILED, _NAME, reason)
