"""A project's worktrees: a folder for each branch that a chat has gone to, so chats can work apart."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import trio

from claw.config.file import make_private_folder
from claw.config.paths import RACE_FOLDER
from claw.system.sandbox.disk import real
from claw.system.sandbox.policy import cache_folder
from claw.texts import Say
from claw.workspace import files, hooks
from claw.workspace.git import Declined, Git
from claw.workspace.ignoring import GENERATED
from claw.workspace.location import fingerprint, git_folders
from claw.workspace.repository import Repository, open_repository
from claw.workspace.sandboxed import ChatFolder

MAX_WORKTREES = 20  # of one project
MAX_NAME = 100  # characters of a branch's name
MAX_COPIED = 10_000  # files
MAX_COPIED_BYTES = 256 * 2**20  # of one

_READY = "claw-ready"  # in a worktree's own Git folder, once it has been set up


class Worktree(NamedTuple):
    """One checkout of the repository."""

    top: Path
    branch: str  # empty if it is on none
    is_claws: bool  # `/branch` made it

    def is_for(self, branch: str) -> bool:
        """An agent with full access may have taken it off its branch. Then its folder's name tells."""
        return self.branch == branch if self.branch else self.top.name == _folder_name(branch)


class Unsaved(NamedTuple):
    """What removing a worktree would lose."""

    names: list[str]
    state: str


async def list_worktrees(project: Repository) -> list[Worktree]:
    """`project` is the repository of the project's own folder, as it is for every function here."""
    home, found = _home(project), []
    for block in os.fsdecode(await project.location.git("worktree", "list", "--porcelain")).split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in block.splitlines())
        if top := facts.get("worktree"):
            branch = facts.get("branch", "").removeprefix("refs/heads/")
            is_claws = real(top).parent == home and not RACE_FOLDER.fullmatch(Path(top).name)
            found.append(Worktree(real(top), branch, is_claws))
    return found


async def list_branches(project: Repository, under: str = "refs/heads") -> list[str]:
    """The one with the newest commit is first."""
    asked = ("for-each-ref", "--sort=-committerdate", "--format=%(refname:lstrip=2)", under)
    return os.fsdecode(await project.git(*asked)).splitlines()


async def add_worktree(project: Repository, branch: str) -> tuple[Path, bool]:
    """Return the top of the branch's worktree, and whether the branch is new. Raises `Declined`.

    What a crash has left half made is finished. Then `is_ready` tells whether it has to be set up.
    """
    git = _without_hooks(project)
    is_valid = (await git.attempt("check-ref-format", f"refs/heads/{branch}")).status == 0
    if not is_valid or len(branch) > MAX_NAME or branch.startswith("-") or branch in ("HEAD", "@"):
        raise Declined(Say.BAD_BRANCH_NAME, name=branch)
    existing = await list_worktrees(project)
    there = next((each for each in existing if each.branch == branch), None)
    if there and not there.is_claws:
        raise Declined(Say.BRANCH_IN_USE, name=branch, folder=str(there.top))
    if there and not os.path.lexists(there.top):  # someone has deleted it
        await git("worktree", "remove", "--force", str(there.top))
        existing, there = [each for each in existing if each != there], None
    top, is_new = there.top if there else _free_folder(project, branch), False
    if there is None:
        if sum(each.is_claws for each in existing) >= MAX_WORKTREES:
            raise Declined(Say.TOO_MANY_WORKTREES, limit=MAX_WORKTREES)
        start, is_new = await _start_of(project, branch)
        await trio.to_thread.run_sync(make_private_folder, top.parent)
        with trio.CancelScope(shield=True):
            await git("worktree", "add", "--quiet", "--no-checkout", *start[:-1], str(top), start[-1])
    await _check_out(project, top)
    return top, is_new


async def add_detached(project: Repository, top: Path, commit: str) -> None:
    """Make a worktree that is on no branch. Raises `Declined`."""
    with trio.CancelScope(shield=True):
        await _without_hooks(project)(
            "worktree", "add", "--quiet", "--no-checkout", "--detach", str(top), commit
        )
    await _check_out(project, top)


async def _check_out(project: Repository, top: Path) -> None:
    if not os.path.lexists(git_folders(top)[0] / "index"):
        async with open_repository(project.place.moved_to(top)) as worktree:
            await worktree.git("read-tree", "-u", "--reset", "HEAD")
    await trio.Path(top, project.prefix).mkdir(parents=True, exist_ok=True)  # if nothing in it is committed


def is_ready(top: Path) -> bool:
    return (git_folders(top)[0] / _READY).exists()


def mark_ready(top: Path) -> None:
    (git_folders(top)[0] / _READY).touch()


async def after_checkout(worktree: Repository) -> None:
    """Run the filters and the hook that follow a checkout. Raises `Declined`, but the worktree stands."""
    await hooks.smudge(worktree, await worktree.git.names("ls-files", "-z"))
    head = await worktree.head()
    await hooks.run_hook(worktree, "post-checkout", ["0" * len(head), head, "1"])


