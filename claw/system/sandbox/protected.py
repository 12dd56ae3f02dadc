"""What a turn may not change even inside its project: Git's hooks and config, and the agents' settings.

Each of these would run a command outside the sandbox, or change an agent's rules. Those that exist are
mounted read-only. For the rest there is `UnmountedPaths`. Everything here reads the disk.
"""

import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from claw.core.turns import MOVED_SUFFIX

AGENT_SETTINGS = (
    *(".codex", ".claude", ".mcp.json", ".opencode", "opencode.json", "opencode.jsonc"),
    *(".gemini", ".qwen", ".kimi-code"),
    *(".github/copilot", ".github/hooks", ".github/extensions", ".github/mcp.json", ".github/lsp.json"),
)
# `commondir` tells Git to take its hooks and config from another folder. The last two hold more of both.
_IN_GIT_DIR = ("hooks", "config", "config.worktree", "commondir", "modules", "worktrees")
_MAX_GIT_FILE = 2**20  # bytes


def protected_in(folder: Path) -> list[Path]:
    """The protected paths of a writable folder, whether or not they exist."""
    if folder.name == ".git":
        return _protected_in_git_dir(folder, folder.parent)
    paths, git = [folder / name for name in AGENT_SETTINGS], folder / ".git"
    if git.is_dir():
        return [*paths, *([git] if git.is_symlink() else []), *_protected_in_git_dir(git, folder)]
    if linked := _linked_git_dir(folder):
        paths += [linked / "gitdir", *_protected_in_git_dir(linked, folder)]
        paths += _named_in_config(_common_dir(linked), folder)
    return [*paths, git] if git.exists() else paths


def needed_to_commit(folder: Path) -> list[Path]:
    """The folders outside a linked worktree or a submodule that a commit in it writes to."""
    if (linked := _linked_git_dir(folder)) is None:
        return []
    common = _common_dir(linked)
    return [linked, *(common / name for name in ("objects", "refs", "logs") if common != linked)]


def _protected_in_git_dir(git: Path, worktree: Path) -> list[Path]:
    return [*(git / name for name in _IN_GIT_DIR), *_named_in_config(git, worktree)]


def _named_in_config(git: Path, worktree: Path) -> list[Path]:
    """The folder that `core.hooksPath` names, and the files that the config includes."""
    bases = {"hookspath": worktree, "path": git}
    found = re.findall(r'^\s*(hookspath|path)\s*=\s*"?([^"\n]*[^"\s])', _text(git / "config"), re.I | re.M)
    paths = [Path(os.path.normpath(bases[key.lower()] / value)) for key, value in found]
    return [path.parent if path.parts[-2:] == (".husky", "_") else path for path in paths if path != worktree]


def _linked_git_dir(folder: Path) -> Path | None:
    """Where a `.git` file points, if that place points back. Otherwise a project could name any folder."""
    if not (text := _text(folder / ".git")).startswith("gitdir:"):
        return None
    linked = _real(folder / text.removeprefix("gitdir:").strip())
    if linked.is_relative_to(folder):  # a turn could have written all of it
        return None
    if back := _text(linked / "gitdir").strip():
        is_genuine = linked.parent.name == "worktrees" and _real(linked / back) == folder / ".git"
        return linked if is_genuine else None
    worktree = re.search(r"^\s*worktree\s*=\s*(.*\S)", _text(linked / "config"), re.MULTILINE)
    return linked if worktree and _real(linked / worktree[1].strip('"')) == folder else None


def _common_dir(linked: Path) -> Path:
    return linked.parent.parent if linked.parent.name == "worktrees" else linked


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return os.fsdecode(file.read(_MAX_GIT_FILE)).replace("\0", "")
    return ""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class UnmountedPaths:
    """Protected paths that no mount can cover, since they are missing or are symlinks, as they were."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._links = {path: _link_target(path) for path in paths}

    def restore(self) -> list[Path]:
        """Move aside whatever has taken one of these places, and return the places. Nothing is deleted."""
        moved = []
        for path, target in self._links.items():
            with suppress(OSError):
                if os.path.lexists(path) and (target is None or _link_target(path) != target):
                    _move_aside(path)
                    moved.append(path)
                if target and not os.path.lexists(path):
                    path.symlink_to(target)
        return moved


def _link_target(path: Path) -> Path | None:
    with suppress(OSError):
        return path.readlink()
    return None


def _move_aside(path: Path) -> None:
    aside = path.with_name(path.name + MOVED_SUFFIX)
    if os.path.lexists(aside):
        aside.rename(aside.with_name(f"{aside.name}-{secrets.token_hex(4)}"))
    path.rename(aside)
