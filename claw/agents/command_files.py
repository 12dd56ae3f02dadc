"""The names of the custom commands and skills in an agent's folders.

An agent that may only read does not load them, since it would load the project's settings too, and those can
run programs. claw looks for their names itself, so that it can say why one does not run. The agents follow
links, so this does too, except to what the sandbox hides. Every method reads the disk.
"""

import itertools
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from claw.agents.fingerprints import SKIPPED_FOLDERS
from claw.core.access import SandboxPolicy
from claw.core.features import OwnCommands
from claw.system.sandbox.disk import open_regular, real

MAX_ENTRIES = 20_000  # files and folders that one search looks at
MAX_NAMES = 1000
MAX_NAME = 200  # characters
HEADER = 4096  # bytes of a Markdown file in which its name is looked for

_NAME = re.compile(r"""^name:[ \t]*["']?([^\s"']+)""", re.MULTILINE)


class CommandFiles:
    """One bounded search. `policy` is that of the turn."""

    def __init__(self, policy: SandboxPolicy | None) -> None:
        self._policy = policy
        self._room = MAX_ENTRIES

    def commands(self, folder: Path) -> Iterator[Path]:
        """The Markdown files in and under the folder."""
        return (file for file in self._files_under(folder) if file.suffix == ".md")

    def skill_names(self, folder: Path) -> Iterator[str]:
        for file in self._files_under(folder):
            if file.name == "SKILL.md":
                yield self.name_in(file) or file.parent.name

    def name_in(self, file: Path) -> str:
        """The name that a Markdown file's front matter gives, if any."""
        text = self.read(file, HEADER)
        found = _NAME.search(text.partition("\n---")[0]) if text.startswith("---") else None
        return found[1] if found else ""

    def read(self, file: Path, limit: int) -> str:
        """The start of a regular file, or else nothing."""
        with suppress(OSError, ValueError):
            if self._may_read(target := real(file)):
                with open_regular(target, os.O_RDONLY) as opened:
                    return opened.read(limit).decode("utf-8-sig", errors="replace")
        return ""

    def entries(self, folder: Path) -> list[Path]:
        with suppress(OSError, ValueError):
            if folder.is_dir() and self._may_read(target := real(folder)):
                with os.scandir(target) as entries:
                    names = [each.name for each in itertools.islice(entries, self._room)]
                self._room -= len(names)
                return [folder / name for name in sorted(names) if name not in SKIPPED_FOLDERS]
        return []

    def _files_under(self, folder: Path) -> Iterator[Path]:
        pending, seen = deque([folder]), set[Path]()  # links can form a loop
        while pending:
            if not os.path.isdir(path := pending.popleft()):  # noqa: PTH112 - `Path.is_dir` can raise
                if path != folder:
                    yield path
            elif (target := real(path)) not in seen:
                seen.add(target)
                pending += self.entries(path)

    def _may_read(self, target: Path) -> bool:
        return self._policy is None or self._policy.may_read(target)


def with_unloaded(loaded: OwnCommands, names: Iterable[str]) -> OwnCommands:
    """What a read-only agent offers, plus those of `names` that it has not loaded."""
    offered = {each.name for each in loaded.offered}
    usable = (name for name in names if len(name) <= MAX_NAME and name.isprintable() and " " not in name)
    return replace(loaded, needs_edit=tuple(sorted(set(usable) - offered)[:MAX_NAMES]))
