"""A cheap way to tell whether an agent's commands, skills or settings have changed on disk."""

import itertools
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import trio

MAX_ENTRIES = 20_000  # files and folders that one fingerprint looks at
SKIPPED_FOLDERS = (".git", ".venv", "node_modules", "__pycache__")  # large, and they hold no definitions

_DEFINITIONS = (".md", ".json", ".jsonc", ".toml", ".yaml")  # and not what a skill's scripts write


def in_and_above(folder: Path, names: Sequence[str]) -> list[Path]:
    """Agents also look in the parents of the folder that they work in."""
    return [each / name for each in (folder, *folder.parents) for name in names]


async def fingerprint(paths: Iterable[Path]) -> object:
    """A value that stays equal until a definition at or under these paths is added, changed or removed.

    It follows links, as the agents do, and opens no file. Past `MAX_ENTRIES`, it equals no other.
    """
    return await trio.to_thread.run_sync(_fingerprint, list(map(str, paths)), abandon_on_cancel=True)


def _fingerprint(named: list[str]) -> object:
    pending, room = list(named), MAX_ENTRIES
    files, folders = set[tuple[object, ...]](), set[tuple[int, int]]()
    while pending:
        path = pending.pop()
        with suppress(OSError, ValueError):
            status = Path(path).stat()
            if not stat.S_ISDIR(status.st_mode):
                if path.lower().endswith(_DEFINITIONS) or path in named:
                    files.add((path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            elif (status.st_dev, status.st_ino) not in folders:
                folders.add((status.st_dev, status.st_ino))
                with os.scandir(path) as entries:
                    found = list(itertools.islice(entries, room + 1))
                if (room := room - len(found)) < 0:
                    return object()
                pending += sorted(each.path for each in found if each.name not in SKIPPED_FOLDERS)
    return hash(frozenset(files))
