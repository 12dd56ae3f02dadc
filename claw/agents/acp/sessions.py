"""The sessions that one ACP process has open, and how each is made ready for a turn."""

import secrets
import time
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Raw

from claw.agents.acp import wire
from claw.agents.acp.offers import Offers
from claw.agents.acp.permissions import can_confine, grants_everything
from claw.agents.acp.questions import tools_of
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.settings import (
    Setting,
    asking_settings,
    effort_setting,
    is_planning,
    model_setting,
)
from claw.agents.acp.usage import Meter
from claw.agents.launch import grants_for
from claw.agents.rpc import METHOD_NOT_FOUND, Future, Rpc, RpcError, parse_result
from claw.config.profiles import Profile
from claw.core.features import ModelOffer
from claw.core.turns import AgentError, Failure, Tool, TurnRequest

MAX_OPEN_SESSIONS = 1024  # in one process; past it, the longest idle is closed

# Takes a session's key and its tools, and returns its `mcpServers`.
ServersFor = Callable[[str, Sequence[Tool]], list[dict[str, object]]]


class Session:
    """An open session, and what claw has to remember of it between turns."""

    def __init__(self, id: str, folder: Path, opening: Future[Raw], key: str, tools: Sequence[Tool]) -> None:
        self.id = id
        self.folder = folder
        self.opening = opening  # kept, since the agent goes on opening it even if the turn is stopped
        self.model: str | None = None  # what claw last set it to; empty if that may have failed
        self.options: wire.SessionReply | None = None  # as they were after claw last set the model
        self.effort: str | None = None  # what claw has set it to since; empty if that may have failed
        self.is_new = False
        self.opened = time.time()
        self.meter = Meter()
        self.key = key  # its calls of claw's tools carry it
        self.tools = {tool.name for tool in tools}


