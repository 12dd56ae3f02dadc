"""One ACP process, and the sessions that it has open."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import msgspec
import trio

from claw.agents.acp import wire
from claw.agents.acp.afterwords import Afterwords
from claw.agents.acp.permissions import HARMLESS, Reach, can_confine, describe, guarded, new_mode, permits
from claw.agents.acp.turn import TurnMachine
from claw.agents.consent import approver, consents
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import environment_for, resolve_command
from claw.agents.peer import Peer
from claw.agents.process import Child, open_child
from claw.agents.promise import Promise
from claw.agents.rpc import Question, RpcError, parse_result
from claw.config.profiles import Profile
from claw.core.errors import ungrouped
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnRequest, TurnStarted

MAX_QUESTIONS = 64  # open at once in one turn; more are refused
CANCEL_AGAIN = 0.1  # seconds; a cancel that overtakes its prompt is ignored


class Timeouts(msgspec.Struct, frozen=True):
    """In seconds."""

    start: float = 60.0
    stop: float = 1.5  # then the agent is killed
    idle_process: float = 600.0


class _Turn:
    def __init__(self, request: TurnRequest, nursery: trio.Nursery) -> None:
        self.request = request
        self.nursery = nursery
        self.machine = TurnMachine()
        self.changed = Wakeup()
        self.questions: dict[Question, tuple[str, trio.CancelScope]] = {}  # with the call that each is about
        self.stopping = False

    async def relay(self, emit: Emit) -> None:
        while True:
            await self.changed.wait()
            for event in self.machine.take_events():
                emit(event)

    def withdraw_questions(self) -> None:
        self.stopping = True
        while self.questions:
            question, (_, scope) = self.questions.popitem()
            scope.cancel()
            question.answer(wire.WITHDRAWN)

    def receive(self, update: wire.Update) -> None:
        self.machine.receive(update)
        self.changed.ring()
        for call, scope in self.questions.values():
            if call == update.tool_call_id and update.status in ("completed", "failed"):
                scope.cancel()


class AcpServer(Peer):
    def __init__(self, child: Child, profile: Profile, timeouts: Timeouts, mode: str) -> None:
        super().__init__(child, self._route, self._take_question)
        self._allow = profile.allow
        self._mode = mode if can_confine(profile) else None
        self._timeouts = timeouts
        self._abilities = wire.Abilities()
        self._default_model = ""
        self._turns: dict[str, _Turn] = {}
        self.afterwords = Afterwords()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        try:
            blocks = await trio.to_thread.run_sync(wire.prompt_blocks, request, self._abilities)
            self.afterwords.mute(request.thread or "")
            session, model = await self._open_session(request)
            if session in self._turns:  # a second prompt would join the first one's run
                raise AgentError(Failure.THREAD_BUSY)
            with ungrouped(Exception):
                async with trio.open_nursery() as nursery:
                    turn = self._turns[session] = _Turn(request, nursery)
                    reply = self.rpc.request("session/prompt", {"sessionId": session, "prompt": blocks})
                    try:
                        emit(TurnStarted(session, model))
                        await self._follow(turn, reply, emit)
                        self.afterwords.listen(session, request.on_afterword)
                    except BaseException:
                        turn.withdraw_questions()
                        await self._stop(session, reply)
                        raise
                    finally:
                        turn.withdraw_questions()
                        del self._turns[session]
            outcome = turn.machine.conclude(parse_result(await reply.get(), wire.Ending))
        except RpcError as error:
            raise wire.failure_of(error) from error
        for event in turn.machine.take_events():
            emit(event)
        if isinstance(outcome, AgentError):
            raise outcome
        return outcome

    async def _follow(self, turn: _Turn, reply: Promise[msgspec.Raw], emit: Emit) -> None:
        relaying = trio.CancelScope()

        async def await_end() -> None:
            with suppress(AgentError, RpcError):
                await reply.get()
            relaying.cancel()

        turn.nursery.start_soon(await_end)
        with relaying:
            await turn.relay(emit)
        turn.nursery.cancel_scope.cancel()

    async def _stop(self, session: str, reply: Promise[msgspec.Raw]) -> None:
        """Stop means stopped: an agent that does not confirm it goes, and other chats' turns with it."""
        with trio.move_on_after(self._timeouts.stop, shield=True):
            while True:
                self.rpc.notify("session/cancel", {"sessionId": session})
                with trio.move_on_after(CANCEL_AGAIN):
                    with suppress(AgentError, RpcError):
                        await reply.get()
                    return
        log.warning("killing an agent that did not stop", agent="acp")
        await self.kill()

    async def _open_session(self, request: TurnRequest) -> tuple[str, str]:
        """Its id and its model. No turn listens yet, so the history that a load replays is dropped."""
        place = {"cwd": str(request.workspace.folder), "mcpServers": []}
        if request.thread:
            opened = await self._reopen({"sessionId": request.thread, **place})
        else:
            opened = await self.rpc.call("session/new", place, wire.Opened)
        session = request.thread or opened.session_id
        setting = next((one for one in opened.config_options or [] if one.category == "model"), None)
        current = str(setting.current_value) if setting else ""
        if not request.thread:
            self._default_model = self._default_model or current
        model = request.model or self._default_model or current
        if model != current:
            if not setting:
                raise AgentError(Failure.MODEL_ERROR, "this agent offers no choice of model")
            choice = {"sessionId": session, "configId": setting.id, "value": model}
            await self.rpc.call("session/set_config_option", choice, wire.Wire)
        if self._mode:
            choice = {"sessionId": session, "configId": "mode", "value": self._mode}
            await self.rpc.call("session/set_config_option", choice, wire.Wire)
        return session, model

    async def _reopen(self, params: Mapping[str, object]) -> wire.Opened:
        if "resume" in self._abilities.session_capabilities:
            method = "session/resume"
        elif self._abilities.load_session:
            method = "session/load"
        else:
            return wire.Opened()  # it lives as long as the process; a prompt will tell
        try:
            reply = await self.rpc.request(method, params).get()
            return wire.Opened() if bytes(reply) == b"null" else parse_result(reply, wire.Opened)
        except RpcError as error:
            if error.code == wire.AUTH_REQUIRED:
                raise
            raise AgentError(Failure.THREAD_GONE) from error  # OpenCode gives no clearer cause

    def _route(self, method: str, params: msgspec.Raw) -> None:
        with suppress(*UNREADABLE):
            notice = msgspec.json.decode(params, type=wire.Notice)
            if method != "session/update":
                return
            if turn := self._turns.get(notice.session_id):
                turn.receive(notice.update)
            else:
                self.afterwords.receive(notice.session_id, notice.update)

    def _take_question(self, question: Question) -> None:
        if question.method != "session/request_permission":
            question.reject()
            return
        with suppress(*UNREADABLE):
            petition = msgspec.json.decode(question.params, type=wire.Petition)
            turn = self._turns.get(petition.session_id)
            if turn and not turn.stopping and len(turn.questions) < MAX_QUESTIONS:
                scope = trio.CancelScope()
                turn.questions[question] = petition.tool_call.tool_call_id, scope
                turn.nursery.start_soon(self._answer, turn, petition, question, scope)
                return
        question.answer(wire.WITHDRAWN)

    async def _answer(
        self, turn: _Turn, petition: wire.Petition, question: Question, scope: trio.CancelScope
    ) -> None:
        reply: object = wire.WITHDRAWN
        with scope:
            granted = await self._decide(turn, petition.tool_call)
            await trio.lowlevel.checkpoint_if_cancelled()  # a stop outranks a yes
            reply = petition.reply(granted=granted)
        question.answer(reply)
        turn.questions.pop(question, None)

    async def _decide(self, turn: _Turn, call: wire.Update) -> bool:
        """Every permission is decided here."""
        await trio.lowlevel.checkpoint_if_cancelled()
        known = turn.machine.known_call(call.tool_call_id)
        kind = call.kind or known.kind or "other"
        if kind == "other" and known.kind in HARMLESS:  # how OpenCode asks to read outside its folder
            kind = "read"
        paths = [location.path for location in call.locations or known.locations or []]
        if permits(kind, paths, turn.request, self._allow):
            return True
        if approve := approver(turn.request):
            return await consents(approve, describe(call, known, turn.request.workspace.folder))
        turn.machine.note_refusal(call)
        return False

    async def _shake_hands(self) -> str:
        hello = {"protocolVersion": wire.VERSION, "clientCapabilities": {}}
        try:
            greeting = await self.rpc.call("initialize", hello, wire.Greeting)
        except RpcError as error:
            raise AgentError(Failure.CANNOT_START, "it does not speak ACP; check args") from error
        self._abilities = greeting.agent_capabilities
        return greeting.agent_info.version if greeting.agent_info else ""


@asynccontextmanager
async def open_acp_server(
    profile: Profile, environ: Mapping[str, str], timeouts: Timeouts, reach: Reach
) -> AsyncIterator[AcpServer]:
    """Start an agent that is ready for turns, or raise `AgentError`."""
    argv = [str(resolve_command(profile, environ)), *profile.args]
    mode = new_mode()
    env = guarded(environment_for(profile, environ), reach, mode)
    async with open_child(argv, env, cwd="/") as child:
        with ungrouped(AgentError):
            async with trio.open_nursery() as nursery:
                server = AcpServer(child, profile, timeouts, mode)
                nursery.start_soon(server.listen)
                nursery.start_soon(server.afterwords.serve)
                await server.greet(server._shake_hands, timeouts.start)
                yield server
                nursery.cancel_scope.cancel()
