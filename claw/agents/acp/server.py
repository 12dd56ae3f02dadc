"""The connection to one ACP process: its turns, and the routing of what it says and asks."""

import socket
import time
from collections.abc import AsyncIterator, Callable, Mapping, MutableMapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import trio
from msgspec.structs import replace

from claw.agents.acp import files, kimi_record, wire
from claw.agents.acp.commands import compact_command, sort_commands
from claw.agents.acp.late_messages import LateMessageJoiner
from claw.agents.acp.opencode_catalog import has_catalog
from claw.agents.acp.permissions import grants_everything, is_inside, is_wrapped, may_serve_files, new_mode
from claw.agents.acp.prompt import NO_TURN, WRITE_REFUSED, RunningPrompt
from claw.agents.acp.quirks import OPENCODE, QUIRKS, Quirks
from claw.agents.acp.sessions import Session, Sessions
from claw.agents.acp.setup import Setup, command_line
from claw.agents.approvals import OpenRequests
from claw.agents.confinement import LAUNCHERS
from claw.agents.decoding import decode
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import grants_for, program_of
from claw.agents.live import RpcProcess, open_rpc_process
from claw.agents.rpc import METHOD_NOT_FOUND, Future, IncomingRequest, RpcError, parse_result
from claw.config.profiles import Profile
from claw.core.errors import ungrouped
from claw.core.features import OwnCommands
from claw.core.log import log
from claw.core.turns import AgentError, Emit, Failure, Tool, ToolResult, TurnRequest, TurnStarted
from claw.system.process import Child

if TYPE_CHECKING:
    from claw.agents.acp.tool_server import ToolServer

CANCEL_AGAIN = 0.1  # seconds; a cancel that overtakes its prompt is ignored
OUTSIDE_REFUSED = RpcError(wire.INTERNAL_ERROR, "This tool reaches only the files in the project's folder.")
READ_REFUSED = RpcError(wire.INTERNAL_ERROR, "Too many files are being read at once.")


class AcpTimeouts(msgspec.Struct, frozen=True):
    """How long claw waits for the agent, and keeps an idle process, in seconds."""

    start: float = 60.0
    stop: float = 1.5  # then the agent is killed
    idle_process: float = 600.0


