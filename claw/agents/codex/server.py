"""The connection to `codex app-server`: starting it, loading threads, and routing what it sends."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import trio
from msgspec.structs import replace

from claw.agents.approvals import approver
from claw.agents.background import CommandKeeper
from claw.agents.codex import wire
from claw.agents.codex.blocked import explaining_commands
from claw.agents.codex.failures import request_failure, start_failure
from claw.agents.codex.limits import windows_in
from claw.agents.codex.loading import load_thread, not_confined
from claw.agents.codex.own_commands import Skills
from claw.agents.codex.permissions import prepare_profile
from claw.agents.codex.requests import NO_TURN, RequestHandler
from claw.agents.codex.rollout import TurnRecord
from claw.agents.codex.settings import Setup, takes_questions, tool_set_of
from claw.agents.codex.thread import LoadedThread, SubAgents
from claw.agents.jsonlines import UNREADABLE
from claw.agents.live import RpcProcess, open_rpc_process
from claw.agents.rpc import Future, IncomingRequest, RpcError
from claw.core.errors import ungrouped
from claw.core.log import log
from claw.core.recent import Recent
from claw.core.turns import AgentError, Emit, Failure, TurnRequest, Workspace
from claw.system.process import Child

MAX_IDLE_THREADS = 100  # past it, the longest idle is unloaded early
UNLOAD_WAIT = 15.0  # seconds for Codex to confirm that a thread is closed

Asked = TypeVar("Asked", wire.ToolCall, wire.ApprovalRequest, wire.Elicitation, wire.UserInputRequest)


class CodexTimeouts(msgspec.Struct, frozen=True):
    """How long claw waits for Codex, and keeps what is idle, in seconds."""

    start: float = 30.0
    stop: float = 1.5  # then Codex is killed
    idle_thread: float = 300.0
    idle_process: float = 600.0


class AppServer(RpcProcess):
    """One app-server process, and the threads that it has loaded.

    Some ways to make Codex faster are passed up on purpose. A shorter list of root certificates, which it
    parses for each model call, would change whom it and its commands trust. Its commands use the snapshot of
    the login shell that a new thread takes. Its legacy history format is cheaper, but is not what it chooses
    for its own threads. A thread that was started ahead of its chat would hold stale settings.
    """

    def __init__(
        self,
        child: Child,
        nursery: trio.Nursery,
        timeouts: CodexTimeouts,
        commands: CommandKeeper | None = None,
        *,
        program: Path,
        environ: Mapping[str, str],
    ) -> None:
        super().__init__(child, self._on_notification, self._on_request)
        self._program = program
        self._environ = environ
        self._nursery = nursery
        self._timeouts = timeouts
        self._commands = commands or CommandKeeper()
        self._threads: dict[str, LoadedThread] = {}
        self._sub_agents = SubAgents()
        self.skills = Skills(self.rpc, environ)
        self._totals = Recent[str, wire.Tokens]()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        await self.skills.note_use_of(request.workspace.folder)
        thread = await self._find_thread(request, await self._setup_for(request))
        if thread.busy:
            raise AgentError(Failure.THREAD_BUSY)
        if not thread.is_confined:
            thread.lifetime.cancel()
            raise not_confined()
        record, home = None, Path(self._environ.get("HOME") or Path.home())
        if thread.setup.profile and thread.file:
            record = TurnRecord(Path(thread.file), request, home)
        with ungrouped(Exception):
            async with trio.open_nursery() as nursery:  # tool calls unwind while Codex is being stopped
                thread.begin(request, RequestHandler(request, self.rpc, nursery, record))
                emit = explaining_commands(request, home, emit)
                outcome = await self._follow_turn(thread, request, emit, record)
        if isinstance(outcome, AgentError):
            raise outcome
        return outcome

    def thread_named_in(self, environ: Mapping[str, str]) -> str | None:
        """The thread that a command with this environment runs for, even by way of a sub-agent."""
        thread = self._sub_agents.root(environ.get("CODEX_THREAD_ID", ""))
        return thread if thread in self._threads else None

    async def end_commands(self, name: str) -> None:
        if (thread := self._threads.get(name)) and not thread.busy:
            await self._stop(thread)

    async def unload(self, name: str) -> None:
        """Unload an idle thread, so that another process can take it. Raises `AgentError` if it is busy."""
        if (thread := self._threads.get(name)) is None:
            return
        if not thread.busy:
            thread.lifetime.cancel()
            await thread.unloaded.wait()
        if not (thread.is_free or self.rpc.closed):
            raise AgentError(Failure.THREAD_BUSY)

    def holds(self, name: str) -> bool:
        return name in self._threads

    async def clear_profile(self, name: str, folder: Path) -> None:
        """Load and unload a thread, which an earlier process may have left with a profile's name."""
        request = TurnRequest("", Workspace(folder), name)
        await self._find_thread(request, Setup("all"))
        await self.unload(name)

    async def _setup_for(self, request: TurnRequest) -> Setup:
        setup = Setup(tool_set_of(request), has_questions=takes_questions(request))
        if request.policy is None or request.toolless:
            return setup
        prepare = partial(prepare_profile, request.policy, request.workspace, self._program, self._environ)
        return replace(setup, profile=await trio.to_thread.run_sync(prepare), may_ask=bool(approver(request)))

    async def _follow_turn(
        self, thread: LoadedThread, request: TurnRequest, emit: Emit, record: TurnRecord | None
    ) -> str | AgentError:
        try:
            try:
                await thread.send(request, self.skills)
            except AgentError as error:  # nothing has started, so there is nothing to stop
                return error
            return await thread.follow(emit, record)
        except RpcError as error:
            return request_failure(error)
        except BaseException:
            if not self.rpc.closed:
                self._commands.expect_stop(thread.id)
            await self._stop(thread)
            raise
        finally:
            thread.release(self._timeouts.idle_thread)

    async def _stop(self, thread: LoadedThread) -> None:
        """Stop a thread. If Codex does not confirm that, it is killed, which fails other chats' turns too."""
        if self.rpc.closed:
            return
        with self.rpc.reply_timeout(self._timeouts.stop), suppress(AgentError, RpcError):
            await thread.stop()
            return
        if not (self.rpc.closed or thread.closed):
            log.warning("killing an agent that did not stop", agent="codex", thread=thread.id)
            await self.kill()

    async def _find_thread(self, request: TurnRequest, setup: Setup) -> LoadedThread:
        """The request's thread, loaded with that setup unless it is busy."""
        while True:
            thread = self._threads.get(request.thread or "")
            if thread is None:
                if self.rpc.closed:
                    raise AgentError(Failure.AGENT_DIED)
                loaded = Future[LoadedThread]()
                self._nursery.start_soon(self._hold_thread, request, setup, loaded)
                if (thread := await loaded.get()).setup.serves(setup):
                    return thread
            if not (thread.setup.serves(setup) or thread.busy):
                thread.lifetime.cancel()  # Codex ignores new settings for a thread that is loaded
            if not thread.lifetime.cancel_called:
                return thread
            await thread.unloaded.wait()  # Codex cannot resume a thread that is closing

    async def _hold_thread(self, request: TurnRequest, setup: Setup, loaded: Future[LoadedThread]) -> None:
        """Load a thread, and unload it when idle. In a task of its own, since the turn may be stopped."""
        outcome: LoadedThread | AgentError = AgentError(Failure.AGENT_DIED)
        try:
            thread = LoadedThread(
                await load_thread(self.rpc, request, setup), setup, self.rpc, self._sub_agents, self._totals
            )
            outcome = self._threads.setdefault(thread.id, thread)  # a stopped turn may have loaded it too
        except RpcError as error:
            outcome = request_failure(error)
        except AgentError as error:
            outcome = error
        finally:
            loaded.set(outcome)
        if isinstance(outcome, LoadedThread) and outcome is thread:
            await self._keep_until_idle(thread)

    async def _keep_until_idle(self, thread: LoadedThread) -> None:
        idle = [other for other in self._threads.values() if not (other.busy or other.lifetime.cancel_called)]
        if len(idle) > MAX_IDLE_THREADS:
            kept = self._commands.threads_with_commands(self.child)
            min(idle, key=lambda other: (other.id in kept, other.idle_timer.deadline)).lifetime.cancel()
        # Long enough, whatever the setting, for the turn that asked for the thread to take it.
        thread.release(max(self._timeouts.idle_thread, self._timeouts.stop))
        try:
            with thread.lifetime:
                await thread.idle_timer.wait(partial(self._commands.last_ran, self.child, thread.id))
                thread.lifetime.cancel()
            await self._commands.let_go(thread.id)
            with trio.move_on_after(UNLOAD_WAIT), suppress(AgentError, RpcError):
                await thread.unload()
                log.debug("thread unloaded", thread=thread.id)
        finally:
            del self._threads[thread.id]
            self._sub_agents.forget(thread.id)
            thread.mark_unloaded()

    def _on_notification(self, method: str, params: msgspec.Raw) -> None:
        if method == "account/rateLimits/updated":
            if windows := windows_in(params):
                for each in self._threads.values():
                    each.limits.add(windows)
            return
        if (notification := wire.read_notification(method, params)) is None:
            return
        self._sub_agents.receive(method, notification)
        if thread := self._threads.get(self._sub_agents.root(notification.thread_id)):
            thread.receive(method, notification)
            if notification.item and notification.item.command:
                self._commands.note_command(thread.id, notification.item.command)
        elif notification.token_usage:  # that of a resumed thread can come before the thread is known here
            self._totals[notification.thread_id] = notification.token_usage.total

    def _on_request(self, incoming: IncomingRequest) -> None:
        match incoming.method:
            case "item/tool/call":
                self._route(incoming, wire.ToolCall, RequestHandler.call_tool, wire.tool_reply(NO_TURN))
            case wire.COMMAND_APPROVAL | wire.EDIT_APPROVAL:
                self._route(incoming, wire.ApprovalRequest, RequestHandler.ask_approval, wire.DECLINE)
            case wire.ELICITATION:
                self._route(incoming, wire.Elicitation, RequestHandler.elicit, wire.DECLINE_TOOL)
            case wire.USER_INPUT:
                self._route(incoming, wire.UserInputRequest, RequestHandler.ask_questions, wire.NO_ANSWERS)
            case wire.PERMISSIONS_APPROVAL:
                incoming.answer(wire.NO_PERMISSIONS)
            case _:
                incoming.reject()

    def _route(
        self,
        incoming: IncomingRequest,
        shape: type[Asked],
        handle: Callable[[RequestHandler, Asked, IncomingRequest], None],
        refusal: object,
    ) -> None:
        """Hand a request to its thread's turn. It is refused if there is none, or if it cannot be read."""
        with suppress(*UNREADABLE):
            asked = msgspec.json.decode(incoming.params, type=shape)
            thread = self._threads.get(self._sub_agents.root(asked.thread_id))
            if thread and thread.requests:
                handle(thread.requests, asked, incoming)
                return
        incoming.answer(refusal)

    async def listen(self) -> None:
        try:
            await super().listen()
        finally:
            for thread in self._threads.values():
                thread.wake()

    async def _handshake(self) -> str:
        try:
            reply = await self.rpc.call("initialize", wire.HELLO, wire.InitializeReply)
            self.rpc.notify("initialized", {})
            status = await self.rpc.call("account/read", {}, wire.AccountReply)
        except RpcError as error:
            raise start_failure(error) from error
        if status.account is None and status.requires_openai_auth:
            raise AgentError(Failure.SIGNED_OUT)
        return reply.version


def open_app_server(
    program: Path, environ: Mapping[str, str], timeouts: CodexTimeouts, commands: CommandKeeper | None = None
) -> AbstractAsyncContextManager[AppServer]:
    """Start a Codex that is ready for turns, or raise `AgentError`."""
    make = partial(AppServer, timeouts=timeouts, commands=commands, program=program, environ=environ)
    return open_rpc_process([str(program), "app-server"], environ, make, timeouts.start)
