"""The status file: written by the heartbeat, and read without importing the runtime."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from claw.config.paths import Paths
from claw.service.ownership import Owner, is_running, read_owner
from claw.service.records import FORMAT_VERSION, read_record, write_record

STALE_AFTER = 30.0  # seconds, which is three missed beats
LIVE_STATES = ("starting", "running", "degraded", "stopping")


def write_status(paths: Paths, owner: Owner, report: Mapping[str, object]) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    write_record(paths.status, {**report, "pid": owner.pid, "token": owner.token, "heartbeatAt": now})


def read_status(paths: Paths) -> dict[str, Any]:
    """The object of `claw status --json`. Of a stopped or stale claw it claims no link, agent or task."""
    running, owner, record = is_running(paths), read_owner(paths), read_record(paths.status)
    token = record.pop("token", None)
    age = heartbeat_age(record)
    blank: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "state": "stopped",
        "pid": owner.pid if running and owner else None,
        "heartbeatAt": None if age is None else record["heartbeatAt"],
        "problems": [],
        "links": {},
        "agents": {},
        "activeTasks": 0,
        "queuedTasks": 0,
        "discussions": 0,
    }
    if record.get("state") == "stopped" or not (running or owner):
        return blank
    if not running:
        problem = "claw ended without shutting down. See `claw logs`, then `claw start --daemon`."
    elif owner is None or token != owner.token:
        problem = "claw holds its files, but has written no heartbeat. Look again, then see `claw logs`."
    elif age is None or abs(age) > STALE_AFTER or record.get("state") not in LIVE_STATES:
        problem = "The heartbeat has ceased: claw is frozen, or its disk is full. Try `claw restart`."
    else:
        return blank | record
    return blank | {"state": "stale", "problems": [problem]}


def heartbeat_age(status: Mapping[str, Any]) -> float | None:
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(status["heartbeatAt"])).total_seconds()
    except (KeyError, TypeError, ValueError):
        return None
