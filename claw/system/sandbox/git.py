"""Where Git keeps a project's history, hooks and config. Everything here reads the disk.

A turn may have written any file in the project or in /tmp. So a path that such a file names is protected
without question, and is never made writable.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from claw.system.sandbox.agent_homes import expand
from claw.system.sandbox.disk import read_text, real

MAX_SUBMODULES = 32  # whose hooks and config are looked for; each can add mounts
MAX_LOOKED_AT = 200  # hooks in one folder, config files of one repository, and folders under `modules`

# `commondir` tells Git to take its hooks and config from another folder. The last two hold more of both.
_IN_GIT_DIR = ("hooks", "config", "config.worktree", "commondir", "modules", "worktrees")
_USERS_CONFIGS = ("~/.gitconfig", "$XDG_CONFIG_HOME/git/config")
_SETTING = re.compile(
    r'^[ \t]*(?:\[[^]\n]*\][ \t]*)?(hookspath|path|worktree)[ \t]*=((?:"[^"\n]*"|[^"#;\n])*)', re.I | re.M
)
# Git LFS is the one filter that nearly every machine has, and it is no file of a project's.
_OWN_PROGRAM = re.compile(
    r"\b(fsmonitor|external|command|textconv|clean|process)[ \t]*=[ \t]*+(?!git-lfs |true\b|false\b)", re.I
)


def checkouts_around(folder: Path) -> list[Path]:
    """The top folder of each checkout that holds this one, the innermost first.

    The empty `.git` that Codex makes for as long as a command runs does not count.
    """
    places = (folder, *folder.parents)
    return [each for each in places if os.access(each / ".git/config", os.F_OK) or _pointed_to(each)]


def is_in_linked_worktree(folder: Path) -> bool:
    pointed = filter(None, map(_pointed_to, (folder, *folder.parents)))
    return any(_common_dir(git) != git for git in pointed)


def git_folders(folder: Path) -> list[Path]:
    """Each `.git` in and above the folder, and what those of linked worktrees and submodules point to."""
    paths = [git for git in [folder / ".git"] if os.access(git, os.F_OK)]
    for top in checkouts_around(folder):
        paths.append(top / ".git")
        if (pointed := _pointed_to(top)) and _is_git_dir(pointed):
            paths.append(_common_dir(pointed))
    return paths


def hooks_and_config(folder: Path, environ: Mapping[str, str]) -> list[Path]:
    """The paths through which Git could be made to run a command in this folder, existing or not."""
    users = [expand(path, environ) for path in _USERS_CONFIGS]
    if folder.name == ".git":
        return _of_repository(folder, folder.parent, users, environ)
    top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    if top == folder:
        return _of_checkout(top, users, environ)
    # A repository around the project may keep its hooks in it.
    paths = _of_checkout(top, users, environ) if top else users
    return [path for path in paths if path.is_relative_to(folder) and path != folder]


def _of_checkout(top: Path, users: list[Path], environ: Mapping[str, str]) -> list[Path]:
    git = top / ".git"
    if pointed := _pointed_to(top):
        return [git, pointed / "gitdir", *_of_repository(pointed, top, users, environ)]
    if not os.path.isdir(git):  # noqa: PTH112 - it never raises
        return [git]
    paths = _of_repository(git, top, users, environ)
    for module in _submodules(git):
        worktree = _worktree_of(module) or module
        paths += _of_repository(module, worktree, users, environ)
        paths += [pointer for pointer in [worktree / ".git"] if os.access(pointer, os.F_OK)]
    return paths


def is_redirection(path: Path) -> bool:
    """Whether it is a `commondir` outside a linked worktree's folder. Git never makes such a one."""
    return path.name == "commondir" and path.parent.parent.name != "worktrees"


def make_guarded_folders(git: Path) -> None:
    """If it is a `.git`, make the folders that Git would make later. They are then mounted, not renamed."""
    if git.name == ".git" and _is_git_dir(git):
        for name in ("hooks", "modules", "worktrees"):
            with suppress(OSError):
                (git / name).mkdir()


def may_run_project_files(folder: Path, environ: Mapping[str, str]) -> bool:
    """Whether `git status` or `git diff` there could run a program that an edit of the project chooses."""
    project, git = real(folder), real(folder / ".git")
    named = [real(path) for path in hooks_and_config(project, environ)]
    if any(path.is_relative_to(project) and not path.is_relative_to(git) for path in named):
        return True
    return any(_OWN_PROGRAM.search(read_text(path)) for path in named)


def _of_repository(git: Path, worktree: Path, users: list[Path], environ: Mapping[str, str]) -> list[Path]:
    common = _common_dir(git)
    configs, hooks = [common / "config", git / "config.worktree", *users], [common / "hooks"]
    for config in islice(configs, MAX_LOOKED_AT):  # the list grows by what each includes
        for key, value in _settings_in(config):
            named = expand(value, environ) if value.startswith("~/") else Path(value)
            if key == "hookspath":
                hooks.append(Path(os.path.normpath(worktree / named)))
            elif key == "path" and (included := Path(os.path.normpath(config.parent / named))) not in configs:
                configs.append(included)
    # Husky's hooks only call the scripts in the folder above them.
    hooks = [path.parent if path.parts[-2:] == (".husky", "_") else path for path in hooks[:MAX_LOOKED_AT]]
    named_paths = [*configs[:MAX_LOOKED_AT], *hooks, *(link for each in hooks for link in _links_in(each))]
    own = [each / name for each in (git, common) for name in _IN_GIT_DIR]
    return [*own, *(path for path in named_paths if path != worktree)]


def _settings_in(config: Path) -> list[tuple[str, str]]:
    """The values that name paths, by lower-case key."""
    found = islice(_SETTING.finditer(read_text(config)), MAX_LOOKED_AT)
    return [(each[1].lower(), value) for each in found if (value := each[2].strip().replace('"', ""))]


def _links_in(hooks: Path) -> list[Path]:
    """Many projects link a hook to a script of their own."""
    with suppress(OSError), os.scandir(hooks) as entries:
        return [Path(each) for each in islice(entries, MAX_LOOKED_AT) if each.is_symlink()]
    return []


def _submodules(git: Path) -> Iterator[Path]:
    """The repositories under `modules`. A submodule's name may have slashes, and it may have its own."""
    folders, found = [git / "modules"], 0
    for folder in islice(folders, MAX_LOOKED_AT):
        if not _is_git_dir(folder):
            with suppress(OSError), os.scandir(folder) as entries:
                folders += sorted(Path(each) for each in entries if each.is_dir(follow_symlinks=False))
        elif (found := found + 1) <= MAX_SUBMODULES:
            folders.append(folder / "modules")
            yield folder


def _pointed_to(folder: Path) -> Path | None:
    """Where the folder's `.git` points, if that is a file."""
    text = read_text(folder / ".git")
    return real(folder / text.removeprefix("gitdir:").strip()) if text.startswith("gitdir:") else None


def _worktree_of(git: Path) -> Path | None:
    return next((real(git / value) for key, value in _settings_in(git / "config") if key == "worktree"), None)


def _common_dir(git: Path) -> Path:
    return git.parent.parent if git.parent.name == "worktrees" and _is_git_dir(git.parent.parent) else git


def _is_git_dir(folder: Path) -> bool:
    return read_text(folder / "HEAD").strip() != ""
