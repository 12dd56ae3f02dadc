"""One Claude Code process, which holds one thread."""

import math
import uuid
from collections.abc import Awaitable, Callable, Mapping

import msgspec
import trio
from msgspec import Struct

from claw.agents.claude import wire
from claw.agents.claude.turn import TurnMachine, answer_in, failure_of
from claw.agents.jsonlines import UNREADABLE, JsonLines
from claw.agents.peer import LAST_WORDS
from claw.agents.process import Child, open_child
from claw.agents.promise import Promise
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnRequest

START_WAIT = 60.0  # seconds
INTERRUPT_WAIT = 0.5  # seconds for Claude Code to save a cut turn, before it is closed
CLOSE_WAIT = 1.4  # seconds; then it is killed
MAX_QUESTIONS = 64  # open at once; more are refused
NO_SESSION = "No conversation found"

Decide = Callable[[wire.Question], Awaitable[str | None]]


class Launch(Struct, frozen=True):
    """What is fixed for the life of a process."""

    argv: tuple[str, ...]
    folder: str


class Session:
    def __init__(self, thread: str, launch: Launch, *, resume: bool) -> None:
        self.thread = thread
        self.launch = launch
        self._naming = f"--resume={thread}" if resume else f"--session-id={thread}"
        self._ready = Promise[None]()
        self._greeted = False
        self._child: Child | None = None
        self._lines: JsonLines | None = None
        self._turn: TurnMachine | None = None
        self._on_question: Callable[[wire.Message], None] | None = None
        self._questions: dict[str, trio.CancelScope] = {}
        self._on_afterword: Callable[[str], None] | None = None
        self._closing = False
        self._model = ""
        self._changed = Wakeup()
        self._hung_up = False
        self.lease = trio.CancelScope()  # when it runs out, the process is closed
        self.closed = trio.Event()

    @property
    def usable(self) -> bool:
        return not (self._hung_up or self.lease.cancel_called)

    @property
    def idle(self) -> bool:
        return self.usable and self.lease.deadline < math.inf

    async def host(self, environ: Mapping[str, str]) -> None:
        """Run the process until it exits or its lease runs out."""
        failure = AgentError(Failure.CANNOT_START, "it exited at once; check the profile's args and version")
        try:
            with self.lease:
                async with open_child(
                    [*self.launch.argv, self._naming], environ, cwd=self.launch.folder
                ) as c:
                    await self._listen(c)
        except AgentError as error:
            failure = error
        finally:
            self._hung_up = True
            self._greet(failure)
            self._changed.ring()
            self.closed.set()

    async def run_turn(
        self, request: TurnRequest, images: list[dict[str, object]], decide: Decide, emit: Emit
    ) -> str:
        """Unless it returns an answer, the caller must `close` the session."""
        with trio.move_on_after(START_WAIT) as waiting:
            await self._ready.get()
        if waiting.cancelled_caught:
            raise AgentError(Failure.CANNOT_START, "it did not answer")
        await trio.lowlevel.checkpoint_if_cancelled()

        async def steer(text: str) -> bool:
            await trio.lowlevel.checkpoint()
            return self._steer(turn, text)

        def take_question(message: wire.Message) -> None:
            scope = self._questions[message.request_id] = trio.CancelScope()
            questions.start_soon(self._answer, message, decide, scope)

        turn = self._turn = TurnMachine(str(uuid.uuid4()), self._model, steer, self._pass_on)
        self._on_afterword = request.on_afterword
        self._send(wire.prompt(turn.uuid, request.prompt, images))
        async with trio.open_nursery() as questions:
            self._on_question = take_question
            try:
                await self._follow(turn, emit)
            finally:
                self._on_question = None
                questions.cancel_scope.cancel()
        if not isinstance(turn.outcome, str):
            raise turn.outcome or AgentError(Failure.AGENT_DIED)
        self._turn, self._model = None, turn.model
        return turn.outcome

    async def close(self) -> None:
        """End the turn and the process, and so its commands and sub-agents. It works in a cancelled task."""
        self._closing = True
        if turn := self._turn:  # with its stdin closed, the turn would carry on
            self._send(wire.control("interrupt", cancel_queued=True))
            with trio.move_on_after(INTERRUPT_WAIT, shield=True):
                await self._follow(turn, lambda _: None)
        self.lease.cancel()
        with trio.move_on_after(CLOSE_WAIT, shield=True):
            await self.closed.wait()
        if self._child and not self.closed.is_set():
            self._child.kill()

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
            if turn.outcome is not None or self._hung_up:
                return
            await self._changed.wait()

    async def _listen(self, child: Child) -> None:
        self._child, self._lines = child, JsonLines(child.stdin, child.stdout)
        self._send(wire.control("initialize"))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch_exit, child)
            await self._lines.run(self._receive)
            self.lease.cancel()

    async def _watch_exit(self, child: Child) -> None:
        """A child of a dead agent may hold the pipe open."""
        await child.wait()
        await trio.sleep(LAST_WORDS)
        self.lease.cancel()

    def _receive(self, line: bytes) -> None:
        try:
            message = msgspec.json.decode(line, type=wire.Message)
        except UNREADABLE:
            log.debug("skipped an agent's line", size=len(line))
            return
        if message.type == "control_response":
            self._greet(None)
        elif message.type == "control_request":
            self._take_question(message)
        elif message.type == "control_cancel_request":
            if scope := self._questions.get(message.request_id):
                scope.cancel()
        elif self._turn and self._turn.outcome is None:
            self._turn.receive(message)
            self._changed.ring()
        elif afterword := answer_in(message):
            self._pass_on(afterword)
        elif message.type == "result" and message.is_error:
            gone = any(NO_SESSION in error for error in message.errors)
            self._greet(AgentError(Failure.THREAD_GONE) if gone else failure_of(message))

    def _pass_on(self, afterword: str) -> None:
        if self._on_afterword and not self._closing:
            self._on_afterword(afterword)

    def _greet(self, failure: AgentError | None) -> None:
        if not self._greeted:
            self._greeted = True
            self._ready.settle(failure)

    def _take_question(self, message: wire.Message) -> None:
        if message.request.subtype != "can_use_tool":
            self._send(wire.unsupported(message.request_id))
        elif len(self._questions) >= MAX_QUESTIONS:
            self._send(wire.verdict(message.request_id, "Too many calls wait for permission."))
        elif self._on_question:
            self._on_question(message)
        else:
            self._send(wire.verdict(message.request_id, "The turn has ended. Wait for the user."))

    async def _answer(self, message: wire.Message, decide: Decide, scope: trio.CancelScope) -> None:
        refusal: str | None = "The turn has ended."
        try:
            with scope:
                await trio.lowlevel.checkpoint_if_cancelled()  # a turn that is stopping starts nothing
                decision = await decide(message.request)
                await trio.lowlevel.checkpoint_if_cancelled()  # and a stop outranks a yes
                refusal = decision
        finally:
            self._questions.pop(message.request_id, None)
            self._send(wire.verdict(message.request_id, refusal))

    def _send(self, message: object) -> None:
        if self._lines:
            self._lines.send(message)
