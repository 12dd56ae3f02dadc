"""An `acp` profile as an `Agent`: one process for all turns of the same reach."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NoReturn, get_args

import trio

from claw.agents.acp.permissions import Reach, reach_of
from claw.agents.acp.server import Timeouts, open_acp_server
from claw.agents.resident import Resident
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Emit, Failure, Resumption, ThreadFacts, TurnRequest

__all__ = ["AcpAgent", "Timeouts"]


class AcpAgent:
    def __init__(
        self, profile: Profile, environ: Mapping[str, str], *, timeouts: Timeouts | None = None
    ) -> None:
        timeouts = timeouts or Timeouts()
        start = partial(open_acp_server, profile, environ, timeouts)
        self._profile = profile
        self._residents = {
            reach: Resident("acp", partial(start, reach), idle=timeouts.idle_process, eager=False)
            for reach in get_args(Reach)
        }
        self._last_used = self._residents["edit"]

    @property
    def trouble(self) -> Failure | None:
        return self._last_used.trouble

    async def serve(self) -> NoReturn:
        async with trio.open_nursery() as nursery:
            for resident in self._residents.values():
                nursery.start_soon(resident.serve)
        raise AssertionError("only cancellation ends a resident")

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if not request.workspace.folder.is_dir():  # OpenCode would accept it, and fail obscurely
            raise AgentError(Failure.FOLDER_GONE)
        self._last_used = self._residents[reach_of(request, self._profile)]
        async with self._last_used.turn() as server:
            return await server.run_turn(request, emit)

    async def end_commands(self, thread: str) -> None:
        """ACP has no commands that outlive their turn."""

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        """A session that claw did not start cannot be adopted."""
        return None

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        return []

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        return None
