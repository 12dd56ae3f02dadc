"""One running claw for each config file."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from claw.config.paths import Paths
from claw.core.errors import ClawError


@contextmanager
def own(paths: Paths) -> Iterator[None]:
    """Hold a lock on the pid file. The kernel drops it with the process, so a crash never blocks a start."""
    try:
        paths.pid.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(paths.pid, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise ClawError(f"Cannot write {paths.pid}: {error.strerror}. Make its folder writable.") from error
    with os.fdopen(descriptor, "r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ClawError(
                f"claw is already running with {paths.config}. Stop that one first, or use another --config."
            ) from None
        yield
