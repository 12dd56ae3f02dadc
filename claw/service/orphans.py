"""Ending the agent processes that a crashed claw left behind.

They are known by a random mark in their environment, which a process that merely reuses a pid cannot have.
"""

from contextlib import suppress

import psutil

MARK_VARIABLE = "AGENT_OF_RUN"  # not CLAW_*, since those are kept from agents
SWEEPS = 5  # a process may start another between being found and being killed


def end_orphans(mark: str) -> None:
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
    """With their descendants, which may have been given an environment of their own."""
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(MARK_VARIABLE) == mark:
                found.add(process)
                found.update(process.children(recursive=True))
    return found
