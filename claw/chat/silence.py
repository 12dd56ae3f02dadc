"""Stopping an agent that has gone quiet."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from claw.core.turns import Agent, AgentError, Emit, Failure, TurnEvent, TurnRequest


class Silence:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pauses = 0
        self._scope = trio.CancelScope()

    async def watch(self, agent: Agent, request: TurnRequest, emit: Emit) -> str:
        def hear(event: TurnEvent) -> None:
            self._restart()
            emit(event)

        with trio.move_on_after(self._seconds) as self._scope:
            return await agent.run_turn(request, hear)
        raise AgentError(Failure.SILENT, f"{self._seconds:g} s")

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
