"""A stand-in for a repository's Git folder, in which hooks and filters can write as they please.

It borrows the real one's objects and settings. In the sandbox it is mounted in the real one's place, since
tools such as lint-staged ignore `GIT_DIR`. Nothing in it is trusted once the project's code has run.
"""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import trio
from msgspec import Struct

from claw.workspace import files
from claw.workspace.git import MAX_OUTPUT, nul_joined
from claw.workspace.location import Location, scratch_folder
from claw.workspace.repository import Repository, config_text
from claw.workspace.sandboxed import run_sandboxed

_NOT_BORROWED = ("objects", "refs", "logs", "reftable", "worktrees", "lfs")


class StandIn(Struct, frozen=True):
    """One such folder."""

    repository: Repository
    folder: Path  # a script knows it as `$STAND_IN`
    borrowed: Mapping[str, Path]  # by its name in the stand-in, what it has of the real folder

    async def run(
        self, script: str, *arguments: str, variables: Mapping[str, str] | None = None, feed: bytes = b""
    ) -> str:
        """Run a script at the repository's top. Return what it printed if it failed, or else nothing."""
        place, location, mounts = self.repository.place, self.repository.location, []
        # claw uploads Git LFS's files itself, since the sandbox has no login for that.
        given = {**(variables or {}), "STAND_IN": str(self.folder), "GIT_LFS_SKIP_PUSH": "1", "NO_COLOR": "1"}
        if place.has_sandbox:
            mounts.append((self.folder, location.private))
            mounts += ((source, location.private / name) for name, source in self.borrowed.items())
        else:
            given["GIT_DIR"] = str(self.folder)
        argv = ["/bin/sh", "-c", script, "sh", *arguments]
        ran = await run_sandboxed(
            place, argv, location.top, given, writable=[self.folder], mounts=mounts, feed=feed
        )
        ending = "out of time" if ran.status is None else f"exit {ran.status}"
        return "" if ran.status == 0 else ran.output.strip() or ending

    async def read(self, name: str) -> bytes:
        return (await trio.to_thread.run_sync(files.read, self.folder, name, MAX_OUTPUT)).data


@asynccontextmanager
async def open_stand_in(repository: Repository, tree: str) -> AsyncIterator[StandIn]:
    """It has the real folder's branches, and this tree in its index."""
    refs = await repository.git(
        "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"
    )
    branch = await repository.location.branch()
    head = f"ref: refs/heads/{branch}" if branch else await repository.head()
    async with scratch_folder(repository.scratch) as folder:
        borrowed = await trio.to_thread.run_sync(_fill, repository, folder, head, refs)
        if tree:
            git = repository.git.with_variables(GIT_INDEX_FILE=folder / "index")
            await git("read-tree", tree)
            await git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
            # Hook runners take other changes out of the files for a while, and a stop would lose them. So
            # git is told to overlook those files.
            others = await git.names("diff-files", "-z", "--name-only", "--ignore-submodules=all")
            await git("update-index", "--skip-worktree", "-z", "--stdin", feed=nul_joined(others))
        yield StandIn(repository, folder, borrowed)


def hooks_folder(location: Location) -> Path:
    if not (named := location.get("core.hookspath")):
        return location.common / "hooks"
    folder = location.top / os.path.expanduser(named)  # noqa: PTH111 - it never raises
    # Husky's folder is not committed, so a worktree would otherwise be without hooks.
    return folder if os.path.lexists(folder) else location.common.parent / named


def _fill(repository: Repository, folder: Path, head: str, refs: bytes) -> dict[str, Path]:
    location = repository.location
    for name in ("refs", "objects/info"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
    (folder / "packed-refs").write_bytes(refs)
    (folder / "objects/info/alternates").write_text("../real-objects\n")
    settings = {
        "include.path": "real-config",
        "core.repositoryformatversion": "1",
        "extensions.objectformat": location.hash_name,
        "core.bare": "false",
        "core.worktree": str(location.top),
        "core.sparsecheckout": "false",  # or git would stop overlooking the files that are there
        "core.hookspath": str(hooks_folder(location)),
        "gc.auto": "0",
        "maintenance.auto": "false",
    }
    (folder / "config").write_bytes(config_text(settings.items()))
    borrowed = {f"real-{name}": location.common / name for name in ("objects", "config")}
    for entry in location.common.iterdir():  # such as the hooks, and git-crypt's keys
        if entry.name not in _NOT_BORROWED and (entry.is_dir() or entry.name == "shallow"):
            borrowed[entry.name] = entry
    for name, source in borrowed.items() if not repository.place.has_sandbox else ():
        (folder / name).symlink_to(source)
    return borrowed
