"""Keeps a compaction that OpenCode has not finished from taking the place of the thread's next task.

OpenCode saves the request to compact as a message, and answers every later prompt with a summary until one
succeeds. Over ACP, it neither says that a summary failed nor lets that message be removed. So claw marks the
thread on disk before it compacts, and has a short-lived process remove what is left of a failure.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import trio

from claw.agents.acp.opencode_catalog import fetch_pages
from claw.agents.acp.setup import Setup
from claw.agents.acp.wire import failure_from
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Failure
from claw.system.sandbox.agent_homes import expand

MAX_MARKS = 256  # past it, that of the thread which was given up longest ago is dropped


class Marks:
    """The threads whose last compaction is not known to have finished: an empty file for each."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._folder = expand("$XDG_STATE_HOME/claw/compacting", environ)

    async def has(self, thread: str) -> bool:
        return await trio.to_thread.run_sync(os.path.exists, self._file(thread))

    async def add(self, thread: str) -> None:
        """Raises `AgentError`."""
        try:
            await trio.to_thread.run_sync(self._add, thread)
        except OSError as error:
            cause = f"claw cannot write in {self._folder}: {error.strerror}"
            raise AgentError(Failure.COMMAND_FAILED, cause) from error

    async def remove(self, thread: str) -> None:
        with suppress(OSError):  # the next turn then looks again, and finds nothing to remove
            await trio.Path(self._file(thread)).unlink()

    def _add(self, thread: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file(thread).touch(mode=0o600)
        with suppress(FileNotFoundError):
            for old in sorted(self._folder.iterdir(), key=os.path.getmtime)[:-MAX_MARKS]:
                old.unlink()

    def _file(self, thread: str) -> Path:
        return self._folder / hashlib.sha256(thread.encode(errors="replace")).hexdigest()[:32]


async def undo_unfinished(
    profile: Profile, environ: Mapping[str, str], setup: Setup, folder: Path, thread: str
) -> AgentError | None:
    """Remove a failed compaction from the thread's end, and return why it failed. Raises `AgentError`."""
    page = f"undo:/session/{quote(thread, safe='')}/message"
    [cause] = await fetch_pages([page], profile, environ, setup, folder)
    return failure_from(cause) if cause else None
