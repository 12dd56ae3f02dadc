"""The tool by which the main agent hands a task to a profile."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from claw.chat.chat import Chat
from claw.chat.services import Services
from claw.chat.turn.blocked import BlockNotices
from claw.chat.turn.progress import Indicators, LateMessages
from claw.chat.turn.usage import UsageMeter
from claw.config.profiles import Profile, enabled_profile
from claw.config.settings import Settings
from claw.core.capabilities import Traits
from claw.core.inbound import Event
from claw.core.inquiries import Ask
from claw.core.silence import Silence
from claw.core.turns import (
    AgentError,
    Approve,
    Brief,
    Commentary,
    Tool,
    ToolActivity,
    ToolResult,
    TurnEvent,
    TurnRequest,
    TurnStarted,
    Workspace,
)
from claw.texts import paragraphs

NAME = "external_coding_agent"
MAX_CALLS = 25  # in one turn
MAX_RESULT = 50_000  # characters; the end is kept


class _Arguments(Struct, frozen=True):
    """The arguments of a call."""

    task: Annotated[str, Meta(pattern=r"\S", description="In full: the agent has not seen this conversation")]
    profile: Annotated[str, Meta(description="A name or an alias; leave it out for the chat's own")] = ""
    mode: Literal["run", "analyze", "edit", "review", "debug"] = "run"
    working_dir: Annotated[str, Meta(description="A folder inside the workspace")] = ""
    context_files: tuple[str, ...] = ()
    extra_instructions: str = ""
    timeout: Annotated[int, Meta(ge=10, le=3600, description="Seconds")] | UnsetType = UNSET


# Codex works through it in every turn, so it is kept plain: no field is a union.
SCHEMA = msgspec.json.schema(_Arguments)["$defs"]["_Arguments"]
del SCHEMA["description"]  # the docstring above, which is not for the model
DESCRIPTION = (
    "Hand a task to another coding agent on this machine, and get its report. Call it when the user "
    "asks for one by name, even one that has been added since this list was made."
)


def silence_timeout(traits: Traits, settings: Settings) -> float:
    """How long an agent may be silent. A plain command may print only at its end, and has its own timeout."""
    return settings.silence_timeout if traits.reports_progress else math.inf


class Delegation:
    """The tool, bound to one turn. A call runs inside that turn, in its slot, and is cancelled with it."""

    def __init__(
        self,
        services: Services,
        chat: Chat,
        event: Event,
        workspace: Workspace,
        approve: Approve | None,
        ask_as: Callable[[str], Ask | None],
        silence: Silence,
        indicators: Indicators,
        late_messages: LateMessages,
        blocks: BlockNotices,
    ) -> None:
        self._services = services
        self._agents = services.pool.agents
        self._chat = chat
        self._workspace = workspace
        self._event = event
        self._approve = approve
        self._ask_as = ask_as  # given an agent's name
        self._silence = silence
        self._indicators = indicators
        self._late_messages = late_messages
        self._blocks = blocks
        self._calls = 0

    @property
    def tool(self) -> Tool:
        return Tool(NAME, f"{DESCRIPTION} {self._menu()}", SCHEMA, self._call)

    def _offered(self) -> list[Profile]:
        """An agent that cannot be kept from writing would be a way out of `read-only` for the model."""
        may_write = self._workspace.sandbox != "read-only"
        willing = (profile for profile in self._services.profiles.enabled() if profile.delegate)
        return [profile for profile in willing if may_write or self._agents.reads_only(profile.name)]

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
            if (profile := await self._services.store.retry(partial(self._choose, given.profile))) is None:
                trouble = self._services.profiles.trouble or ""
                return ToolResult(
                    f"Name a profile that is on offer. {self._menu()} {trouble}".strip(), ok=False
                )
            try:
                report = await self._run(profile.name, given)
            except AgentError as error:
                return ToolResult(self._chat.explain(error, profile.name), ok=False)
        if len(report) > MAX_RESULT:
            report = f"[…]{report[-MAX_RESULT:]}"
        return ToolResult(report.strip() or "It finished without saying anything.")

    def _choose(self, name: str) -> Profile | None:
        offered = self._offered()
        if name := name.strip() or self._services.choices(self._chat).route.profile or "":
            return enabled_profile(offered, name)
        return offered[0] if len(offered) == 1 else None

    async def _run(self, name: str, given: _Arguments) -> str:
        """Run the task on a thread of its own and with no tools, so that it cannot delegate further."""
        call, commentary = self._calls, []
        usage = UsageMeter(self._services, self._chat, self._event, name)

        def on_event(event: TurnEvent) -> None:
            self._blocks.take(name, event)
            usage.take(event)
            match event:
                case TurnStarted(thread):
                    self._services.background(self._chat).include(name, thread)
                case ToolActivity(item):
                    self._indicators.take(replace(event, item=f"delegated-{call}-{item}"))
                case Commentary(text):
                    commentary.append(text)

        timeout = given.timeout or None
        brief = Brief(given.mode, given.working_dir, given.context_files, given.extra_instructions, timeout)
        silence = Silence(silence_timeout(self._agents.traits(name), self._services.settings))
        request = TurnRequest(
            given.task,
            self._workspace,
            brief=brief,
            approve=self._approve,
            on_commands_ended=self._late_messages.commands_ended,
            ask=self._ask_as(name),
            on_recount=usage.recount,
        )
        try:
            with self._indicators.watching(silence):
                answer = await silence.watch(self._agents.named(name), request, on_event)
        finally:
            usage.record(is_delegated=True)
        return paragraphs(*commentary, answer)
