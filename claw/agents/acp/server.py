"""The connection to one ACP process: its turns, and the routing of what it says and asks."""

import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from pathlib import Path

import msgspec
import trio

from claw.agents.acp import files, kimi_record, wire
from claw.agents.acp.late_messages import LateMessageJoiner
from claw.agents.acp.permissions import (
    guarded_arguments,
    guarded_environment,
    is_inside,
    is_wrapped,
    may_serve_files,
    new_mode,
)
from claw.agents.acp.prompt import WRITE_REFUSED, RunningPrompt
from claw.agents.acp.quirks import QUIRKS, Quirks
from claw.agents.acp.sessions import Session, Sessions
from claw.agents.acp.setup import Setup
from claw.agents.approvals import OpenRequests
from claw.agents.attached import include_directories
from claw.agents.decoding import decode
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import environment_for, resolve_command
from claw.agents.live import RpcProcess, open_rpc_process
from claw.agents.rpc import METHOD_NOT_FOUND, Future, IncomingRequest, RpcError, parse_result
from claw.config.profiles import Profile
from claw.core.errors import ungrouped
from claw.core.log import log
from claw.core.turns import AgentError, Emit, Failure, TurnRequest, TurnStarted
from claw.system.process import Child

CANCEL_AGAIN = 0.1  # seconds; a cancel that overtakes its prompt is ignored
OUTSIDE_REFUSED = RpcError(wire.INTERNAL_ERROR, "This tool reaches only the files in the project's folder.")
READ_REFUSED = RpcError(wire.INTERNAL_ERROR, "Too many files are being read at once.")


class AcpTimeouts(msgspec.Struct, frozen=True):
    """How long claw waits for the agent, and keeps an idle process, in seconds."""

    start: float = 60.0
    stop: float = 1.5  # then the agent is killed
    idle_process: float = 600.0


