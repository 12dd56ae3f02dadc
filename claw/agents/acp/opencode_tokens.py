"""The tokens of all the calls to the model in one of OpenCode's turns. Over ACP it reports only the last.

They are in its database. A turn can write to that file, so a short-lived process reads it, in the sandbox.
That happens after the turn, so that its answer is saved without waiting.
"""

import glob
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import trio
from msgspec import Struct

from claw.agents.acp.setup import Setup
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import open_agent_process
from claw.core.turns import AgentError, Emit, TokenUsage, TurnEvent, TurnRequest, TurnStarted
from claw.system.sandbox.agent_homes import expand

COUNT_WAIT = 30.0  # seconds
MAX_WAITING = 100  # turns that have yet to be counted

# A build that is not a release has its channel in the database's name.
_SCRIPT = """
import glob, json, os, sqlite3, sys
from urllib.parse import quote

pattern, thread, began, ended = sys.argv[1:]
query = "SELECT data FROM message WHERE session_id = ? AND time_created BETWEEN ? AND ?"
read = written = 0
for file in glob.glob(pattern):
    database = sqlite3.connect(f"file:{quote(os.path.abspath(file))}?mode=ro", uri=True)
    for (data,) in database.execute(query, (thread, int(began), int(ended))):
        if tokens := json.loads(data).get("tokens"):
            read += tokens["input"] + tokens["cache"]["read"] + tokens["cache"]["write"]
            written += tokens["output"] + tokens["reasoning"]
os.write(1, json.dumps([read, written]).encode())
"""


class _EndedTurn(Struct, frozen=True):
    """A turn whose tokens were reported only in part."""

    thread: str
    began: int  # milliseconds since 1970, as in the database
    ended: int
    setup: Setup
    on_recount: Callable[[TokenUsage], None]


class TokenCounter:
    """Counts the tokens of ended turns, one turn at a time. `env` is OpenCode's."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._add, self._waiting = trio.open_memory_channel[_EndedTurn](MAX_WAITING)
        self.has_missed = False  # a turn could not be counted

    async def serve(self) -> None:
        async for turn in self._waiting:
            if tokens := await self._count(turn):
                turn.on_recount(tokens)
            else:
                self.has_missed = True

    @contextmanager
    def watching(self, request: TurnRequest, setup: Setup, emit: Emit) -> Iterator[Emit]:
        """Around a turn, which gives its events to what this yields. It is counted if it reports a part."""
        began, thread, is_partial = _now(), "", False

        def note(event: TurnEvent) -> None:
            nonlocal thread, is_partial
            if isinstance(event, TurnStarted):
                thread = event.thread
            elif isinstance(event, TokenUsage):
                is_partial = event.is_partial
            emit(event)

        try:
            yield note
        finally:
            if is_partial and request.on_recount:
                try:
                    self._add.send_nowait(_EndedTurn(thread, began, _now(), setup, request.on_recount))
                except trio.WouldBlock:
                    self.has_missed = True

    async def _count(self, turn: _EndedTurn) -> TokenUsage | None:
        """None if the database cannot be read, as when OpenCode runs in a container."""
        env = self._env
        folder = glob.escape(str(expand("$XDG_DATA_HOME/opencode", env)))
        pattern = str(Path(folder, glob.escape(env.get("OPENCODE_DB", "")) or "opencode*.db"))
        python = await trio.to_thread.run_sync(os.path.realpath, sys.executable)
        argv = [python, "-IS", "-c", _SCRIPT, pattern, turn.thread, str(turn.began), str(turn.ended)]
        with trio.move_on_after(COUNT_WAIT), suppress(AgentError, *UNREADABLE):
            async with open_agent_process(argv, env, cwd="/", sandbox=turn.setup.sandbox) as child:
                output = await child.stdout.receive_some(100)
            read, written = msgspec.json.decode(output, type=tuple[int, int])
            return TokenUsage(read, written) if read > 0 or written > 0 else None
        return None


def _now() -> int:
    return time.time_ns() // 1_000_000
