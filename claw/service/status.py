"""The pid, status and stop files, through which commands and the running service talk.

Each holds one small JSON record. `claw status` reads them, so this module imports none of the runtime.
"""

import errno
import glob
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.system.locks import is_locked

FORMAT_VERSION = 1
MAX_BYTES = 1024 * 1024  # of a record that is read
STALE_AFTER = 30.0  # seconds, which is three missed beats
LIVE_STATES = ("starting", "running", "degraded", "stopping")


class Instance(NamedTuple):
    """The running claw that owns a config's files, as its pid file describes it."""

    pid: int
    token: str  # also in the status file, and in a stop request that is meant for this run
    command: list[str]
    mark: str  # in the environment of every process that this run's agents start
    folder: str
    unit: str  # empty outside systemd


def read_instance(paths: Paths) -> Instance | None:
    record = read_record(paths.pid)
    kinds = {**Instance.__annotations__, "command": list}
    if all(type(record.get(name)) is kind for name, kind in kinds.items()) and record["pid"] > 0:
        return Instance(*(record[name] for name in Instance._fields))
    return None


def is_running(paths: Paths) -> bool:
    """Whether some claw holds these files, however well it is doing."""
    try:
        return is_locked(paths.pid)
    except OSError as error:
        raise ClawError(f"Cannot read {paths.pid}: {error.strerror}. Run this as its owner.") from error


def write_status(paths: Paths, instance: Instance, report: Mapping[str, object]) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    write_record(paths.status, {**report, "pid": instance.pid, "token": instance.token, "heartbeatAt": now})


def read_status(paths: Paths) -> dict[str, Any]:
    """The object of `claw status --json`. Of a stopped or stale claw it claims no link, agent or task."""
    running, instance, record = is_running(paths), read_instance(paths), read_record(paths.status)
    token = record.pop("token", None)
    age = heartbeat_age(record)
    empty: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "state": "stopped",
        "pid": instance.pid if running and instance else None,
        "heartbeatAt": None if age is None else record["heartbeatAt"],
        "problems": [],
        "links": {},
        "agents": {},
        "activeTasks": 0,
        "queuedTasks": 0,
        "discussions": 0,
    }
    if record.get("state") == "stopped" or not (running or instance):
        return empty
    if not running:
        problem = "claw ended without shutting down. See `claw logs`, then `claw start --daemon`."
    elif instance is None or token != instance.token:
        problem = "claw holds its files, but has written no heartbeat. Look again, then see `claw logs`."
    elif age is None or abs(age) > STALE_AFTER or record.get("state") not in LIVE_STATES:
        problem = "The heartbeat has ceased: claw is frozen, or its disk is full. Try `claw restart`."
    else:
        return empty | record
    return empty | {"state": "stale", "problems": [problem]}


def heartbeat_age(status: Mapping[str, Any]) -> float | None:
    """Seconds since the heartbeat in a status, or None if it has none."""
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(status["heartbeatAt"])).total_seconds()
    except (KeyError, TypeError, ValueError):
        return None


def encode_record(fields: Mapping[str, object]) -> bytes:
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
    """Replace the record atomically, unless the disk is full. No sync: a power cut makes it moot."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(encode_record(fields))
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not path.exists():
            raise
        with path.open("r+b") as old:  # its disk block exists already, so claw can still say what is wrong
            old.write(encode_record(fields))
            old.truncate()
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Remove the unfinished copies of a record, left by writers that were killed halfway."""
    with suppress(OSError):
        for draft in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*"):
            draft.unlink()
