"""The folder of a race's entrant: a copy of the chat's folder as it is now, uncommitted changes included.

In a repository it is a worktree on no branch, so the agent can read the history. Elsewhere it is a folder.
"""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec.structs import replace

from claw.config.file import make_private_folder
from claw.config.paths import DELETING
from claw.config.settings import Project, Settings
from claw.core.turns import Workspace
from claw.system.sandbox.disk import real
from claw.system.sandbox.git import git_folders
from claw.system.sandbox.policy import cache_folder
from claw.workspace import files, worktrees
from claw.workspace.actor import Workspaces
from claw.workspace.git import Declined
from claw.workspace.location import Misleading, prefix_of, top_of_repository
from claw.workspace.objects import Objects, Snapshot
from claw.workspace.repository import open_repository
from claw.workspace.sandboxed import ChatFolder


def subfolder_of(folder: Path) -> str:
    """Where a copy of this real folder lies in a worktree."""
    return prefix_of(folder, top_of_repository(folder) or folder)


def moved_into(project: Project, folder: Path) -> Project:
    """The project as an entrant has it. An extra folder that would open the user's own files is left out."""
    own = {real(project.own_folder), real(project.workspace.folder)}
    own |= {git for each in own for git in git_folders(each)}

    def is_apart(extra: Path) -> bool:
        return not any(extra.is_relative_to(each) or each.is_relative_to(extra) for each in own)

    extra_folders = tuple(each for each in project.workspace.extra_folders if is_apart(real(each)))
    workspace = replace(project.workspace, folder=folder, extra_folders=extra_folders)
    return replace(project, workspace=workspace, branch="", left_folder=project.own_folder)


class ExtraFiles(NamedTuple):
    """The files that a copy was to get besides the saved ones."""

    copied: list[str]
    missing: list[str]


async def make_folder(
    source: ChatFolder, saved: tuple[Objects, Snapshot], top: Path, copy: ChatFolder, patterns: Sequence[str]
) -> ExtraFiles:
    """Give `copy`, which lies in `top`, the saved files and the others that match. Raises `Declined`."""
    await trio.to_thread.run_sync(make_private_folder, top.parent)
    uncommitted = await _add_worktree(source, real(top))
    if uncommitted is not None:
        # What a filter or a hook fails to make, the saved files have anyway.
        with suppress(Declined):
            async with open_repository(copy) as worktree:
                await worktrees.after_checkout(worktree)
    await trio.Path(copy.folder).mkdir(parents=True, exist_ok=True)
    await source.workspaces.ask(copy.folder, lambda folder: folder.mirror(*saved))
    missing = await trio.to_thread.run_sync(_copy_unsaved, source, saved, real(top), uncommitted or ())
    copied, left_out = await trio.to_thread.run_sync(worktrees.copy_into, source, copy.folder, patterns)
    return ExtraFiles(copied, [*missing, *left_out])


async def _add_worktree(source: ChatFolder, top: Path) -> list[str] | None:
    """Return the repository's uncommitted files.

    None, with nothing done, if no commit has any of the folder's files or claw may not use its repository.
    """
    if not await trio.to_thread.run_sync(top_of_repository, source.folder):
        return None
    with suppress(Misleading):
        async with open_repository(source) as repository:
            head = await repository.head()
            if head and await repository.git("ls-tree", head, "--", repository.prefix or "."):
                await worktrees.add_detached(repository, top, head)
                return list(await repository.status())
    return None


def _copy_unsaved(
    source: ChatFolder, saved: tuple[Objects, Snapshot], top: Path, uncommitted: Sequence[str]
) -> list[str]:
    """Bring over the changes that no snapshot has: in large files, and beside the project's folder.

    Return those that could not be copied, apart from hidden ones. It blocks.
    """
    (objects, snapshot), screen, missing = saved, source.screen(), []
    own_top, prefix = top_of_repository(source.folder) or source.folder, subfolder_of(source.folder)
    extras = objects.extras(snapshot.extras)
    names = [
        each for each in uncommitted if not each.startswith(prefix) or extras.has_skipped(each[len(prefix) :])
    ]
    for name in names[: worktrees.MAX_COPIED]:
        trio.from_thread.check_cancelled()
        try:
            status = files.status_in(own_top, name)
            if status is None and files.status_in(top, name):
                files.remove(top, name)
            elif status and not screen.judge(own_top / name, status):
                files.write(top, name, files.read(own_top, name, worktrees.MAX_COPIED_BYTES))
        except OSError:
            missing.append(name)
    return missing + names[worktrees.MAX_COPIED :]


async def remove_folder(settings: Settings, workspaces: Workspaces, found: Path) -> None:
    """Delete it with its checkpoints and its package cache. What will not go is left for the next try.

    git refuses to remove a worktree that an agent has damaged, but forgets any that is missing. So the folder
    is renamed first, and goes last: a crash in between leaves something to find.
    """
    top = found.with_name(found.name.removesuffix(DELETING))
    renamed = top.with_name(top.name + DELETING)
    for folder in await workspaces.forget_within(top):
        await trio.to_thread.run_sync(_delete, cache_folder(folder, os.environ), abandon_on_cancel=True)
    with suppress(OSError):
        await trio.Path(top).rename(renamed)
    folders = (project.own_folder for project in settings.all_projects)
    if own := next((each for each in folders if settings.paths.worktrees_of(each) == top.parent), None):
        with suppress(Declined):
            async with open_repository(ChatFolder(settings, Workspace(own), (), workspaces)) as project:
                await worktrees.forget_missing(project, real(top))
    await trio.to_thread.run_sync(
        _delete, found if os.path.lexists(found) else renamed, abandon_on_cancel=True
    )


def _delete(folder: Path) -> None:
    """Some tools, such as Go's, leave folders that even their owner cannot write to. It blocks."""

    def open_up(each: Path) -> None:
        with suppress(OSError):
            if not (each.is_symlink() or os.access(each, os.R_OK | os.W_OK | os.X_OK)):
                each.chmod(stat.S_IRWXU)

    open_up(folder)
    for above, folders, _ in os.walk(folder):
        for name in folders:
            open_up(Path(above, name))
    shutil.rmtree(folder, ignore_errors=True)
