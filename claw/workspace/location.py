"""Finding a folder's repository, and making sure that it leads nowhere else.

An agent may have written any part of a repository, since it can make one where there was none. So only its
settings are read here, which runs nothing.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct

from claw.config.file import make_private_folder
from claw.system.sandbox.disk import read_text, real
from claw.texts import Say
from claw.workspace import files
from claw.workspace.git import Declined, Git, bare_git, with_users_config

SCRATCH = "scratch"  # in the folder of all checkpoints
MAX_READ, MAX_READ_BYTES = 100, 2**18  # the files that a fingerprint reads, and the size of one


class Misleading(Declined):
    """The repository would have git read or write somewhere else. `reason` is a short phrase in English."""

    def __init__(self, reason: str) -> None:
        super().__init__(Say.REPOSITORY_MISLEADS, output=reason)
        self.reason = reason


class Setting(NamedTuple):
    """One line of Git's config."""

    key: str
    value: str
    is_users: bool  # it comes from the user's or the system's file, and not from the repository's


class Location(Struct, frozen=True):
    """Where the parts of a repository lie, and its settings."""

    top: Path
    private: Path  # holds the index and HEAD
    common: Path  # holds the objects and the branches; the same folder, except for a linked worktree
    settings: tuple[Setting, ...]
    # It runs with the repository's own settings, so it may only be asked about names and commits.
    git: Git

    def get(self, key: str, default: str = "") -> str:
        return next((each.value for each in reversed(self.settings) if each.key == key), default)

    def is_set(self, key: str) -> bool:
        return self.get(key, "false").lower() not in ("false", "no", "off", "0", "")

    @property
    def hash_name(self) -> str:
        return "sha256" if self.get("extensions.objectformat") == "sha256" else "sha1"

    def empty(self, kind: str) -> str:
        """The id of the empty blob or tree."""
        return self.id_of(kind, b"")

    def id_of(self, kind: str, content: bytes) -> str:
        return hashlib.new(self.hash_name, f"{kind} {len(content)}\0".encode() + content).hexdigest()

    async def commit_of(self, name: str) -> str:
        """The commit that a name stands for, or nothing."""
        asked = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        status, output, _ = await self.git.attempt(*asked)
        return "" if status else output.decode().strip()

    async def branch(self) -> str:
        """The one that is checked out, or nothing."""
        return (await self.git.line("symbolic-ref", "--quiet", "HEAD")).removeprefix("refs/heads/")


def prefix_of(folder: Path, top: Path) -> str:
    """The way from a repository's top to a folder in it, with its last slash."""
    return "" if folder == top else f"{folder.relative_to(top)}/"


def top_of_repository(folder: Path) -> Path | None:
    for top in (folder, *folder.parents):
        if os.path.isfile(top / ".git") or os.path.exists(top / ".git/HEAD"):  # noqa: PTH110, PTH113 - no raise
            return top
    return None


def git_folders(top: Path) -> tuple[Path, Path]:
    """`Location.private` and `Location.common`, unchecked."""
    pointer = read_text(top / ".git").removeprefix("gitdir:").strip()
    private = real(top / (pointer or ".git"))
    return private, real(private / read_text(private / "commondir").strip())


def fingerprint(folder: Path, names: Iterable[str]) -> str:
    """A short word that changes with the folder, its branch, or any of these files in it. It blocks."""
    top = top_of_repository(folder)
    digest = hashlib.sha256(ascii((str(folder), top and read_text(git_folders(top)[0] / "HEAD"))).encode())
    for number, name in enumerate(sorted(names)):
        with suppress(OSError):
            status = files.status_in(folder, name)
            # By its content, a file that is undone and redone is the same again. Stamps are quicker to read.
            if status and number < MAX_READ and status.st_size <= MAX_READ_BYTES:
                mode, data = files.read(folder, name, MAX_READ_BYTES)
                digest.update(ascii((name, mode, len(data))).encode() + data)
            else:
                digest.update(ascii((name, files.stamp(status))).encode())
    return digest.hexdigest()[:10]


async def locate(folder: Path, path: str) -> Location:
    """The repository that a real folder is in. `path` is from `trusted_path`. Raises `Declined`."""
    if (top := await trio.to_thread.run_sync(top_of_repository, folder)) is None:
        raise Declined(Say.NOT_A_REPOSITORY)
    private, common = await trio.to_thread.run_sync(git_folders, top)
    # Anyone can write a `commondir` file. Git itself puts one only in a folder under `worktrees`.
    if common != private and private.parent != common / "worktrees":
        raise Misleading("its commondir file points to another repository")
    git = with_users_config(bare_git(top, path)).with_variables(GIT_DIR=private, GIT_WORK_TREE=top)
    git = git.with_settings({"core.hooksPath": os.devnull, "core.fsmonitor": "false"})
    fields = await git.names("config", "-z", "--list", "--show-scope")
    settings = tuple(
        Setting(key, value if has_value else "true", scope in ("system", "global"))
        for scope, entry in zip(fields[::2], fields[1::2], strict=True)
        for key, has_value, value in [entry.partition("\n")]
        if scope != "command"
    )
    location = Location(top, private, common, settings, git)
    if not common.is_relative_to(top) and not await trio.to_thread.run_sync(_points_back, location):
        raise Misleading("the repository points outside the workspace")
    return location


def _points_back(location: Location) -> bool:
    """A linked worktree or a submodule is vouched for by a folder that lies outside it."""
    top, private = location.top, location.private
    if private.is_relative_to(top):
        return False
    if pointer := read_text(private / "gitdir"):
        return real(private / pointer.rstrip("\n")).parent == top
    return real(private / location.get("core.worktree")) == top


def require_own_objects(location: Location) -> None:
    """Raises `Declined` if the repository could show another one's files. It blocks."""
    objects = location.common / "objects"
    # In a list of alternates, a line break would start the name of another folder.
    is_odd = "\n" in str(objects) or real(objects) != objects or os.path.lexists(objects / "info/alternates")
    if is_odd or any(map(_is_or_holds_link, objects.iterdir())):
        raise Misleading("the repository borrows objects from another")


def _is_or_holds_link(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir():
        return path.is_symlink()
    with os.scandir(path) as entries:
        return any(entry.is_symlink() for entry in entries)


@asynccontextmanager
async def scratch_folder(parent: Path) -> AsyncIterator[Path]:
    """Not in the system's temporary folder: the agent may write there, and so could plant settings."""
    folder = real(parent) / f"tmp{secrets.token_hex(8)}"
    try:
        await trio.to_thread.run_sync(make_private_folder, folder)
        yield folder
    finally:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(partial(shutil.rmtree, folder, ignore_errors=True))
