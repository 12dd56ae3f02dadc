"""A place at the table: who speaks from it, and what that agent may touch."""

from collections.abc import Mapping
from math import inf
from typing import Literal

from msgspec import Struct

from claw.core.pool import TurnPool
from claw.core.silence import Silence
from claw.core.turns import (
    BUILTIN,
    AgentError,
    Emit,
    Failure,
    TurnEvent,
    TurnRequest,
    TurnStarted,
    Workspace,
)
from claw.discussion.models import resolve


class Thread:
    """The agent thread that a discussion's turns share. It has no id until one of them has started."""

    def __init__(self) -> None:
        self.id: str | None = None


class Seat(Struct, frozen=True, kw_only=True):
    node_id: str
    runner: TurnPool
    workspace: Workspace
    toolless: bool = True
    models: tuple[str, ...] = ()
    default_model: str | None = None
    language: Literal["zh", "en"] = "zh"
    agent: str = BUILTIN
    patience: float = inf  # seconds for which the agent may be silent
    local: bool = False  # at the user's own table: it reads the project, and may wrap its JSON in prose

    async def ask(
        self,
        prompt: str,
        thread: Thread,
        *,
        route: str | None = None,
        schema: Mapping[str, object] | None = None,
        emit: Emit = lambda _event: None,
    ) -> str:
        """Run one agent turn, holding a slot for just that long.

        Raises `AgentError`, or `Invalid` for an unlisted route, which never reaches the agent.
        """
        model = resolve(route, self.models) or self.default_model

        def on_event(event: TurnEvent) -> None:
            if isinstance(event, TurnStarted):
                thread.id = event.thread
            emit(event)

        async with self.runner.slot(lambda _place: None, background=True):
            agent = self.runner.agents.named(self.agent)
            if self.local and not self.runner.agents.reads_only(self.agent):  # its profile has been edited
                raise AgentError(Failure.NO_SUCH_AGENT, self.agent)
            while True:
                resumed = thread.id
                request = TurnRequest(
                    prompt,
                    self.workspace,
                    resumed,
                    model,
                    toolless=self.toolless,
                    output_schema=schema,
                    unlisted=True,
                )
                try:
                    return await Silence(self.patience).watch(agent, request, on_event)
                except AgentError as error:
                    if error.failure in (Failure.THREAD_GONE, Failure.CONTEXT_FULL):
                        thread.id = None  # each prompt carries the story so far, so a new thread can go on
                    if error.failure is not Failure.THREAD_GONE or resumed is None:
                        raise
