"""The small JSON files through which commands and the service talk. Light to import, for `claw status`."""

import errno
import glob
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from claw.core.errors import ClawError

FORMAT_VERSION = 1
MAX_BYTES = 1024 * 1024


def encode(fields: Mapping[str, object]) -> bytes:
    return json.dumps({"version": FORMAT_VERSION, **fields}).encode() + b"\n"


def read_record(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, damaged or in another format, such as the Node tool's."""
    try:
        with path.open("rb") as file:
            record = json.loads(file.read(MAX_BYTES))
    except (OSError, ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) and record.get("version") == FORMAT_VERSION else {}


def write_record(path: Path, fields: Mapping[str, object]) -> None:
    """Atomic, unless the disk is full. There is no fsync: none of this matters after a power cut."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(encode(fields))
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not path.exists():
            raise
        with path.open("r+b") as old:  # its block is already paid for, so claw can still say what is wrong
            old.write(encode(fields))
            old.truncate()
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those of writers that were killed halfway."""
    with suppress(OSError):
        for draft in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*"):
            draft.unlink()


def unwritable(path: Path, error: OSError) -> ClawError:
    return ClawError(f"Cannot write {path}: {error.strerror}. Make room, or allow writing in its folder.")