class Sessions:
    """Opens each session once. Copilot refuses to load an open one, and Gemini would replay all of it."""

    def __init__(
        self,
        rpc: Rpc,
        profile: Profile,
        own_mode: str,
        servers_for: ServersFor,
        known_defaults: MutableMapping[Path, str],
    ) -> None:
        self.capabilities = wire.Capabilities()
        self._rpc = rpc
        self._profile = profile
        self._own_mode = own_mode
        self._servers_for = servers_for
        self._quirks = Quirks()
        self.offers = Offers(rpc, profile, known_defaults)
        self._open: dict[str, Session] = {}  # the longest idle first

    def introduce(self, capabilities: wire.Capabilities, quirks: Quirks, environ: Mapping[str, str]) -> None:
        """Take note of which agent it is, once it has said so."""
        self.capabilities, self._quirks = capabilities, quirks
        self.offers.introduce(capabilities, quirks, environ)

    @property
    def reopening_method(self) -> str | None:
        """How a session of another process is opened. Without one, each lives as long as its process."""
        if "resume" in self.capabilities.session_capabilities:
            return "session/resume"
        return "session/load" if self.capabilities.load_session else None

    async def prepare(self, request: TurnRequest) -> tuple[Session, str]:
        """The turn's session, set to ask first, and its model's name. Raises `AgentError` or `RpcError`."""
        before = self.get(request.thread or "")
        session = await (self._find(request.thread, request) if request.thread else self._create(request))
        opened = await self._wait_until_open(session)
        is_reopened = session is not before and not session.is_new
        if is_reopened and self._quirks.tells_cost_when_asked and not request.toolless:
            unknown_command = [wire.text_block("", self._own_mode)]  # nothing waits for the reply
            self._rpc.request("session/prompt", {"sessionId": session.id, "prompt": unknown_command})
        await self._make_it_ask(session, opened, request)
        model = await self._choose_model(session, model_setting(opened), request)
        await self._choose_effort(session, session.options or opened, request)
        return session, model

    def get(self, thread: str) -> Session | None:
        return self._open.get(thread)

    def holds(self, thread: str) -> bool:
        return thread in self._open

    def is_outdated_for(self, request: TurnRequest) -> bool:
        """Whether the turn needs a tool or a command that has appeared since its session was opened."""
        if (session := self._open.get(request.thread or "")) is None:
            return False
        listed = self.offers.known_commands(session.id)
        if request.purpose in ("compact", "review") and listed is None:
            return True
        if request.purpose == "command" and all(each.name != request.command for each in listed or ()):
            return True
        return any(tool.name not in session.tools for tool in tools_of(request, self._quirks.ask_tool))

    async def list_commands(self, folder: Path) -> list[wire.Command]:
        """Raises `RpcError`."""
        here = [each.id for each in self._open.values() if each.folder == folder]
        return await self.offers.list_commands(folder, here)

    async def list_models(self, folder: Path, chosen: str | None) -> list[ModelOffer]:
        """Raises `RpcError`."""
        using = (each.options for each in self._open.values() if chosen and each.model == chosen)
        return await self.offers.list_models(folder, chosen, next(filter(None, using), None))

    def folder_of(self, thread: str) -> Path | None:
        return self._open[thread].folder if thread in self._open else None

    def let_go(self, thread: str) -> None:
        """Close a session that goes on elsewhere. If the agent cannot, it still `holds` an outdated copy."""
        if thread in self._open and "close" in self.capabilities.session_capabilities:
            self._close(self._open[thread])

    async def _create(self, request: TurnRequest) -> Session:
        folder = request.workspace.folder
        key, tools = self._new_key(), tools_of(request, self._quirks.ask_tool)
        opening = self._rpc.request("session/new", wire.place(folder, self._servers_for(key, tools)))
        opened = self.offers.note_new(folder, parse_result(await opening.get(), wire.SessionReply))
        session = self._keep(Session(opened.session_id, folder, opening, key, tools))
        session.is_new = True
        return session

    async def _find(self, thread: str, request: TurnRequest) -> Session:
        session, method, folder = self._open.get(thread), self.reopening_method, request.workspace.folder
        if session and session.folder == folder:
            return self._keep(session)
        if not method:
            raise AgentError(Failure.THREAD_GONE)
        if session and (closing := self._close(session)):  # it would go on working in the other folder
            with suppress(RpcError):
                await closing.get()
        key, tools = self._new_key(), tools_of(request, self._quirks.ask_tool)
        self.offers.forget_commands(thread)
        place = wire.place(folder, self._servers_for(key, tools))
        session = Session(
            thread, folder, self._rpc.request(method, {"sessionId": thread, **place}), key, tools
        )
        session.meter.cost = None
        return self._keep(session)

    def _new_key(self) -> str:
        return "shared" if self._quirks.shares_servers else secrets.token_hex(16)

    def _keep(self, session: Session) -> Session:
        self._open.pop(session.id, None)
        self._open[session.id] = session
        if len(self._open) > MAX_OPEN_SESSIONS:
            self._close(next(iter(self._open.values())))
        return session

    def _close(self, session: Session) -> Future[Raw] | None:
        del self._open[session.id]
        if "close" in self.capabilities.session_capabilities:
            return self._rpc.request("session/close", {"sessionId": session.id})
        return None

    async def _wait_until_open(self, session: Session) -> wire.SessionReply:
        try:
            reply = await session.opening.get()
        except RpcError as error:
            self._open.pop(session.id, None)
            if error.code == wire.AUTH_REQUIRED:
                raise
            raise AgentError(Failure.THREAD_GONE) from error  # OpenCode and Gemini give no clearer code
        return parse_result(reply, wire.SessionReply)

    async def _make_it_ask(self, session: Session, opened: wire.SessionReply, request: TurnRequest) -> None:
        """Set the mode before every turn, since the model can change it and not all agents report that."""
        has_own_mode, allow = can_confine(self._profile), grants_for(request, self._profile)
        # OpenCode's plan mode has claw's rules only in a process that may only read.
        plans = request.purpose == "plan" and request.workspace.sandbox == "read-only"
        leaves_plan = False
        if not has_own_mode and is_planning(opened) and not session.is_new:
            # Either an earlier turn has left it so, or the user's settings say that it may only plan.
            leaves_plan = not is_planning(await self.offers.new_session_in(session.folder))
        for setting, value in asking_settings(
            opened, self._own_mode, has_own_mode=has_own_mode, plans=plans, leaves_plan=leaves_plan
        ):
            result = setting.current
            if value is not None:
                with suppress(RpcError):
                    result = setting.value_after(await self._set(session, setting, value)) or value
            if result != value and (has_own_mode or not grants_everything(request, allow)):
                cause = (
                    f'it would not ask first, so "allow" could not hold it; check its {setting.name} setting'
                )
                raise AgentError(Failure.CANNOT_START, f"{cause} and its args")

    async def _choose_model(self, session: Session, setting: Setting, request: TurnRequest) -> str:
        current = setting.current if session.model is None else session.model
        if not request.thread:  # an older session opens with whichever model it had last
            current = session.model = current or self.offers.unlisted_model
        chosen = request.model or await self.offers.default_model(session.folder, setting)
        wanted = setting.value_called(chosen or setting.current or self.offers.unlisted_model or current)
        if wanted != current:
            session.model = ""
            try:
                changed = await self._set(session, setting, wanted)
            except RpcError as error:
                if error.code == METHOD_NOT_FOUND:
                    raise AgentError(Failure.MODEL_ERROR, "this agent offers no choice of model") from error
                raise
            session.model = wanted
            if changed.config_options:  # each model has its own efforts
                session.options, session.effort = changed, None
        return setting.label(wanted)

    async def _choose_effort(
        self, session: Session, options: wire.SessionReply, request: TurnRequest
    ) -> None:
        """An effort that the model lacks counts as none, since a chat's choice may outlive its model."""
        if (setting := effort_setting(options)) is None:
            return
        wanted = setting.value_called(request.effort or "")
        if not setting.offers(wanted):
            wanted = self.offers.default_effort(setting, session.folder)
        if wanted != (setting.current if session.effort is None else session.effort):
            session.effort = ""
            await self._set(session, setting, wanted)
            session.effort = wanted

    async def _set(self, session: Session, setting: Setting, value: str) -> wire.SessionReply:
        """Raises `RpcError`."""
        return await self._rpc.call(*setting.request(session.id, value), wire.SessionReply)
