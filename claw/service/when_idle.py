"""`claw restart --when-idle`, on both sides: asking the running claw to stop once it is idle, and its answer.

The running claw decides, since work could begin between another process's look and its stop.

A command in a terminal asks through the stop file, and holds a lock on that file while it waits, so its death
withdraws the request. claw takes the request by emptying the file, and the command then starts the next claw.
The token goes in a field of its own, because an older claw would stop at once for `token`.

An agent's command cannot wait, since its own turn keeps claw busy, and it would end with claw anyway. It
sends a signal, and claw later replaces its own process. No sandboxed agent can signal claw, whereas one might
write the stop file, and so make claw load a config file that it had changed.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.status import Instance, encode_record, read_record
from claw.system.locks import is_locked, try_lock

RESTART_SIGNAL = signal.SIGUSR2  # SIGUSR1 is `RELOAD_SIGNAL`
_FIELD = "whenIdle"

# They belong to the process, as signals do.
restart_wanted = threading.Event()
restart_due = threading.Event()  # claw is stopping for that reason


def listen_for_restart_signal() -> None:
    signal.signal(RESTART_SIGNAL, lambda *_: restart_wanted.set())


def take_request(paths: Paths, instance: Instance) -> bool:
    """For a claw that is idle: whether a command waits for that. If so, claw has to stop now."""
    with suppress(OSError):
        if read_record(paths.stop).get(_FIELD) == instance.token and is_locked(paths.stop):
            os.truncate(paths.stop, 0)
            return True
    return False


@contextmanager
def request_stop_when_idle(paths: Paths, instance: Instance) -> Iterator[Callable[[], bool]]:
    """The request stands during the block. It gives a function that says whether claw has taken it."""
    try:
        descriptor = os.open(paths.stop, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise _unwritable(paths, error) from error
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        if not try_lock(descriptor):
            raise ClawError("Another `claw restart --when-idle` is waiting already, and will restart claw.")
        if read_record(paths.stop).get("token") == instance.token:
            raise ClawError("claw is being stopped. Once it has gone, run `claw restart`.")
        try:
            file.write(encode_record({_FIELD: instance.token}))
            file.truncate()
        except OSError as error:
            raise _unwritable(paths, error) from error
        try:
            yield lambda: os.fstat(descriptor).st_size == 0
        finally:
            with suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), paths.stop.stat()):  # `claw stop` replaces it
                    paths.stop.unlink()


def _unwritable(paths: Paths, error: OSError) -> ClawError:
    return ClawError(f"Cannot write {paths.stop}: {error.strerror}. Make room, or use plain `claw restart`.")
