"""The sessions that one ACP process has open, and how each is made ready for a turn."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec import Raw

from claw.agents.acp import wire
from claw.agents.acp.permissions import can_confine, grants_everything
from claw.agents.acp.quirks import Quirks
from claw.agents.acp.settings import Setting, asking_settings, model_setting
from claw.agents.launch import grants_for
from claw.agents.rpc import METHOD_NOT_FOUND, Future, Rpc, RpcError, parse_result
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Failure, TurnRequest

MAX_OPEN_SESSIONS = 1024  # in one process; past it, the longest idle is closed


class Session:
    """An open session, and what claw has to remember of it between turns."""

    def __init__(self, id: str, folder: Path, opening: Future[Raw]) -> None:
        self.id = id
        self.folder = folder
        self.opening = opening  # kept, since the agent goes on opening it even if the turn is stopped
        self.model: str | None = None  # what claw last set it to; empty if that may have failed
        self.opened = time.time()
        self.usage = wire.Usage()  # as the agent last reported it


class Sessions:
    """Opens each session once. Copilot refuses to load an open one, and Gemini would replay all of it."""

    def __init__(self, rpc: Rpc, profile: Profile, own_mode: str) -> None:
        self.capabilities = wire.Capabilities()
        self._rpc = rpc
        self._profile = profile
        self._own_mode = own_mode
        self._default_model: str | None = None  # that of a new session; empty if the agent does not tell
        self._unlisted_model = ""  # the default by the agent's arguments or environment
        self._can_try_session = False  # whether a session can be opened just to look at it
        self._open: dict[str, Session] = {}  # the longest idle first

    def introduce(self, capabilities: wire.Capabilities, quirks: Quirks, environ: Mapping[str, str]) -> None:
        """Take note of which agent it is, once it has said so."""
        self.capabilities = capabilities
        self._can_try_session = quirks.drops_empty_sessions or "delete" in capabilities.session_capabilities
        if quirks.model_variable:
            self._unlisted_model = _model_argument(self._profile.args) or environ.get(
                quirks.model_variable, ""
            )

    @property
    def reopening_method(self) -> str | None:
        """How a session of another process is opened. Without one, each lives as long as its process."""
        if "resume" in self.capabilities.session_capabilities:
            return "session/resume"
        return "session/load" if self.capabilities.load_session else None

    async def prepare(self, request: TurnRequest) -> tuple[Session, str]:
        """The turn's session, set to ask first, and its model's name. Raises `AgentError` or `RpcError`."""
        folder = request.workspace.folder
        session = await (self._find(request.thread, folder) if request.thread else self._create(folder))
        opened = await self._wait_until_open(session)
        await self._make_it_ask(session, opened, request)
        return session, await self._choose_model(session, model_setting(opened), request)

    def holds(self, thread: str) -> bool:
        return thread in self._open

    def folder_of(self, thread: str) -> Path | None:
        return self._open[thread].folder if thread in self._open else None

    def let_go(self, thread: str) -> None:
        """Close a session that goes on elsewhere. If the agent cannot, it still `holds` an outdated copy."""
        if thread in self._open and "close" in self.capabilities.session_capabilities:
            self._close(self._open[thread])

    async def _create(self, folder: Path) -> Session:
        opening = self._rpc.request("session/new", _place(folder))
        name = parse_result(await opening.get(), wire.SessionReply).session_id
        return self._keep(Session(name, folder, opening))

    async def _find(self, thread: str, folder: Path) -> Session:
        session, method = self._open.get(thread), self.reopening_method
        if session and session.folder == folder:
            return self._keep(session)
        if not method:
            raise AgentError(Failure.THREAD_GONE)
        if session and (closing := self._close(session)):  # it would go on working in the other folder
            with suppress(RpcError):
                await closing.get()
        opening = self._rpc.request(method, {"sessionId": thread, **_place(folder)})
        return self._keep(Session(thread, folder, opening))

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
        for setting, value in asking_settings(opened, self._own_mode, has_own_mode=has_own_mode):
            result = setting.current
            if value is not None:
                with suppress(RpcError):
                    result = await self._set(session, setting, value)
            if result != value and (has_own_mode or not grants_everything(request, allow)):
                cause = (
                    f'it would not ask first, so "allow" could not hold it; check its {setting.name} setting'
                )
                raise AgentError(Failure.CANNOT_START, f"{cause} and its args")

    async def _choose_model(self, session: Session, setting: Setting, request: TurnRequest) -> str:
        current = setting.current if session.model is None else session.model
        if not request.thread:  # an older session opens with whichever model it had last
            current = session.model = current or self._unlisted_model
            self._default_model = self._default_model or current
        chosen = request.model or await self._find_default_model(session.folder)
        wanted = setting.value_called(chosen or setting.current or self._unlisted_model or current)
        if wanted != current:
            session.model = ""
            try:
                await self._set(session, setting, wanted)
            except RpcError as error:
                if error.code == METHOD_NOT_FOUND:
                    raise AgentError(Failure.MODEL_ERROR, "this agent offers no choice of model") from error
                raise
            session.model = wanted
        return setting.label(wanted)

    async def _find_default_model(self, folder: Path) -> str:
        """The model of a new session, which a thread goes back to when the chat no longer chooses one."""
        if self._default_model is None and self._can_try_session:
            self._default_model = ""  # one try is enough
            with suppress(RpcError):
                trial = await self._rpc.call("session/new", _place(folder), wire.SessionReply)
                self._default_model = model_setting(trial).current
                if "delete" in self.capabilities.session_capabilities:
                    self._rpc.request("session/delete", {"sessionId": trial.session_id})
        return self._default_model or ""

    async def _set(self, session: Session, setting: Setting, value: str) -> str:
        """Change a setting, and return the value that it then has. Raises `RpcError`."""
        reply = await self._rpc.request(*setting.request(session.id, value)).get()
        return setting.value_after(parse_result(reply, wire.SessionReply)) or value


def _place(folder: Path) -> dict[str, object]:
    return {"cwd": str(folder), "mcpServers": []}


def _model_argument(args: Sequence[str]) -> str:
    """The value of `--model NAME` or `--model=NAME`."""
    words = [word for arg in args for word in arg.split("=", 1)]
    return next((value for flag, value in pairwise(words) if flag == "--model"), "")
