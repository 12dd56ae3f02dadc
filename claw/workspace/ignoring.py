"""Which files a snapshot leaves out, besides those that the folder's own `.gitignore` files name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import trio

from claw.system.sandbox.disk import read_text, real
from claw.workspace import files
from claw.workspace.files import is_plain_name
from claw.workspace.git import Git, with_users_config
from claw.workspace.location import git_folders, top_of_repository
from claw.workspace.screen import status_of

# Left out even where no `.gitignore` says so, since tools fill them with thousands of files.
GENERATED = ("node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox")
IGNORED_IN_INDEX = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
MAX_SECONDS = 15  # for the user's repository to answer


async def write_ignore_list(git: Git, file: Path, own_folders: Sequence[str]) -> None:
    """Combine the user's list, those of a repository around the folder, and claw's own folders in it."""
    users_list = await with_users_config(git).line("config", "--path", "core.excludesFile")

    def write() -> None:
        rows = [f"{name}/" for name in GENERATED]
        rows += read_text(Path(users_list)).splitlines() if users_list.startswith("/") else ()
        rows += _from_repository(git.folder)
        rows += [files.DRAFT, *("/" + re.sub(r"([\\*?\[])", r"\\\1", name) for name in own_folders)]
        file.write_bytes(os.fsencode("\n".join(rows)))

    await trio.to_thread.run_sync(write)


async def tracked_though_ignored(git: Git) -> set[str]:
    """git ignores no file that the user's repository has, and nor may a snapshot."""
    listed = b""
    if top := top_of_repository(git.folder):
        users = git.with_variables(GIT_DIR=git_folders(top)[0], GIT_WORK_TREE=top)
        users = users.with_settings({"core.fsmonitor": "false"})  # the one program that it would run
        with trio.move_on_after(MAX_SECONDS):
            _, listed, _ = await users.attempt(*IGNORED_IN_INDEX, *(f"-x{name}/" for name in GENERATED))
    return set(filter(is_plain_name, os.fsdecode(listed).split("\0")))


def stamp_of_users_index(folder: Path) -> tuple[int, ...]:
    top = top_of_repository(folder)
    return files.stamp(status_of(git_folders(top)[0] / "index")) if top else ()


def _from_repository(folder: Path) -> list[str]:
    if (top := top_of_repository(folder)) is None:
        return []
    lists = [(top, git_folders(top)[1] / "info/exclude")]
    lists += ((each, each / ".gitignore") for each in reversed(folder.parents) if each.is_relative_to(top))
    readable = ((base, read_text(file).splitlines()) for base, file in lists if real(file) == file)
    return [row for base, patterns in readable for row in _as_seen_from(folder, base, patterns)]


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
