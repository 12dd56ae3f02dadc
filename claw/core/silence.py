"""Noticing and stopping an agent that has gone quiet, or that cannot reach its model."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import trio
from msgspec.structs import replace

from claw.core.inquiries import Ask, Inquiry, NoResponse, Response
from claw.core.recent import Recent
from claw.core.turns import (
    Agent,
    AgentError,
    Approve,
    Consent,
    Emit,
    Failure,
    Permission,
    Retrying,
    TextDropped,
    ToolActivity,
    TurnEvent,
    TurnRequest,
)
from claw.core.usage import ContextUsage, Cost, RateLimits

RETRY_FOR = 600.0  # seconds; by itself, Codex would retry for ever


class Silence:
    """A timeout for one turn that starts again at each sign of life, and rests while a person is asked.

    A retry is no sign of life. An agent that only retries is stopped after `RETRY_FOR`, if not sooner.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pauses = 0
        self._scope = trio.CancelScope()
        self._heard_at = math.inf
        self._retrying_since = math.inf
        self._commands = Recent[str, None]()  # those that still run
        self._retry_failure = Failure.MODEL_UNREACHABLE
        self.retry_cause = ""

    @property
    def quiet_for(self) -> float:
        """Seconds without a sign of life, unless that is to be expected, as it is while a command runs."""
        if self._pauses or self._commands or self._seconds == math.inf:
            return 0
        return max(trio.current_time() - self._heard_at, 0)

    @property
    def retrying_for(self) -> float:
        """Seconds for which the agent has done nothing but retry."""
        return max(trio.current_time() - self._retrying_since, 0)

    async def watch(self, agent: Agent, request: TurnRequest, emit: Emit) -> str:
        def hear(event: TurnEvent) -> None:
            self._take(event)
            emit(event)

        if request.approve:
            request = replace(request, approve=partial(self._wait_for_consent, request.approve))
        if request.ask:
            request = replace(request, ask=partial(self._wait_for_response, request.ask))
        with trio.CancelScope() as self._scope:
            self._restart()
            return await agent.run_turn(request, hear)
        if self._retrying_since < math.inf:
            raise AgentError(self._retry_failure, self.retry_cause)
        raise AgentError(Failure.SILENT, f"{self._seconds:g} s")

    async def _wait_for_consent(self, approve: Approve, permission: Permission) -> Consent:
        with self.paused():
            return await approve(permission)

    async def _wait_for_response(self, ask: Ask, inquiry: Inquiry) -> Response | NoResponse:
        with self.paused():
            return await ask(inquiry)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        self._restart()
        try:
            yield
        finally:
            self._pauses -= 1
            self._restart()

    def _take(self, event: TurnEvent) -> None:
        match event:
            case Retrying(cause, is_rate_limit):
                self.retry_cause = cause
                self._retry_failure = Failure.RATE_LIMITED if is_rate_limit else Failure.MODEL_UNREACHABLE
                self._retrying_since = min(self._retrying_since, trio.current_time())
                self._set_deadline()
            case TextDropped() | RateLimits() | ContextUsage() | Cost():
                pass  # they can come with a retry
            case ToolActivity(item, "command", _, status):
                # A server that was started earlier may log on, though the model is out of reach.
                is_news = item not in self._commands or self._retrying_since == math.inf
                self._commands.pop(item, None)
                if status == "running":
                    self._commands[item] = None
                if is_news:
                    self._restart()
            case _:
                self._restart()

    def _restart(self) -> None:
        self._heard_at, self._retrying_since = trio.current_time(), math.inf
        self._set_deadline()

    def _set_deadline(self) -> None:
        deadline = min(self._heard_at + self._seconds, self._retrying_since + RETRY_FOR)
        self._scope.deadline = math.inf if self._pauses else deadline
