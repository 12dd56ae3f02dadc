"""Codex as an `Agent`: one resident app-server, started, restarted and closed as turns need it."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import trio

from claw.agents.codex.launch import off_path_codex
from claw.agents.codex.server import AppServer, Timeouts, open_app_server
from claw.agents.codex.wire import MAX_PROMPT
from claw.agents.promise import Promise
from claw.core.log import log
from claw.core.supervision import Backoff, Wakeup
from claw.core.turns import AgentError, Emit, Failure, ThreadFacts, TurnRequest

__all__ = ["CodexAgent", "Timeouts"]


class CodexAgent:
    """`serve` alone starts and ends processes. A turn that finds none asks it for one."""

    def __init__(
        self, binary: Path | None, environ: Mapping[str, str], *, timeouts: Timeouts | None = None
    ) -> None:
        self._binary = binary
        self._environ = environ
        self._timeouts = timeouts or Timeouts()
        self._backoff = Backoff()
        self._demand = Wakeup()
        self._wanted: Promise[None] | None = None
        self._server: AppServer | None = None
        self._lease = trio.CancelScope()  # when it runs out, the process is closed
        self._turns = 0
        self._trouble: Failure | None = None

    @property
    def trouble(self) -> Failure | None:
        return self._trouble

    async def serve(self) -> NoReturn:
        while True:
            pause = math.inf  # only the user can install Codex or sign in, so the next turn looks again
            try:
                await self._host()
            except AgentError as error:
                self._locate_codex(error)
                log.warning("agent is down", agent="codex", outcome=error.failure.value)
                self._trouble = error.failure
                if error.failure is not Failure.AGENT_DIED:
                    self._answer_demand(error)
                if error.failure in (Failure.AGENT_DIED, Failure.CANNOT_START):
                    pause = self._backoff.next_delay()
            with trio.move_on_after(pause):
                while self._wanted is None:
                    await self._demand.wait()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if len(request.prompt) > MAX_PROMPT:
            raise AgentError(Failure.PROMPT_TOO_LONG)
        if not request.workspace.folder.is_dir():  # Codex would run the turn, and fail each command
            raise AgentError(Failure.FOLDER_GONE)
        self._turns += 1
        try:
            server = await self._running_server()
            answer = await server.run_turn(request, emit)
        except AgentError as error:
            if error.failure is Failure.SIGNED_OUT:
                self._trouble = error.failure
            self._locate_codex(error)
            raise
        else:
            self._trouble = None
            self._backoff.reset()
            return answer
        finally:
            self._turns -= 1
            self._renew_lease()

    async def end_commands(self, thread: str) -> None:
        if self._server:
            await self._server.end_commands(thread)

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        server = await self._running_server()
        return await server.describe_thread(thread)

    async def _host(self) -> None:
        """Run one process until it is no longer needed, or raise why it is gone."""
        async with open_app_server(self._binary, self._environ, self._timeouts) as server:
            log.info("agent started", agent="codex", version=server.version)
            self._server, self._trouble = server, None
            try:
                with trio.CancelScope() as self._lease:
                    self._renew_lease()
                    self._answer_demand(None)
                    await server.hung_up.wait()
                    self._trouble = Failure.AGENT_DIED
                    raise AgentError(Failure.AGENT_DIED)
            finally:
                self._server = None
        log.info("agent closed", agent="codex")

    async def _running_server(self) -> AppServer:
        self._renew_lease()
        while self._server is None or self._server.rpc.closed or self._lease.cancel_called:
            self._wanted = self._wanted or Promise()
            self._demand.ring()
            await self._wanted.get()
        return self._server

    def _locate_codex(self, error: AgentError) -> None:
        """Signing in takes a command, which has to work as it is typed."""
        if error.failure is Failure.SIGNED_OUT:
            error.detail = off_path_codex(self._binary, self._environ)

    def _answer_demand(self, error: AgentError | None) -> None:
        if self._wanted:
            self._wanted.settle(error)
            self._wanted = None

    def _renew_lease(self) -> None:
        if self._turns:
            self._lease.deadline = math.inf
        elif self._trouble is Failure.SIGNED_OUT:
            self._lease.cancel()  # only a new process reads a new login
        else:
            self._lease.deadline = trio.current_time() + self._timeouts.idle_process
