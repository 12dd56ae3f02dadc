"""Checks of the store and its disk. They only read, so a missing store stays missing."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from claw.cli.checks.finding import Finding, Subject, failure, ok
from claw.store.schema import MIGRATIONS

_MIB = 1024 * 1024
MIN_FREE_BYTES = _MIB


async def check_disk(subject: Subject) -> list[Finding]:
    folder = next(folder for folder in subject.paths.store.parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        return [
            failure(f"claw cannot write in {folder}. Make it a writable folder, or use another --config.")
        ]
    if (free := shutil.disk_usage(folder).free) < MIN_FREE_BYTES:
        return [failure(f"The disk of {folder} is full, so claw cannot record work. Make room on it.")]
    return [ok(f"{folder} is writable, with {free // _MIB:,} MiB free.")]


async def check_store(subject: Subject) -> list[Finding]:
    path = subject.paths.store
    if not path.exists():
        return [ok(f"There is no {path} yet. claw makes it when it starts.")]
    if not path.is_file() or not os.access(path, os.R_OK | os.W_OK):
        return [failure(f"{path} is not a file that you may read and write. Change its owner or mode.")]
    try:
        version, verdict = _inspect(path)
    except sqlite3.OperationalError as error:
        return [failure(f"{path} cannot be read: {error}. Check its disk, and what else uses it.")]
    except sqlite3.DatabaseError:
        version, verdict = 0, "damaged"
    if version > len(MIGRATIONS):
        return [failure(f"{path} was written by a newer claw. Upgrade claw to use it.")]
    if verdict != "ok":
        return [
            failure(
                f"{path} is damaged. Stop claw, then restore it from a backup, or move it aside with its "
                "-wal and -shm files. A new store has no pairings and no lists of threads."
            )
        ]
    return [ok(f"{path} is sound.")]


def _inspect(path: Path) -> tuple[int, str]:
    """The format's version, and SQLite's verdict on the pages."""
    path = path.resolve()
    # Even a read-only connection makes side files. With no WAL nobody has the store open, so none are needed.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    return version, verdict
