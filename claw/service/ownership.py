"""One running claw for each config file, and the record that says which process it is."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.records import encode, read_record, remove_drafts, unwritable

LOCK_TRIES = 10  # `is_running` holds the lock for an instant, which must not pass for a running claw


class Owner(NamedTuple):
    """The pid file's content."""

    pid: int
    token: str  # also in the status file, and in a stop request that is meant for this run
    command: list[str]
    mark: str  # in the environment of every process that this run's agents start
    folder: str
    unit: str  # empty outside systemd


def read_owner(paths: Paths) -> Owner | None:
    record = read_record(paths.pid)
    kinds = {**Owner.__annotations__, "command": list}
    if all(type(record.get(name)) is kind for name, kind in kinds.items()) and record["pid"] > 0:
        return Owner(*(record[name] for name in Owner._fields))
    return None


def is_running(paths: Paths) -> bool:
    """Whether some claw holds these files, however well it is doing."""
    try:
        with paths.pid.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise ClawError(f"Cannot read {paths.pid}: {error.strerror}. Run this as its owner.") from error
    return False


@contextmanager
def own(paths: Paths) -> Iterator[Owner]:
    """Hold a lock on the pid file. The kernel drops it with the process, so a crash never blocks a start."""
    from claw.config.file import make_private_folder
    from claw.service.orphans import end_orphans
    from claw.service.status import write_status

    try:
        make_private_folder(paths.pid.parent)
        descriptor = os.open(paths.pid, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise unwritable(paths.pid, error) from error
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        _lock(descriptor, paths)
        if crashed := read_owner(paths):
            end_orphans(crashed.mark)
        remove_drafts(paths.status)
        owner = _this_process()
        try:
            os.fchmod(descriptor, 0o600)
            file.write(encode(owner._asdict()))
            file.truncate()
            write_status(paths, owner, {"state": "starting"})
        except OSError as error:
            raise unwritable(paths.pid, error) from error
        try:
            yield owner
        finally:
            with suppress(OSError):
                write_status(paths, owner, {"state": "stopped"})
            with suppress(OSError):
                file.truncate(0)  # not removed: two starts could then lock two different files


def _lock(descriptor: int, paths: Paths) -> None:
    for _ in range(LOCK_TRIES):
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.02)
    raise ClawError(
        f"claw is already running with {paths.config}. End it with `claw stop`, or use another --config."
    )


def _this_process() -> Owner:
    import psutil

    process = psutil.Process()
    token, mark = os.urandom(16).hex(), os.urandom(16).hex()
    return Owner(process.pid, token, process.cmdline(), mark, process.cwd(), os.environ.get("CLAW_UNIT", ""))