class UnconfirmedSummary(AgentError):
    """OpenCode has ended a compaction without a sign that it succeeded. It reports no error of one."""

    def __init__(self) -> None:
        super().__init__(Failure.MODEL_ERROR, "it wrote no summary")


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
        listening: socket.socket | None = None,
        known_defaults: MutableMapping[Path, str] | None = None,
    ) -> None:
        """`listening` is the socket on which to serve claw's tools. `known_defaults` is for `Sessions`."""
        super().__init__(child, self._on_notification, self._on_request)
        self._profile = profile
        self._timeouts = timeouts
        self._environ = environ  # the agent's
        self._quirks = Quirks()
        self._may_serve_files = may_serve_files(profile, setup.rights)
        self._policy = setup.sandbox.policy if setup.sandbox else None  # it also holds between turns
        self._is_wrapped = is_wrapped(profile)
        self._takes_forms = setup.has_tools
        defaults = {} if known_defaults is None else known_defaults
        self.sessions = Sessions(self.rpc, profile, mode, self._servers_for, defaults)
        self._prompts: dict[str, RunningPrompt] = {}
        self._reads = OpenRequests(nursery)  # of files, which an agent also makes between turns
        self._late_messages = LateMessageJoiner()
        nursery.start_soon(self._late_messages.serve)
        self._tool_server: ToolServer | None = None
        if listening:
            from claw.agents.acp import tool_server  # it loads an HTTP parser

            self._tool_server = tool_server.ToolServer(listening, self._call_tool)
            nursery.start_soon(self._tool_server.serve)

    @property
    def can_reopen(self) -> bool:
        """Whether another process of this agent could go on with a session of this one."""
        return self.sessions.reopening_method is not None

    @property
    def _serves_files(self) -> bool:
        """Whether claw reads and writes files for the agent, in order to be able to refuse a write."""
        return self._quirks.writes_unasked and self._may_serve_files

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        images = await trio.to_thread.run_sync(wire.image_blocks, request, self.sessions.capabilities)
        # Nothing listens while the session opens, so a replay of its history is dropped.
        self._late_messages.mute(request.thread or "")
        was_open, preparing = self.sessions.holds(request.thread or ""), time.time()
        try:
            session, model = await self.sessions.prepare(request)
        except RpcError as error:
            raise wire.failure_of(error) from error
        blocks = [wire.text_block(request.prompt, await self._command_for(request, session)), *images]
        if self._quirks.keeps_record and was_open and session.id not in self._prompts:
            await kimi_record.catch_up(self._environ, session.id, preparing)
            await self._wait_until_idle(session)
        if session.id in self._prompts:  # a second prompt would join the first one's run
            raise AgentError(Failure.THREAD_BUSY)
        began, cancel = time.time(), partial(self.rpc.notify, "session/cancel", {"sessionId": session.id})
        with ungrouped(Exception):
            async with trio.open_nursery() as nursery:
                turn = RunningPrompt(request, self._profile, self._quirks, nursery, session.id, cancel)
                self._prompts[session.id] = turn
                self._begin_metering(session, turn, request)
                reply = self._prompt(session, blocks)
                try:
                    emit(TurnStarted(session.id, model))
                    while True:
                        await turn.follow(reply, emit)
                        turn.note_ending(ending := await self._ending(session, reply))
                        if not turn.has_more_to_say or self.rpc.closed:
                            break
                        turn.machine.go_on_after(ending)
                        reply = self._prompt(session, [wire.text_block(await turn.follow_up())])
                    self._late_messages.listen(session.id, request.on_afterword)
                except BaseException:
                    cancel()  # first, since refusing an open request would set the model going again
                    turn.approvals.close()
                    await self._stop(session.id, reply)
                    raise
                finally:
                    turn.approvals.close()
                    del self._prompts[session.id]
                nursery.cancel_scope.cancel()
        if self._quirks.keeps_record and turn.machine.is_speechless and not isinstance(ending, AgentError):
            ending = await kimi_record.failure_of_turn(self._environ, session.id, began) or ending
        outcome = turn.machine.conclude(ending)
        for event in turn.machine.take_events():
            emit(event)
        if isinstance(outcome, AgentError):
            raise outcome
        if request.purpose != "compact" or not self._is_opencode:
            return outcome
        if not (outcome and session.meter.has_counted_call):  # the text is the summary, or a part of it
            raise UnconfirmedSummary
        return ""

    async def own_commands(self, request: TurnRequest) -> OwnCommands:
        """Raises `RpcError`."""
        return self._sorted(await self.sessions.list_commands(request.workspace.folder), request)

    @property
    def _is_opencode(self) -> bool:
        return self._quirks is QUIRKS[OPENCODE]

    def _sorted(self, listed: Sequence[wire.Command], request: TurnRequest) -> OwnCommands:
        if self._is_opencode:  # which would run any that it lists outside claw's rules
            names = tuple(each.name for each in listed)
            can_undo = has_catalog(self._profile)  # or a failed compaction would swallow the next task
            return OwnCommands(withheld=names, can_compact=can_undo and "compact" not in names)
        is_free = grants_everything(request, grants_for(request, self._profile))
        return sort_commands(listed, self._quirks, grants_everything=is_free)

    async def _command_for(self, request: TurnRequest, session: Session) -> str:
        """The agent's command that the turn runs, if any. It is checked again, for this turn's access."""
        if request.purpose in ("task", "plan"):
            return ""
        listed = await self.sessions.offers.commands_of(session.id)
        own = self._sorted(listed, request)
        name, may_run = {
            "compact": (compact_command(listed), own.can_compact),
            "review": ("review", own.can_review),
            "command": (request.command, any(each.name == request.command for each in own.offered)),
        }[request.purpose]
        if not may_run:
            raise AgentError(Failure.COMMAND_FAILED, f"/{name[:100]} cannot be run from this chat")
        return name

    def _prompt(self, session: Session, blocks: list[dict[str, str]]) -> Future[msgspec.Raw]:
        return self.rpc.request("session/prompt", {"sessionId": session.id, "prompt": blocks})

    def _begin_metering(self, session: Session, turn: RunningPrompt, request: TurnRequest) -> None:
        # After compacting, OpenCode reports the size of what it has summarized.
        session.meter.begin_turn(hides_context=request.purpose == "compact" and self._is_opencode)
        if context := session.meter.take_unreported():
            turn.note(context)

    def _servers_for(self, key: str, tools: Sequence[Tool]) -> list[dict[str, object]]:
        if tools and self._tool_server and self.sessions.capabilities.mcp_capabilities.http:
            return [self._tool_server.entry_for(key, tools)]
        return []

    async def _call_tool(self, key: str, name: str, arguments: Mapping[str, object]) -> ToolResult:
        """Give a call to the turn that made it.

        An agent may share one server among its sessions, so that must also be the only turn in the process.
        It always is, unless the agent cannot move its threads to another.
        """
        if len(self._prompts) == 1:
            ((thread, turn),) = self._prompts.items()
            if (session := self.sessions.get(thread)) and session.key == key:
                return await turn.call_tool(name, arguments)
        return NO_TURN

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
            before, session.meter.tokens = session.meter.tokens, ending.usage.whole
            return wire.PromptReply(ending.stop_reason, session.meter.tokens.since(before))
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
            if method == "session/update":
                self._on_update(notification.session_id, notification.update)

    def _on_update(self, name: str, update: wire.Update) -> None:
        turn, session = self._prompts.get(name), self.sessions.get(name)
        if update.available_commands is not None:
            self.sessions.offers.note_commands(name, update.available_commands)
        if update.session_update == "usage_update" and session:
            for event in session.meter.take(update, in_turn=turn is not None):
                if turn:
                    turn.note(event)
        if turn:
            turn.receive(update)
        elif not self._quirks.is_aside(update):
            self._late_messages.receive(name, update)

    def _on_request(self, incoming: IncomingRequest) -> None:
        if incoming.method == "session/request_permission":
            self._on_approval_request(incoming)
        elif incoming.method == "elicitation/create" and self._takes_forms:
            self._on_form(incoming)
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

    def _on_form(self, incoming: IncomingRequest) -> None:
        with suppress(*UNREADABLE):
            form = msgspec.json.decode(incoming.params, type=wire.Elicitation)
            if turn := self._prompts.get(form.session_id):
                fill_in = partial(turn.fill_in, form)
                turn.approvals.start(form.tool_call_id, fill_in, incoming.answer, wire.NOT_FILLED_IN)
                return
        incoming.answer(wire.NOT_FILLED_IN)

    def _on_file_request(self, incoming: IncomingRequest) -> None:
        def send(result: object) -> None:
            if isinstance(result, RpcError):
                incoming.reject(result.code, result.message)
            else:
                incoming.answer({"content": result} if isinstance(result, str) else {})

        try:
            request = msgspec.json.decode(incoming.params, type=wire.FileRequest)
        except UNREADABLE:
            send(WRITE_REFUSED)
        else:
            self._serve_file(request, send, is_read=incoming.method == "fs/read_text_file")

    def _serve_file(
        self, request: wire.FileRequest, send: Callable[[object], None], *, is_read: bool
    ) -> None:
        turn, path = self._prompts.get(request.session_id), Path(request.path)
        is_plan = not self._is_wrapped and kimi_record.is_own_plan(self._environ, request.session_id, path)
        if is_read and turn and turn.is_attached(path):
            self._reads.start(None, partial(files.read_attached, path, self._policy), send, READ_REFUSED)
        elif self._is_wrapped and not is_inside(request.path, self.sessions.folder_of(request.session_id)):
            send(OUTSIDE_REFUSED)
        elif is_read:
            read = files.read_plan if is_plan else files.read
            self._reads.start(None, partial(read, path, self._policy), send, READ_REFUSED)
        elif turn:
            write = turn.write_plan if is_plan else turn.write
            turn.approvals.start(None, partial(write, request), send, WRITE_REFUSED)
        else:
            send(WRITE_REFUSED)

    async def _handshake(self) -> str:
        forms: dict[str, object] = {"elicitation": {"form": {}}} if self._takes_forms else {}
        reply = await self._initialize(forms)
        info = reply.agent_info or wire.AgentInfo()
        self._quirks = QUIRKS.get(info.name, self._quirks)
        if self._serves_files:  # the others keep their own file tools, which know more encodings
            await self._initialize(forms | {"fs": {"readTextFile": True, "writeTextFile": True}})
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


@asynccontextmanager
async def open_acp_server(
    profile: Profile,
    environ: Mapping[str, str],
    timeouts: AcpTimeouts,
    setup: Setup,
    known_defaults: MutableMapping[Path, str] | None = None,
) -> AsyncIterator[AcpServer]:
    """Start an agent that is ready for turns, or raise `AgentError`."""
    mode, sandbox, listening = new_mode(), setup.sandbox, None
    argv, env = command_line(profile, environ, setup, mode)
    with ExitStack() as stack:
        if setup.has_tools and program_of(profile) not in LAUNCHERS:  # whose loopback is not claw's
            try:
                listening = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            except OSError as error:
                raise AgentError(
                    Failure.CANNOT_START, f"no port for claw's tools: {error.strerror}"
                ) from error
            sandbox = sandbox and replace(sandbox, tool_port=listening.getsockname()[1])

        def make(child: Child, nursery: trio.Nursery) -> AcpServer:
            return AcpServer(child, nursery, profile, timeouts, mode, env, setup, listening, known_defaults)

        async with open_rpc_process(argv, env, make, timeouts.start, sandbox) as server:
            yield server
