"""An `acp` profile as an `Agent`: one resident process for all chats."""

from collections.abc import Mapping
from functools import partial
from typing import NoReturn

from claw.agents.acp.server import Timeouts, open_acp_server
from claw.agents.resident import Resident
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Emit, Failure, ThreadFacts, TurnRequest

__all__ = ["AcpAgent", "Timeouts"]


class AcpAgent:
    def __init__(
        self, profile: Profile, environ: Mapping[str, str], *, timeouts: Timeouts | None = None
    ) -> None:
        timeouts = timeouts or Timeouts()
        start = partial(open_acp_server, profile, environ, timeouts)
        self._resident = Resident("acp", start, idle=timeouts.idle_process, eager=False)

    @property
    def trouble(self) -> Failure | None:
        return self._resident.trouble

    async def serve(self) -> NoReturn:
        await self._resident.serve()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if not request.workspace.folder.is_dir():  # OpenCode would accept it, and fail obscurely
            raise AgentError(Failure.FOLDER_GONE)
        async with self._resident.turn() as server:
            return await server.run_turn(request, emit)

    async def end_commands(self, thread: str) -> None:
        """ACP has no commands that outlive their turn."""

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        """A session that claw did not start cannot be adopted."""
        return None
