"""One app-server process, and the threads that it has loaded."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec
import trio

from claw.agents.codex import failures, wire
from claw.agents.codex.approvals import Approvals
from claw.agents.codex.calls import NO_TURN, ToolCalls
from claw.agents.codex.family import Families
from claw.agents.codex.launch import launch, shake_hands
from claw.agents.codex.thread import Thread
from claw.agents.codex.toolless import kit_of, overrides_for
from claw.agents.consent import approver
from claw.agents.jsonlines import UNREADABLE
from claw.agents.peer import Peer
from claw.agents.process import Child
from claw.agents.promise import Promise
from claw.agents.rpc import Question, RpcError
from claw.core.errors import ungrouped
from claw.core.log import log
from claw.core.turns import AgentError, Emit, Failure, TurnRequest

MAX_IDLE_THREADS = 100  # past it, the longest idle is unloaded early
UNLOAD_WAIT = 15.0  # seconds for Codex to confirm that a thread is closed


class Timeouts(msgspec.Struct, frozen=True):
    """In seconds."""

    start: float = 30.0
    stop: float = 1.5  # then Codex is killed
    idle_thread: float = 300.0
    idle_process: float = 600.0


class AppServer(Peer):
    def __init__(self, child: Child, nursery: trio.Nursery, timeouts: Timeouts) -> None:
        super().__init__(child, self._route, self._take_question)
        self._nursery = nursery
        self._timeouts = timeouts
        self._threads: dict[str, Thread] = {}
        self._families = Families()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        thread = await self._find_thread(request)
        if thread.busy:
            raise AgentError(Failure.THREAD_BUSY)
        with ungrouped(Exception):
            async with trio.open_nursery() as nursery:  # tool calls unwind while Codex is being stopped
                calls = ToolCalls(() if request.toolless else request.tools, nursery)
                thread.begin(request, calls, Approvals(approver(request), nursery))
                outcome = await self._see_through(thread, emit)
        if isinstance(outcome, AgentError):
            raise outcome
        return outcome

    async def end_commands(self, name: str) -> None:
        if (thread := self._threads.get(name)) and not thread.busy:
            await self._stop(thread)

    async def let_go(self, name: str) -> None:
        if (thread := self._threads.get(name)) is None:
            return
        if not thread.busy:
            thread.lease.cancel()
            await thread.unloaded.wait()
        if not (thread.is_free or self.rpc.closed):
            raise AgentError(Failure.THREAD_BUSY)

    async def _see_through(self, thread: Thread, emit: Emit) -> str | AgentError:
        try:
            return await thread.follow(emit)
        except RpcError as error:
            return failures.from_refusal(error)
        except BaseException:
            await self._stop(thread)
            raise
        finally:
            thread.release(self._timeouts.idle_thread)

    async def _stop(self, thread: Thread) -> None:
        """Stop means stopped: if Codex does not confirm it, Codex goes, and other chats' turns with it."""
        if self.rpc.closed:
            return
        with trio.move_on_after(self._timeouts.stop, shield=True), suppress(AgentError, RpcError):
            await thread.stop()
            return
        if not (self.rpc.closed or thread.closed):
            log.warning("killing an agent that did not stop", agent="codex", thread=thread.id)
            await self.kill()

    async def _find_thread(self, request: TurnRequest) -> Thread:
        while True:
            thread = self._threads.get(request.thread or "")
            if thread is None:
                if self.rpc.closed:
                    raise AgentError(Failure.AGENT_DIED)
                loaded = Promise[Thread]()
                self._nursery.start_soon(self._hold_thread, request, loaded)
                if (thread := await loaded.get()).kit == kit_of(request):
                    return thread
            if thread.kit != kit_of(request) and not thread.busy:
                thread.lease.cancel()  # Codex ignores new settings for a thread that is loaded
            if not thread.lease.cancel_called:
                return thread
            await thread.unloaded.wait()  # Codex cannot resume a thread that is closing

    async def _hold_thread(self, request: TurnRequest, loaded: Promise[Thread]) -> None:
        """A task of its own, so that a thread is unloaded even if its turn was stopped while it loaded."""
        outcome: Thread | AgentError = AgentError(Failure.AGENT_DIED)
        try:
            thread = await self._load(request)
            outcome = self._threads.setdefault(thread.id, thread)  # a stopped turn may have loaded it too
        except RpcError as error:
            outcome = failures.from_refusal(error)
        except AgentError as error:
            outcome = error
        finally:
            loaded.settle(outcome)
        if isinstance(outcome, Thread) and outcome is thread:
            await self._keep_until_idle(thread)

    async def _load(self, request: TurnRequest) -> Thread:
        default, overrides = None, {}
        if request.thread or request.model or kit_of(request) != "all":  # else the reply names the default
            folder = str(request.workspace.folder)
            config = (await self.rpc.call("config/read", {"cwd": folder}, wire.ConfigReply)).config
            # A thread keeps the last model that it used, so going back to the default takes its name.
            default = config.model or await self._built_in_model()
            overrides = await overrides_for(request, self.rpc, config)
        method = "thread/resume" if request.thread else "thread/start"
        params = wire.thread_params(request, (request.model or default) if default else None, overrides)
        reply = await self.rpc.call(method, params, wire.ThreadReply)
        model = default or reply.model
        return Thread(reply.thread.id, model, self.rpc, self._families, kit_of(request))

    async def _built_in_model(self) -> str | None:
        models = await self.rpc.call("model/list", {}, wire.Models)
        return next((model.id for model in models.data if model.is_default), None)

    async def _keep_until_idle(self, thread: Thread) -> None:
        idle = [other for other in self._threads.values() if not (other.busy or other.lease.cancel_called)]
        if len(idle) > MAX_IDLE_THREADS:
            min(idle, key=lambda other: other.lease.deadline).lease.cancel()
        # Long enough, whatever the setting, for the turn that asked for the thread to take it.
        thread.release(max(self._timeouts.idle_thread, self._timeouts.stop))
        try:
            with thread.lease:
                await trio.sleep_forever()
            with trio.move_on_after(UNLOAD_WAIT), suppress(AgentError, RpcError):
                await thread.unload()
                log.debug("thread unloaded", thread=thread.id)
        finally:
            del self._threads[thread.id]
            self._families.forget(thread.id)
            thread.mark_unloaded()

    def _route(self, method: str, params: msgspec.Raw) -> None:
        try:
            notice = msgspec.json.decode(params, type=wire.Notice)
        except UNREADABLE:
            return  # not about a thread
        self._families.receive(method, notice)
        if thread := self._threads.get(self._families.root(notice.thread_id)):
            thread.receive(method, notice)

    def _take_question(self, question: Question) -> None:
        if question.method == "item/tool/call":
            self._call_tool(question)
        elif question.method in (wire.COMMAND_APPROVAL, wire.EDIT_APPROVAL):
            self._seek_consent(question)
        elif (refusal := wire.refusal(question.method)) is not None:
            question.answer(refusal)
        else:
            question.reject()

    def _seek_consent(self, question: Question) -> None:
        with suppress(*UNREADABLE):
            petition = msgspec.json.decode(question.params, type=wire.Petition)
            thread = self._threads.get(self._families.root(petition.thread_id))
            if thread and thread.approvals:
                thread.approvals.start(petition, question)
                return
        question.answer(wire.DECLINE)

    def _call_tool(self, question: Question) -> None:
        try:
            call = msgspec.json.decode(question.params, type=wire.ToolCall)
        except UNREADABLE:
            question.reject()
            return
        thread = self._threads.get(self._families.root(call.thread_id))
        if thread and thread.calls:
            thread.calls.start(call, question)
        else:
            question.answer(wire.tool_reply(NO_TURN))

    async def listen(self) -> None:
        try:
            await super().listen()
        finally:
            for thread in self._threads.values():
                thread.wake()

    async def _shake_hands(self) -> str:
        try:
            return await shake_hands(self.rpc)
        except RpcError as error:
            raise AgentError(Failure.CANNOT_START, failures.from_refusal(error).detail) from error


@asynccontextmanager
async def open_app_server(
    binary: Path | None, environ: Mapping[str, str], timeouts: Timeouts
) -> AsyncIterator[AppServer]:
    """Start a Codex that is ready for turns, or raise `AgentError`."""
    async with launch(binary, environ) as child:
        with ungrouped(AgentError):
            async with trio.open_nursery() as nursery:
                server = AppServer(child, nursery, timeouts)
                nursery.start_soon(server.listen)
                await server.greet(server._shake_hands, timeouts.start)
                yield server
                nursery.cancel_scope.cancel()
