"""The tool by which the main agent hands a task to a profile."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

import msgspec
import trio
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from claw.chat.chat import Chat
from claw.config.profiles import Profile, enabled_profile
from claw.core.silence import Silence
from claw.core.turns import (
    AgentError,
    Approve,
    Brief,
    Emit,
    Tool,
    ToolActivity,
    ToolResult,
    TurnEvent,
    TurnRequest,
    TurnStarted,
    Workspace,
)
from claw.store.database import persist

NAME = "external_coding_agent"
MAX_CALLS = 25  # in one turn
MAX_RESULT = 50_000  # characters; the end is kept
TIDYING = 2.0  # seconds to end the commands that a run left behind


class _Arguments(Struct, frozen=True):
    task: Annotated[str, Meta(pattern=r"\S", description="In full: the agent has not seen this conversation")]
    profile: Annotated[str, Meta(description="A name or an alias; leave it out for the chat's own")] = ""
    mode: Literal["run", "analyze", "edit", "review", "debug"] = "run"
    working_dir: Annotated[str, Meta(description="A folder inside the workspace")] = ""
    context_files: tuple[str, ...] = ()
    extra_instructions: str = ""
    timeout: Annotated[int, Meta(ge=10, le=3600, description="Seconds")] | UnsetType = UNSET


# Codex works through it in every turn, so it is kept plain: no field is a union.
SCHEMA = msgspec.json.schema(_Arguments)["$defs"]["_Arguments"]
DESCRIPTION = (
    "Hand a task to another coding agent on this machine, and get its report. Call it when the user "
    "asks for one by name, even one that has been added since this list was made."
)


class Delegation:
    """Bound to one turn. A call runs inside that turn, so it uses its slot and is cancelled with it."""

    def __init__(
        self, chat: Chat, workspace: Workspace, silence: Silence, show: Emit, approve: Approve | None
    ) -> None:
        self._chat = chat
        self._workspace = workspace
        self._silence = silence
        self._show = show
        self._approve = approve
        self._calls = 0

    @property
    def tool(self) -> Tool:
        return Tool(NAME, f"{DESCRIPTION} {self._menu()}", SCHEMA, self._call)

    def _offered(self) -> list[Profile]:
        """An agent that cannot be kept from writing would be a way out of `read-only` for the model."""
        may_write, agents = self._workspace.sandbox != "read-only", self._chat.runner.agents
        return [
            p
            for p in self._chat.profiles.enabled()
            if p.delegate and (may_write or agents.reads_only(p.name))
        ]

    def _menu(self) -> str:
        rows = [f"{' or '.join((p.name, *p.aliases))} {p.description}".strip() for p in self._offered()]
        return f"Profiles on offer: {'; '.join(rows) or 'none'}."

    async def _call(self, raw: Mapping[str, object]) -> ToolResult:
        try:
            given = msgspec.convert({k: v for k, v in raw.items() if v is not None}, _Arguments, strict=False)
        except msgspec.ValidationError as error:
            return ToolResult(f"Bad arguments: {error}.", ok=False)
        self._calls += 1
        if self._calls > MAX_CALLS:
            return ToolResult(f"{NAME} takes {MAX_CALLS} calls a turn. Tell the user.", ok=False)
        with self._silence.paused():
            if (profile := await persist(partial(self._choose, given.profile))) is None:
                trouble = self._chat.profiles.trouble or ""
                return ToolResult(
                    f"Name a profile that is on offer. {self._menu()} {trouble}".strip(), ok=False
                )
            try:
                report = await self._run(profile.name, given)
            except AgentError as error:
                return ToolResult(await persist(partial(self._chat.explain, error, profile.name)), ok=False)
        if len(report) > MAX_RESULT:
            report = f"[…]{report[-MAX_RESULT:]}"
        return ToolResult(report.strip() or "It finished without saying anything.")

    def _choose(self, name: str) -> Profile | None:
        offered = self._offered()
        if name := name.strip() or self._chat.routing.profile or "":
            return enabled_profile(offered, name)
        return offered[0] if len(offered) == 1 else None

    async def _run(self, name: str, given: _Arguments) -> str:
        """On a thread of its own and with no tools, so it cannot delegate further."""
        chat, call, threads = self._chat, self._calls, []

        def hear(event: TurnEvent) -> None:
            if isinstance(event, TurnStarted):
                threads.append(event.thread)
            elif isinstance(event, ToolActivity):
                self._show(replace(event, item=f"delegated-{call}-{event.item}"))

        timeout = given.timeout or None
        brief = Brief(given.mode, given.working_dir, given.context_files, given.extra_instructions, timeout)
        agent = chat.runner.agents.named(name)
        request = TurnRequest(given.task, self._workspace, brief=brief, approve=self._approve)
        try:
            return await Silence(chat.patience(name)).watch(agent, request, hear)
        finally:
            with trio.move_on_after(TIDYING, shield=True), suppress(AgentError):
                for thread in threads:  # no later /stop could find it
                    await agent.end_commands(thread)
