"""A seat in a discussion: which agent speaks from it, with which models, and what that agent may touch."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from pathlib import Path

import trio
from msgspec import Struct

from claw.config.settings import CLAWMESSENGER, Settings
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
from claw.texts.phrase import Language


def for_reading(workspace: Workspace) -> Workspace:
    """Its folder alone, read-only. Where a level was chosen, claw's sandbox enforces that too."""
    reading = Workspace(workspace.folder, "read-only")
    return reading.at("read") if workspace.access else reading


class AgentThread(Struct):
    """The agent thread that a discussion's turns share. `Seat.ask` keeps its id up to date."""

    id: str | None = None  # None: the next turn starts a new thread


class Seat(Struct, frozen=True, kw_only=True):
    """All that is needed to run an agent for one member of a discussion."""

    node_id: str
    pool: TurnPool
    workspace: Workspace
    toolless: bool = True
    models: tuple[str, ...] = ()  # those that the coordinator may ask for
    default_model: str | None = None
    language: Language = "zh"  # of the headings in the minutes
    agent: str = BUILTIN
    silence_timeout: float = inf  # seconds
    local: bool = False  # in the user's own roundtable: it reads the project, and may wrap its JSON in prose
    current: Callable[[], "Seat"] | None = None  # the same seat with the rights that the settings give now

    async def ask(
        self,
        prompt: str,
        thread: AgentThread,
        *,
        route: str | None = None,
        schema: Mapping[str, object] | None = None,
        emit: Emit = lambda _event: None,
    ) -> str:
        """Run one agent turn and return its answer, holding a turn slot for just that long.

        `route` names the model for this turn. Raises `AgentError`, or `Invalid` for a route that is not in
        the catalog, which never reaches the agent.
        """
        model = resolve(route, self.models) or self.default_model

        def on_event(event: TurnEvent) -> None:
            if isinstance(event, TurnStarted):
                thread.id = event.thread
            emit(event)

        async with self.pool.slot(lambda _place: None, background=True):
            agent = self.pool.agents.named(self.agent)
            # Checked for each turn, because the agent's profile may have been edited since it was seated.
            if self.local and not self.pool.agents.reads_only(self.agent):
                raise AgentError(Failure.NO_SUCH_AGENT, self.agent)
            seat = self._with_current_rights()
            while True:
                resumed = thread.id
                request = TurnRequest(
                    prompt,
                    seat.workspace,
                    resumed,
                    model,
                    toolless=seat.toolless,
                    output_schema=schema,
                    unlisted=True,
                )
                try:
                    return await Silence(self.silence_timeout).watch(agent, request, on_event)
                except AgentError as error:
                    # Each prompt holds the whole discussion so far, so a new thread can carry on.
                    if error.failure in (Failure.THREAD_GONE, Failure.CONTEXT_FULL):
                        thread.id = None
                    if error.failure is not Failure.THREAD_GONE or resumed is None:
                        raise

    def _with_current_rights(self) -> "Seat":
        """They may have been narrowed during the wait for a slot. Raises `AgentError`."""
        try:
            return self.current() if self.current else self
        except OSError as error:
            raise AgentError(Failure.FOLDER_GONE) from error


class SeatFactory:
    """Makes this node's seat in ClawMessenger's discussions, with the rights that `discussionAccess` gives.

    Strangers write those prompts and read the answers. So by default the agent has no tools, and works in an
    empty temporary folder.
    """

    def __init__(self, settings: Settings, pool: TurnPool) -> None:
        self.settings = settings
        self._pool = pool
        self._empty_folder: Path | None = None

    def make(self, node_id: str) -> Seat:
        """Raises `OSError` if the empty folder cannot be made."""
        return Seat(
            node_id=node_id,
            pool=self._pool,
            workspace=self._workspace(),
            toolless=self.settings.discussion_access == "none",
            models=self.settings.models,
            default_model=self.settings.model,
            current=partial(self.make, node_id),
        )

    async def aclose(self) -> None:
        """Delete the empty folder, even in a cancelled task."""
        if folder := self._empty_folder:
            self._empty_folder = None
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(partial(shutil.rmtree, folder, ignore_errors=True))

    def _workspace(self) -> Workspace:
        match self.settings.discussion_access, self.settings.projects_of(CLAWMESSENGER):
            case "full", [first, *_]:
                return first.workspace
            case "read", [first, *_]:
                return for_reading(first.workspace)
        # Some systems delete old temporary folders, so it may have to be made again.
        if self._empty_folder is None or not self._empty_folder.is_dir():
            self._empty_folder = Path(tempfile.mkdtemp(prefix="claw-discussion-"))
        return Workspace(self._empty_folder, "read-only")
