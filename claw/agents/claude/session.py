"""The connection to one Claude Code process: starting it, running its turns, and closing it."""

import math
import uuid
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import trio
from msgspec import Struct

from claw.agents.approvals import OpenRequests
from claw.agents.background import IdleTimer
from claw.agents.claude import wire
from claw.agents.claude.permissions import Verdict
from claw.agents.claude.turn import TurnMachine, answer_in, failure_of
from claw.agents.jsonlines import READ_AFTER_EXIT, JsonLines
from claw.agents.launch import failed_start, open_agent_process
from claw.agents.rpc import Future
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnRequest
from claw.system.process import Child
from claw.system.sandbox.bubblewrap import ProcessSandbox

START_WAIT = 60.0  # seconds
INTERRUPT_WAIT = 0.5  # seconds for Claude Code to save a cut turn, before it is closed
CLOSE_WAIT = 1.4  # seconds; then it is killed
NO_SESSION = "No conversation found"

Decide = Callable[[wire.ControlRequest], Awaitable[Verdict]]


class CommandLine(Struct, frozen=True):
    """What a process is started with. A turn that needs another one needs a new process."""

    argv: tuple[str, ...]
    folder: str
    sandbox: ProcessSandbox | None = None


class Session:
    """One Claude Code process, which holds one thread."""

    def __init__(self, thread: str, command_line: CommandLine, *, resume: bool) -> None:
        self.thread = thread
        self.command_line = command_line
        self._session_flag = f"--resume={thread}" if resume else f"--session-id={thread}"
        self._ready = Future[None]()  # the first sign of how the start went decides
        self.child: Child | None = None
        self._lines: JsonLines | None = None
        self._turn: TurnMachine | None = None
        self._approvals: OpenRequests | None = None  # while a turn runs
        self._decide: Decide  # that of the running turn
        self._on_late_message: Callable[[str], None] | None = None
        self._closing = False
        self._model = ""
        self._changed = Wakeup()
        self._disconnected = False
        self.lifetime = trio.CancelScope()  # when it is cancelled, the process is closed
        self.idle_timer = IdleTimer()
        self.is_outdated = False  # the next turn needs a new process
        self.closed = trio.Event()

    @property
    def usable(self) -> bool:
        return not (self._disconnected or self.lifetime.cancel_called)

    @property
    def idle(self) -> bool:
        return self.usable and self.idle_timer.deadline < math.inf

    async def serve(self, environ: Mapping[str, str]) -> None:
        """Run the process until it exits or its lifetime ends."""
        failure = AgentError(Failure.CANNOT_START, "it exited at once")
        try:
            with self.lifetime:
                line = self.command_line
                argv = [*line.argv, self._session_flag]
                async with open_agent_process(argv, environ, cwd=line.folder, sandbox=line.sandbox) as child:
                    await self._listen(child)
                    self._disconnected = True
                    self._changed.ring()
                    failure = await failed_start(child, failure.detail)  # ignored if it had got ready
        except AgentError as error:
            failure = error
        finally:
            self._disconnected = True
            self._ready.set(failure)
            self._changed.ring()
            self.closed.set()

    async def wait_until_ready(self) -> Child:
        """Raises `AgentError` if the process does not start."""
        with trio.move_on_after(START_WAIT):
            await self._ready.get()
            assert self.child
            return self.child
        raise AgentError(Failure.CANNOT_START, "it did not answer")

    async def run_turn(
        self, request: TurnRequest, images: list[dict[str, object]], decide: Decide, emit: Emit
    ) -> str:
        """Run one turn. If it is cut short, the session is closed, which alone stops all of its work."""
        await self.wait_until_ready()
        await trio.lowlevel.checkpoint_if_cancelled()

        async def steer(text: str) -> bool:
            await trio.lowlevel.checkpoint()
            return self._steer(turn, text)

        turn = self._turn = TurnMachine(str(uuid.uuid4()), self._model, steer, self._deliver_late)
        self._on_late_message = request.on_afterword
        self._send(wire.prompt(turn.uuid, request.prompt, images))
        try:
            async with trio.open_nursery() as nursery:
                approvals = self._approvals = OpenRequests(nursery)
                self._decide = decide
                try:
                    await self._follow(turn, emit)
                finally:
                    self._approvals = None
                    approvals.close()
        except BaseException:
            await self.close()
            raise
        self._turn, self._model = None, turn.model
        if isinstance(turn.outcome, str):
            return turn.outcome
        if turn.outcome:  # claw may have given up on a turn that Claude Code would go on retrying
            self._send(wire.control("interrupt", cancel_queued=True))
        raise turn.outcome or AgentError(Failure.AGENT_DIED)

    async def close(self) -> None:
        """End the turn and the process, and so its commands and sub-agents. It works in a cancelled task."""
        self._closing = True
        if turn := self._turn:  # with its stdin closed, the turn would carry on
            self._send(wire.control("interrupt", cancel_queued=True))
            with trio.move_on_after(INTERRUPT_WAIT, shield=True):
                await self._follow(turn, lambda _: None)
        self.lifetime.cancel()
        with trio.move_on_after(CLOSE_WAIT, shield=True):
            await self.closed.wait()
        if self.child and not self.closed.is_set():
            self.child.kill()

    def _steer(self, turn: TurnMachine, text: str) -> bool:
        name = str(uuid.uuid4())
        if self._closing or not self.usable or not turn.expect(name):
            return False
        self._send(wire.prompt(name, text, []))
        return True

    async def _follow(self, turn: TurnMachine, emit: Emit) -> None:
        while True:
            for event in turn.take_events():
                emit(event)
            if turn.outcome is not None or self._disconnected:
                return
            await self._changed.wait()

    async def _listen(self, child: Child) -> None:
        self.child, self._lines = child, JsonLines(child.stdin, child.stdout)
        self._send(wire.control("initialize"))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch_exit, child, nursery.cancel_scope)
            nursery.start_soon(child.drain_errors)
            await self._lines.run(self._receive)
            nursery.cancel_scope.cancel()

    async def _watch_exit(self, child: Child, listening: trio.CancelScope) -> None:
        await child.wait()
        listening.relative_deadline = READ_AFTER_EXIT

    def _receive(self, line: bytes) -> None:
        message = wire.read_line(line)
        if message.type == "control_response":
            self._ready.set(None)
        elif message.type == "control_request":
            self._on_request(message)
        elif message.type == "control_cancel_request":
            if self._approvals:
                self._approvals.withdraw(message.request_id)
        elif self._turn and self._turn.outcome is None:
            self._turn.receive(message)
            self._changed.ring()
        elif text := answer_in(message):
            self._deliver_late(text)
        elif message.type == "result" and message.is_error:
            gone = any(NO_SESSION in error for error in message.errors)
            self._ready.set(AgentError(Failure.THREAD_GONE) if gone else failure_of(message))

    def _deliver_late(self, text: str) -> None:
        if self._on_late_message and not self._closing:
            self._on_late_message(text)

    def _on_request(self, message: wire.Line) -> None:
        reply = partial(wire.permission_reply, message.request_id)

        async def decide() -> object:
            verdict = await self._decide(message.request)
            if verdict.blocked and self._turn:
                self._turn.note_blocked(verdict.blocked)
                self._changed.ring()
            return reply(verdict.refusal, verdict.arguments)

        if message.request.subtype != "can_use_tool":
            self._send(wire.unsupported(message.request_id))
        elif self._approvals is None:
            self._send(reply("The turn has ended. Wait for the user."))
        elif self._approvals.is_full:
            self._send(reply("Too many calls wait for permission."))
        else:
            self._approvals.start(message.request_id, decide, self._send, reply("The turn has ended."))

    def _send(self, message: object) -> None:
        if self._lines:
            self._lines.send(message)
