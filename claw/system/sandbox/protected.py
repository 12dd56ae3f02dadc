"""What a turn may not change even inside its project: Git's hooks and config, and the agents' settings.

Each of these would run a command outside the sandbox, or change an agent's rules. Those that exist are
mounted read-only. For the rest there is `UnmountedPaths`. Everything here reads the disk.
"""

import os
import secrets
import stat
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from claw.core.turns import MOVED_SUFFIX
from claw.system.sandbox.disk import is_ours, link_target
from claw.system.sandbox.git import hooks_and_config

AGENT_SETTINGS = (
    *(".codex", ".claude", ".mcp.json", ".opencode", "opencode.json", "opencode.jsonc"),
    *(".gemini", ".qwen", ".kimi-code"),
    *(".github/copilot", ".github/hooks", ".github/extensions", ".github/mcp.json", ".github/lsp.json"),
)


def protected_in(folder: Path, environ: Mapping[str, str] = os.environ) -> list[Path]:
    """The protected paths of a writable folder, whether or not they exist."""
    settings = [] if folder.name == ".git" else [folder / name for name in AGENT_SETTINGS]
    return [*settings, *hooks_and_config(folder, environ)]


class UnmountedPaths:
    """Protected paths that no mount can cover, since they are missing or are symlinks, as they were."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._links = {path: link_target(path) for path in paths}

    def restore(self) -> list[Path]:
        """Move aside whatever has taken one of these places, and return the places. Nothing is deleted."""
        moved = []
        for path, target in self._links.items():
            if _is_as_it_was(path, target):
                continue
            with suppress(OSError), ExitStack() as modes:
                # claw runs outside the sandbox, so it must not follow a link that the turn has made.
                place = _first_link_above(path, modes) or path
                if _is_as_it_was(path, target):
                    continue
                _open_up(place.parent, stat.S_IRWXU, modes)
                if os.path.lexists(place):
                    _move_aside(place)
                    moved.append(place)
                if target:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.symlink_to(target)
        return moved


def _is_as_it_was(path: Path, target: Path | None) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return target is None and not isinstance(error, PermissionError)
    return link_target(path) == target if target else _is_empty_folder(path)


def _is_empty_folder(path: Path) -> bool:
    """It sets nothing. Codex makes such a one for as long as a command runs."""
    with suppress(OSError):
        return not path.is_symlink() and not any(path.iterdir())
    return False


def _first_link_above(path: Path, modes: ExitStack) -> Path | None:
    for folder in reversed(path.parents):
        if folder.is_symlink():
            return folder
        _open_up(folder, stat.S_IXUSR, modes)
    return None


def _open_up(folder: Path, needed: int, modes: ExitStack) -> None:
    """Undo a turn's `chmod`, which would keep claw out, until `modes` is closed."""
    if (
        is_ours(folder)
        and folder.is_dir()
        and (mode := stat.S_IMODE(folder.stat().st_mode)) & needed != needed
    ):
        folder.chmod(mode | needed)
        modes.callback(folder.chmod, mode)


def _move_aside(path: Path) -> None:
    aside = path.with_name(path.name + MOVED_SUFFIX)
    if os.path.lexists(aside):
        aside.rename(aside.with_name(f"{aside.name}-{secrets.token_hex(4)}"))
    path.rename(aside)