def copy_into(project: ChatFolder, folder: Path, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
    """Copy the files that the worktree's folder lacks. Return those, and the ones left out. It blocks.

    A hidden file is left out: no command there could read it, and a copy might not be hidden.
    """
    source, screen = project.folder, project.screen()
    copied, left_out = list[str](), list[str]()
    for name in islice(_matches(source, patterns), MAX_COPIED + 1):
        trio.from_thread.check_cancelled()
        try:
            if len(copied) == MAX_COPIED or screen.judge(source / name, files.status_in(source, name)):
                left_out.append(name)
            elif files.status_in(folder, name) is None:
                files.write(folder, name, files.read(source, name, MAX_COPIED_BYTES))
                copied.append(name)
        except OSError:
            left_out.append(name)
    return copied, left_out


async def unsaved_in(project: Repository, top: Path) -> Unsaved:
    """Uncommitted files, and ignored ones that are neither generated nor in the project's folder."""
    if not os.path.lexists(top):
        return Unsaved([], "")
    async with open_repository(project.place.moved_to(top), to_write=False) as worktree:
        names = set(await hooks.filtered_status(worktree))
        others = await worktree.git.names("ls-files", "-z", "--others", "--directory", "--no-empty-directory")
        rows = await worktree.git.names("ls-files", "-z", "--stage", "-v")
        names |= set() if await worktree.location.branch() else {"HEAD"}  # its commits may be on no branch

    def look() -> Unsaved:
        listed = {f"{above}/" for name in names for above in files.parents_of(name)}
        lost = (each for each in others if each not in listed and not _is_dispensable(project.top, top, each))
        # `git status` says nothing of a submodule here, or of a file that it has been told to overlook.
        overlooked = (row.partition("\t")[2] for row in rows if row[0] != "H")
        submodules = (row.partition("\t")[2] for row in rows if row[2:].startswith("160000"))
        present = [each for each in overlooked if os.path.lexists(top / each)]
        present += (each for each in submodules if os.path.lexists(top / each / ".git"))
        found = sorted({*names, *lost, *present})
        return Unsaved(found, fingerprint(top, [name.rstrip("/") for name in found]))

    return await trio.to_thread.run_sync(look)


async def remove_worktree(project: Repository, top: Path) -> None:
    """Delete it with all that is in it, and its package cache. Its branch stays."""
    cache = cache_folder(top / project.prefix, os.environ)
    with trio.CancelScope(shield=True):
        await project.location.git("worktree", "remove", "--force", str(top))
        await trio.to_thread.run_sync(partial(shutil.rmtree, cache, ignore_errors=True))


async def forget_missing(project: Repository, top: Path) -> None:
    """Have git forget a worktree whose folder is gone, even if it is locked."""
    with trio.CancelScope(shield=True):
        await project.location.git("worktree", "remove", "--force", "--force", str(top))


def _without_hooks(project: Repository) -> Git:
    """git with the real Git folder, whose path a worktree records. It is given no file to filter."""
    named = {
        each.key.rpartition(".")[0] for each in project.location.settings if each.key.startswith("hook.")
    }
    off = {f"GIT_CONFIG_KEY_{number}": f"{hook}.event" for number, hook in enumerate(named)}
    off |= {name.replace("KEY", "VALUE"): "" for name in off}
    return project.location.git.with_variables(GIT_CONFIG_COUNT=str(len(named)), **off)


def _home(project: Repository) -> Path:
    return real(project.place.settings.paths.worktrees_of(project.place.workspace.folder))


def _folder_name(branch: str) -> str:
    """The branch's own, as far as any file system allows."""
    return re.sub(r"\W+", "-", branch).strip("-")[:40] or "branch"


def _free_folder(project: Repository, branch: str) -> Path:
    name = _folder_name(branch)
    places = (_home(project) / (name + f"-{number}" * (number > 1)) for number in count(1))
    return next(each for each in places if not os.path.lexists(each))


async def _start_of(project: Repository, branch: str) -> tuple[list[str], bool]:
    """The arguments that say which branch to check out or make, and whether it is a new one."""
    location = project.location
    if await location.commit_of(f"refs/heads/{branch}"):
        return [branch], False
    remotes = await project.git("for-each-ref", "--format=%(refname)", "refs/remotes")
    for ref in sorted(os.fsdecode(remotes).splitlines(), key=lambda ref: "/origin/" not in ref):
        if ref.split("/", 3)[3:] == [branch]:
            return ["--track", "-b", branch, ref], False
    if not (head := await project.head()):
        raise Declined(Say.BRANCH_NEEDS_COMMIT)
    return ["-b", branch, head], True


def _matches(folder: Path, patterns: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        # Unlike `Path.glob`, it can start from a folder whose own name has brackets in it.
        for name in glob.iglob(pattern, root_dir=folder, recursive=True, include_hidden=True):  # noqa: PTH207
            if ".git" in name.split("/"):
                continue
            if (folder / name).is_symlink() or not (folder / name).is_dir():
                yield name
                continue
            for above, _, others in os.walk(folder / name):
                yield from (str(Path(above, each).relative_to(folder)) for each in others)


def _is_dispensable(project: Path, worktree: Path, name: str) -> bool:
    if set(GENERATED).intersection(name.split("/")):
        return True
    if name.endswith("/"):
        inside = islice(_matches(worktree, [glob.escape(name)]), MAX_COPIED)
        return all(_is_dispensable(project, worktree, each) for each in inside)
    with suppress(OSError):
        return files.read(worktree, name, MAX_COPIED_BYTES) == files.read(project, name, MAX_COPIED_BYTES)
    return False
