"""Signals: those that stop claw, and those with which it ends processes that are not its own children.

Such a process is another claw, or an orphan: an agent's process that a crashed claw left behind. Orphans are
known by a random mark in their environment, which a process that merely reuses a pid cannot have. The calls
here block.
"""

import signal
import time
from contextlib import suppress

import psutil

MARK_VARIABLE = "AGENT_OF_RUN"  # not CLAW_*, since those are kept from agents
SWEEPS = 5  # a process may start another between being found and being killed
POLL_EVERY = 0.02  # seconds


def stop_signals() -> list[signal.Signals]:
    """The signals that stop claw. A closed terminal does too, unless `nohup` said otherwise."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, signal.SIGINT, *hangup]


def terminate(process: psutil.Process, timeout: float) -> bool:
    """Send SIGTERM, and return whether it ended in time. psutil first checks that its pid is not reused."""
    with suppress(psutil.NoSuchProcess):
        process.terminate()
    return ends_within(process, timeout)


def kill(process: psutil.Process, timeout: float) -> bool:
    """As `terminate`, with SIGKILL."""
    with suppress(psutil.NoSuchProcess):
        process.kill()
    return ends_within(process, timeout)


def ends_within(process: psutil.Process, timeout: float) -> bool:
    """Wait for it to end. A zombie has ended."""
    deadline = time.monotonic() + timeout
    with suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() >= deadline:
                return False
            time.sleep(POLL_EVERY)
    return True


def end_orphans(mark: str) -> None:
    """Kill every process that bears the mark of one run of claw."""
    myself = psutil.Process()
    seen = {myself, *myself.parents()}  # an agent's own command may be what starts claw again
    for _ in range(SWEEPS):
        if not (orphans := _marked(mark) - seen):
            return
        for orphan in orphans:
            with suppress(psutil.Error):
                orphan.kill()
        seen |= orphans


def _marked(mark: str) -> set[psutil.Process]:
    """The processes with the mark, and their descendants, which may have an environment of their own."""
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(MARK_VARIABLE) == mark:
                found.add(process)
                found.update(process.children(recursive=True))
    return found
