"""The folder of received files: one subfolder for each message, under a cap and an age."""

import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from claw.attachments.policy import split_name
from claw.config.paths import Paths
from claw.core.outbound import File

MAX_BYTES = 2**30
MAX_AGE = 7 * 86400.0
MIN_AGE = 86400.0  # younger files may belong to a waiting or running prompt, so they never make way
_MIN_FILE_COST = 64 * 1024  # which bounds the number of files too
_UNFINISHED = ".part"


class Storage:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._filling: set[str] = set()

    @contextmanager
    def new_folder(self) -> Iterator[tuple[Path, Path]]:
        """A folder to fill, and the path that it gets if the block ends well. Otherwise it is deleted."""
        final = self._root / uuid.uuid4().hex[:16]
        folder = final.with_suffix(_UNFINISHED)
        self._filling.add(folder.name)
        try:
            self._root.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._root.mkdir(0o700, exist_ok=True)
            folder.mkdir(0o700)
            yield folder, final
            folder.rename(final)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            self._filling.discard(folder.name)

    def remove(self, path: Path) -> None:
        if path.parent.parent == self._root:
            with suppress(OSError):
                path.unlink(missing_ok=True)
                path.parent.rmdir()  # which works once the last file has gone

    def sweep(self, needed: int = 0) -> bool:
        """Delete what is too old or was left by a crash, then the oldest. Says whether `needed` bytes fit."""
        folders = sorted(self._survey())
        used = sum(size for _, size, _ in folders)
        for changed, size, folder in folders:
            age = time.time() - changed
            unwanted = folder.suffix == _UNFINISHED or age > MAX_AGE
            makes_way = used + needed > MAX_BYTES and age > MIN_AGE
            if (unwanted or makes_way) and folder.name not in self._filling:
                shutil.rmtree(folder, ignore_errors=True)
                used -= size
        return used + needed <= MAX_BYTES

    def _survey(self) -> Iterator[tuple[float, int, Path]]:
        for folder in self._root.glob("*"):
            with suppress(OSError):  # it may be renamed or discarded meanwhile
                size = sum(max(file.lstat().st_size, _MIN_FILE_COST) for file in folder.iterdir())
                yield folder.lstat().st_mtime, size, folder


def free_path(folder: Path, name: str) -> Path:
    """`name`, or if that is taken, `name (2)` and so on."""
    stem, suffix = split_name(name)
    paths = (folder / (name if number == 1 else f"{stem} ({number}){suffix}") for number in count(1))
    return next(path for path in paths if not path.exists())


def delete_stray_copies(paths: Paths, unsent: Iterable[File]) -> None:
    """A crash can part a staged copy from its row in the outbox. Only for the start, when none is made."""
    owed = {Path(file.path).parent.name for file in unsent}
    for folder in paths.attachments.glob("out/*"):
        if folder.name not in owed:
            shutil.rmtree(folder, ignore_errors=True)
