"""Stopping an agent that has gone quiet."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import trio
from msgspec.structs import replace

from claw.core.turns import (
    Agent,
    AgentError,
    Approve,
    Consent,
    Emit,
    Failure,
    Permission,
    TurnEvent,
    TurnRequest,
)


class Silence:
    """A timeout for one turn that starts again at each event, and rests while a person is asked."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pauses = 0
        self._scope = trio.CancelScope()

    async def watch(self, agent: Agent, request: TurnRequest, emit: Emit) -> str:
        def hear(event: TurnEvent) -> None:
            self._restart()
            emit(event)

        if request.approve:
            request = replace(request, approve=partial(self._wait_for_consent, request.approve))
        with trio.move_on_after(self._seconds) as self._scope:
            return await agent.run_turn(request, hear)
        raise AgentError(Failure.SILENT, f"{self._seconds:g} s")

    async def _wait_for_consent(self, approve: Approve, permission: Permission) -> Consent:
        with self.paused():
            return await approve(permission)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        self._restart()
        try:
            yield
        finally:
            self._pauses -= 1
            self._restart()

    def _restart(self) -> None:
        self._scope.relative_deadline = math.inf if self._pauses else self._seconds
