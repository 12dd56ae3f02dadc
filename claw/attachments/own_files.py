"""Recognises claw's own files under any name, so that none is ever sent to a chat."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from claw.config.paths import PROFILES_NAME, Paths


class OwnFiles:
    """A snapshot by device and inode, which hard links share."""

    def __init__(self, paths: Paths) -> None:
        self._attachments = os.path.realpath(paths.attachments) + os.sep
        self._identities: set[tuple[int, int]] = set()
        for file in _files(paths):
            with suppress(OSError):
                status = file.stat()
                self._identities.add((status.st_dev, status.st_ino))

    def include(self, real: Path, status: os.stat_result) -> bool:
        return (status.st_dev, status.st_ino) in self._identities or str(real).startswith(self._attachments)


def _files(paths: Paths) -> Iterator[Path]:
    named = (paths.config, paths.store, paths.log, paths.pid, paths.status, paths.stop, paths.environment)
    for place in (*named, paths.profiles, paths.config.with_name(PROFILES_NAME)):
        for file in {place, Path(os.path.realpath(place))}:
            name, stem = glob.escape(file.name), glob.escape(file.stem)
            # The file with its side files and backups, its drafts, and its rotations.
            for pattern in (f"{name}*", f".{name}.*", f"{stem}.[0-9][0-9][0-9][0-9]-*.log"):
                yield from file.parent.glob(pattern)
    for folder, _, names in os.walk(paths.attachments):
        yield from (Path(folder, name) for name in names)