class AcpServer(RpcProcess):
    """One ACP process, and the sessions that it has open."""

    def __init__(
        self,
        child: Child,
        nursery: trio.Nursery,
        profile: Profile,
        timeouts: AcpTimeouts,
        mode: str,
        environ: Mapping[str, str],
        setup: Setup,
    ) -> None:
        super().__init__(child, self._on_notification, self._on_request)
        self._profile = profile
        self._timeouts = timeouts
        self._environ = environ  # the agent's
        self._quirks = Quirks()
        self._may_serve_files = may_serve_files(profile, setup.rights)
        self._policy = setup.sandbox.policy if setup.sandbox else None  # it also holds between turns
        self._is_wrapped = is_wrapped(profile)
        self.sessions = Sessions(self.rpc, profile, mode)
        self._prompts: dict[str, RunningPrompt] = {}
        self._reads = OpenRequests(nursery)  # of files, which an agent also makes between turns
        self._late_messages = LateMessageJoiner()
        nursery.start_soon(self._late_messages.serve)

    @property
    def can_reopen(self) -> bool:
        """Whether another process of this agent could go on with a session of this one."""
        return self.sessions.reopening_method is not None

    @property
    def _serves_files(self) -> bool:
        """Whether claw reads and writes files for the agent, in order to be able to refuse a write."""
        return self._quirks.writes_unasked and self._may_serve_files

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        blocks = await trio.to_thread.run_sync(wire.prompt_blocks, request, self.sessions.capabilities)
        # Nothing listens while the session opens, so a replay of its history is dropped.
        self._late_messages.mute(request.thread or "")
        was_open, preparing = self.sessions.holds(request.thread or ""), time.time()
        try:
            session, model = await self.sessions.prepare(request)
        except RpcError as error:
            raise wire.failure_of(error) from error
        if self._quirks.keeps_record and was_open and session.id not in self._prompts:
            await kimi_record.catch_up(self._environ, session.id, preparing)
            await self._wait_until_idle(session)
        if session.id in self._prompts:  # a second prompt would join the first one's run
            raise AgentError(Failure.THREAD_BUSY)
        began = time.time()
        with ungrouped(Exception):
            async with trio.open_nursery() as nursery:
                turn = RunningPrompt(request, self._profile, self._quirks, nursery)
                self._prompts[session.id] = turn
                reply = self.rpc.request("session/prompt", {"sessionId": session.id, "prompt": blocks})
                try:
                    emit(TurnStarted(session.id, model))
                    await turn.follow(reply, emit)
                    self._late_messages.listen(session.id, request.on_afterword)
                except BaseException:
                    turn.approvals.close()
                    await self._stop(session.id, reply)
                    raise
                finally:
                    turn.approvals.close()
                    del self._prompts[session.id]
        ending = await self._ending(session, reply)
        if self._quirks.keeps_record and turn.machine.is_speechless and not isinstance(ending, AgentError):
            ending = await kimi_record.failure_of_turn(self._environ, session.id, began) or ending
        outcome = turn.machine.conclude(ending)
        for event in turn.machine.take_events():
            emit(event)
        if isinstance(outcome, AgentError):
            raise outcome
        return outcome

    async def _wait_until_idle(self, session: Session) -> None:
        while not self.rpc.closed and await kimi_record.is_busy(self._environ, session.id, session.opened):
            with trio.move_on_after(kimi_record.LOOK_AGAIN):
                await self.disconnected.wait()

    async def _ending(self, session: Session, reply: Future[msgspec.Raw]) -> wire.PromptReply | AgentError:
        try:
            ending = parse_result(await reply.get(), wire.PromptReply)
        except RpcError as error:
            return wire.failure_of(error)
        except AgentError as error:
            return error
        if self._quirks.sums_usage and ending.usage:
            before, session.usage = session.usage, ending.usage
            return wire.PromptReply(ending.stop_reason, ending.usage.since(before))
        return ending

    async def _stop(self, session: str, reply: Future[msgspec.Raw]) -> None:
        """Stop a turn. An agent that does not confirm that is killed, with all that runs under it."""
        with self.rpc.reply_timeout(self._timeouts.stop):
            while True:
                self.rpc.notify("session/cancel", {"sessionId": session})
                with trio.move_on_after(CANCEL_AGAIN):
                    with suppress(AgentError, RpcError):
                        await reply.get()
                    return
        log.warning("killing an agent that did not stop", agent="acp")
        await self.kill()

    def _on_notification(self, method: str, params: msgspec.Raw) -> None:
        with suppress(*UNREADABLE):
            notification = decode(params, wire.Notification)
            if method != "session/update":
                return
            if turn := self._prompts.get(notification.session_id):
                turn.receive(notification.update)
            elif not self._quirks.is_aside(notification.update):
                self._late_messages.receive(notification.session_id, notification.update)

    def _on_request(self, incoming: IncomingRequest) -> None:
        if incoming.method == "session/request_permission":
            self._on_approval_request(incoming)
        elif incoming.method in ("fs/read_text_file", "fs/write_text_file") and self._serves_files:
            self._on_file_request(incoming)
        else:
            incoming.reject()

    def _on_approval_request(self, incoming: IncomingRequest) -> None:
        with suppress(*UNREADABLE):
            approval = msgspec.json.decode(incoming.params, type=wire.ApprovalRequest)
            if turn := self._prompts.get(approval.session_id):
                decide = partial(turn.decide, approval)
                turn.approvals.start(approval.tool_call.tool_call_id, decide, incoming.answer, wire.CANCELLED)
                return
        incoming.answer(wire.CANCELLED)

    def _on_file_request(self, incoming: IncomingRequest) -> None:
        def send(result: object) -> None:
            if isinstance(result, RpcError):
                incoming.reject(result.code, result.message)
            else:
                incoming.answer({"content": result} if isinstance(result, str) else {})

        with suppress(*UNREADABLE):
            request = msgspec.json.decode(incoming.params, type=wire.FileRequest)
            turn, path = self._prompts.get(request.session_id), Path(request.path)
            if incoming.method == "fs/read_text_file" and turn and turn.is_attached(path):
                self._reads.start(None, partial(files.read_attached, path, self._policy), send, READ_REFUSED)
                return
            if self._is_wrapped and not is_inside(request.path, self.sessions.folder_of(request.session_id)):
                send(OUTSIDE_REFUSED)
                return
            if incoming.method == "fs/read_text_file":
                self._reads.start(None, partial(files.read, path, self._policy), send, READ_REFUSED)
                return
            if turn:
                turn.approvals.start(None, partial(turn.write, request), send, WRITE_REFUSED)
                return
        send(WRITE_REFUSED)

    async def _handshake(self) -> str:
        reply = await self._initialize({})
        info = reply.agent_info or wire.AgentInfo()
        self._quirks = QUIRKS.get(info.name, self._quirks)
        if self._serves_files:  # the others keep their own file tools, which know more encodings
            await self._initialize({"fs": {"readTextFile": True, "writeTextFile": True}})
        self.sessions.introduce(reply.agent_capabilities, self._quirks, self._environ)
        return info.version

    async def _initialize(self, capabilities: Mapping[str, object]) -> wire.InitializeReply:
        hello = {"protocolVersion": wire.VERSION, "clientCapabilities": capabilities}
        try:
            return await self.rpc.call("initialize", hello, wire.InitializeReply)
        except RpcError as error:
            cause = (
                "it does not speak ACP; check args"
                if error.code in (0, METHOD_NOT_FOUND)
                else wire.failure_of(error).detail
            )
            raise AgentError(Failure.CANNOT_START, cause) from error


def open_acp_server(
    profile: Profile, environ: Mapping[str, str], timeouts: AcpTimeouts, setup: Setup
) -> AbstractAsyncContextManager[AcpServer]:
    """Start an agent that is ready for turns, or raise `AgentError`."""
    program, mode = str(resolve_command(profile, environ)), new_mode()
    argv = [program, *guarded_arguments(profile, setup.rights), *include_directories(setup.folders)]
    argv += setup.arguments
    env = {**environment_for(profile, environ), **setup.variables}
    # With a shell in a confining sandbox, only a host or a path is refused, and the model can do without.
    goes_on = setup.rights == "shell" and setup.sandbox is not None and not setup.sandbox.policy.only_hides
    env = guarded_environment(env, setup.rights, mode, goes_on=goes_on, can_develop=setup.sandbox is not None)
    make = partial(AcpServer, profile=profile, timeouts=timeouts, mode=mode, environ=env, setup=setup)
    return open_rpc_process(argv, env, make, timeouts.start, setup.sandbox)
