"""The workspace's uncommitted changes, from a repository that the agent controls.

Git can be told to run a program in more ways than flags can switch off. So the repository is only asked
where things lie. The comparing happens in a scratch repository that borrows its objects and a copy of its
index, and has none of its settings or hooks.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE

import trio
from msgspec import Struct

from claw.attachments.outgoing import OwnFiles
from claw.config.file import make_private_folder
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.turns import Workspace

MAX_SECONDS = 30
MAX_INDEX_BYTES = 128 * 2**20  # about a million files
_NAME = "git diff"
# The only settings carried over. None of them names a program.
_HARMLESS = r"^core\.(excludesfile|filemode|autocrlf|eol|symlinks|ignorecase|precomposeunicode)$"
_OURS = {"core.quotepath": "false", "core.bigfilethreshold": str(MAX_FILE_BYTES)}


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


async def diff(workspace: Workspace, paths: Paths) -> bytes:
    """A patch against the last commit, without claw's own files at `paths`. Raises `FileRefused`."""
    folder = Path(os.path.realpath(workspace.folder))
    try:
        with trio.move_on_after(MAX_SECONDS):
            repository = await _locate(folder)
            async with _scratch_folder(paths) as scratch:
                return await _compare(repository, folder, scratch, paths)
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
    if (common / "objects").is_symlink() or (common / "objects/info/alternates").exists():
        raise _failed("the repository borrows objects from another")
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


async def _compare(repository: _Repository, folder: Path, scratch: Path, paths: Paths) -> bytes:
    git = await _borrow(repository, folder, scratch)
    tracked = await git.names("ls-files", "-z")
    if any(name.startswith("/") or "/../" in f"/{name}/" for name in tracked):
        raise _failed("the index points outside the workspace")
    others = await git.names("ls-files", "-z", "--others", "--exclude-standard")
    new = [name for name in others if not name.endswith("/")]  # those are repositories of their own
    own = await trio.to_thread.run_sync(_own_among, tracked + new, folder, paths)
    # Entered as empty, a new file is read from the work tree, and no object is written.
    entry = f"100644 {_empty('blob', repository)}\t{folder.relative_to(repository.top)}/".replace(
        "\t./", "\t"
    )
    entries = scratch / "entries"
    listing = "".join(f"{entry}{name}\0" for name in new if name not in own)
    await trio.Path(entries).write_bytes(os.fsencode(listing))
    await git("update-index", "-z", "--add", "--index-info", feed=entries)
    return await git(
        *("diff-index", "--patch", "--find-renames", "--relative", "--ignore-submodules=all"),
        *(repository.head or _empty("tree", repository), "--", "."),
        *(f":(exclude,literal){name}" for name in own.intersection(tracked)),
    )


async def _borrow(repository: _Repository, folder: Path, scratch: Path) -> _Git:
    """Make the scratch repository, and return a git that compares the workspace with it."""
    sealed = {"GIT_DIR": str(scratch), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    await _Git(scratch, sealed)("init", "--bare", "--template=", f"--object-format={repository.hash_name}")
    await trio.to_thread.run_sync(_fill_scratch, repository, scratch)
    options = (f for key, value in (repository.settings | _OURS).items() for f in ("-c", f"{key}={value}"))
    return _Git(folder, {**sealed, "GIT_WORK_TREE": str(repository.top)}, tuple(options))


def _fill_scratch(repository: _Repository, scratch: Path) -> None:
    (scratch / "objects/info/alternates").write_bytes(bytes(repository.common / "objects"))
    (scratch / "info").mkdir(exist_ok=True)
    (scratch / "info/exclude").symlink_to(repository.common / "info/exclude")
    _copy_index(repository.private, scratch)


def _copy_index(private: Path, scratch: Path) -> None:
    room = MAX_INDEX_BYTES
    for part in (private / "index", *private.glob("sharedindex.*")):
        with (
            suppress(FileNotFoundError),
            open(
                part, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)
            ) as source,
        ):
            status = os.fstat(source.fileno())
            if (room := room - status.st_size) < 0:
                raise _failed("the repository's index is too large")
            (scratch / part.name).write_bytes(source.read(status.st_size))
            # Git trusts what the index says of a file only if the index is the newer of the two.
            os.utime(scratch / part.name, ns=(status.st_atime_ns, status.st_mtime_ns))


def _own_among(names: list[str], folder: Path, paths: Paths) -> set[str]:
    own, found = OwnFiles(paths), set()
    for name in names:
        with suppress(OSError):
            if own.include(file := folder / name, file.lstat()):
                found.add(name)
    return found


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
