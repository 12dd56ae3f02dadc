"""Locks on files. The kernel drops one with the process that holds it, so a crash never leaves it behind.

`claw status` imports this, so it must stay light.
"""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

LOCK_TRIES = 10  # `is_locked` holds the lock for an instant, which must not pass for a real holder
LOCK_RETRY_EVERY = 0.02  # seconds


def try_lock(descriptor: int) -> bool:
    """Lock an open file until it is closed. False if another holder has it. It may block for 0.2 s."""
    for _ in range(LOCK_TRIES):
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(LOCK_RETRY_EVERY)
    return False


def is_locked(path: Path) -> bool:
    """False if there is no such file. Raises `OSError` if it cannot be read."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False
