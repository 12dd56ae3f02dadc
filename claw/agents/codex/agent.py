"""Codex as an `Agent`: one resident app-server."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn

from claw.agents.codex.history import describe_thread, recent_threads
from claw.agents.codex.launch import find_codex, off_path_codex
from claw.agents.codex.server import Timeouts, open_app_server
from claw.agents.codex.wire import MAX_PROMPT
from claw.agents.launch import as_typed, moved_home
from claw.agents.resident import Resident
from claw.core.turns import AgentError, Emit, Failure, Resumption, ThreadFacts, TurnRequest

__all__ = ["CodexAgent", "Timeouts"]


class CodexAgent:
    def __init__(
        self,
        binary: Path | None,
        environ: Mapping[str, str],
        *,
        timeouts: Timeouts | None = None,
        eager: bool = True,
    ) -> None:
        self._binary = binary
        self._environ = environ
        timeouts = timeouts or Timeouts()
        start = partial(open_app_server, binary, environ, timeouts)
        self._resident = Resident("codex", start, idle=timeouts.idle_process, eager=eager)

    @property
    def trouble(self) -> Failure | None:
        return self._resident.trouble

    async def serve(self) -> NoReturn:
        await self._resident.serve()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if len(request.prompt) > MAX_PROMPT:
            raise AgentError(Failure.PROMPT_TOO_LONG)
        if not request.workspace.folder.is_dir():  # Codex would run the turn, and fail each command
            raise AgentError(Failure.FOLDER_GONE)
        with self._locating_codex():
            async with self._resident.turn() as server:
                return await server.run_turn(request, emit)

    async def end_commands(self, thread: str) -> None:
        if server := self._resident.current:
            await server.end_commands(thread)

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        with self._locating_codex():
            server = await self._resident.running()
        return await describe_thread(server.rpc, thread)

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        with self._locating_codex():
            server = await self._resident.running()
        return await recent_threads(server.rpc, folder)

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        program = as_typed(find_codex(self._binary, self._environ), self._environ)
        if server := self._resident.current:
            await server.let_go(thread)
        return Resumption(folder, (program, "resume", thread), moved_home("CODEX_HOME", self._environ))

    @contextmanager
    def _locating_codex(self) -> Iterator[None]:
        """Signing in takes a command, which has to work as it is typed."""
        try:
            yield
        except AgentError as error:
            if error.failure is Failure.SIGNED_OUT:
                error.detail = off_path_codex(self._binary, self._environ)
            raise
