"""The connection to one Claude Code process: starting it, running its turns, and closing it."""

import math
import uuid
from collections.abc import Callable, Collection, Mapping

import trio

from claw.agents.background import IdleTimer
from claw.agents.claude import wire
from claw.agents.claude.arguments import CommandLine
from claw.agents.claude.commands import Invocation, find_command, invocation_of
from claw.agents.claude.controls import Acknowledgement, Catalogue, Controls, content_of
from claw.agents.claude.models import ModelChoice, ModelSwitch
from claw.agents.claude.permissions import writes_plan
from claw.agents.claude.requests import Decide, RequestHandler, reply_outside_turn
from claw.agents.claude.todos import TodoList
from claw.agents.claude.turn import TurnMachine, answer_in, failure_of
from claw.agents.claude.usage import ContextReport, Meter
from claw.agents.jsonlines import READ_AFTER_EXIT, JsonLines
from claw.agents.launch import failed_start, open_agent_process
from claw.agents.rpc import Future
from claw.agents.tools import MCP_SERVER
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnRequest
from claw.system.process import Child
from claw.system.sandbox.agent_homes import expand

START_WAIT = 60.0  # seconds
INTERRUPT_WAIT = 0.5  # seconds for Claude Code to save a cut turn, before it is closed
CLOSE_WAIT = 1.4  # seconds; then it is killed
NO_SESSION = "No conversation found"


class Session:
    """One Claude Code process, which holds one thread."""

    def __init__(
        self,
        thread: str,
        command_line: CommandLine,
        *,
        resume: bool,
        choice: ModelChoice | None = None,
        todos: TodoList | None = None,
    ) -> None:
        self.thread = thread
        self.command_line = command_line
        self._session_flag = f"--resume={thread}" if resume else f"--session-id={thread}"
        self._ready = Future[None]()  # the first sign of how the start went decides
        self.child: Child | None = None
        self._lines: JsonLines | None = None
        self._turn: TurnMachine | None = None
        self._requests: RequestHandler | None = None  # while a turn runs
        self._environ: Mapping[str, str] = {}
        self.controls = Controls(self._send)
        self.catalogue = Catalogue()  # as it was at the start
        self.models = ModelSwitch(self.controls, choice or ModelChoice(), is_resumed=resume)
        self._meter = Meter(is_resumed=resume)
        self._todos = todos or TodoList()
        self._has_had_turn = self._is_planning = False
        self._measured_model: str | None = None  # the one for which the context's size was asked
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
                argv = [*line.argv, *self.models.started_with.flags, self._session_flag]
                self._environ = environ = {**environ, **line.variables}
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
            self.controls.close()
            self._changed.ring()
            self.closed.set()

    async def wait_until_ready(self) -> Child:
        """Raises `AgentError` if the process does not start."""
        with trio.move_on_after(START_WAIT):
            await self._ready.get()
            assert self.child
            return self.child
        raise AgentError(Failure.CANNOT_START, "it did not answer")

    async def prepare_command(
        self, request: TurnRequest, allow: Collection[str], models: Collection[str]
    ) -> Invocation:
        """Put in force the rules for the command that the next turn runs. Raises `AgentError`.

        If there are `models`, a command that names another one runs with the thread's own.
        """
        commands = self.catalogue.commands
        if self._has_had_turn:  # so a command's file may have come or gone since the start
            latest = await self.controls.call("reload_plugins", Catalogue)
            commands = latest.commands if latest else [each for each in commands if each.builtin]
        command = find_command(request, commands)
        invocation = await trio.to_thread.run_sync(invocation_of, command, request, allow)
        if not self._model:  # some commands name it only at their end
            self._model = await self.models.first_model()
        self.is_outdated |= invocation.needs_restart
        settings: dict[str, object] = {"permissions": invocation.permissions}
        if models:
            settings["availableModels"] = [*models, await self.models.in_use()]
        if not await self.controls.call("apply_flag_settings", Acknowledgement, settings=settings):
            self.is_outdated = True
            raise AgentError(Failure.CANNOT_START, "it did not take the command's rules; run claude update")
        return invocation

    async def run_turn(
        self,
        request: TurnRequest,
        images: list[dict[str, object]],
        decide: Decide,
        emit: Emit,
        command: Invocation | None = None,
    ) -> str:
        """Run one turn. If it is cut short, the session is closed, which alone stops all of its work.

        `command` comes from `prepare_command`, and takes the place of the prompt.
        """
        await self.wait_until_ready()
        await trio.lowlevel.checkpoint_if_cancelled()

        async def steer(text: str) -> bool:
            await trio.lowlevel.checkpoint()
            return self._steer(turn, text)

        turn = self._turn = TurnMachine(
            str(uuid.uuid4()), self._model, steer, self._deliver_late, self._todos, request.workspace.folder
        )
        self._on_late_message = request.on_afterword
        if self._is_planning and request.purpose != "plan":  # the model entered that mode by itself
            self.controls.tell("set_permission_mode", mode="default")
        text = command.text if command else request.prompt
        self._send(wire.prompt(turn.uuid, text, images, is_command=bool(command)))
        try:
            async with trio.open_nursery() as nursery:
                requests = self._requests = RequestHandler(
                    request, turn, decide, self._writes_plan, nursery, self._reply
                )
                try:
                    await self._follow(turn, emit)
                finally:
                    self._requests = None
                    if not isinstance(turn.outcome, str):
                        # It was stopped, or claw gave up on it while Claude Code would go on retrying. This
                        # comes first, since refusing an open request would set the model going again.
                        self.controls.tell("interrupt", cancel_queued=True)
                    requests.close()
        except BaseException:
            await self.close()
            raise
        self._turn, self._model, self._has_had_turn = None, turn.model, True
        self._meter.end_turn()
        if command:
            self._set_usual_rules()
        if isinstance(turn.outcome, str):
            return turn.outcome
        if turn.outcome and turn.outcome.failure in (Failure.RATE_LIMITED, Failure.SPEND_LIMIT):
            turn.outcome.resets_at = self._meter.resets_at
        raise turn.outcome or AgentError(Failure.AGENT_DIED)

    async def close(self) -> None:
        """End the turn and the process, and so its commands and sub-agents. It works in a cancelled task."""
        self._closing = True
        if turn := self._turn:  # with its stdin closed, the turn would carry on
            self.controls.tell("interrupt", cancel_queued=True)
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
            for event in [*turn.take_events(), *(self._meter.take_news() if turn.has_started else ())]:
                emit(event)
            if turn.outcome is not None or self._disconnected:
                return
            await self._changed.wait()

    async def _listen(self, child: Child) -> None:
        self.child, self._lines = child, JsonLines(child.stdin, child.stdout)
        servers = {"sdkMcpServers": [MCP_SERVER]} if self.command_line.tools else {}
        self.controls.tell("initialize", **servers)
        self.models.begin(self._environ)
        if self.command_line.permissions:
            self._set_usual_rules()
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
        self._meter.receive(message)
        if message.permission_mode and not message.parent_tool_use_id:
            self._is_planning = message.permission_mode == "plan"
        if message.subtype == "init":
            self._measure_context(message.model)
        if message.type == "control_response":
            self._on_response(message.response)
        elif message.type == "control_request":
            if not (self._requests and self._requests.take(message)):
                self._send(reply_outside_turn(message, self.command_line.tools))
        elif message.type == "control_cancel_request":
            if self._requests:
                self._requests.withdraw(message.request_id)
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

    def _on_response(self, response: wire.ControlResponse) -> None:
        if response.request_id == "initialize":
            self.catalogue = content_of(response, Catalogue) or Catalogue()
            self.models.take_menu(self.catalogue.models)
            self._ready.set(None)
        self.controls.receive(response)

    def _measure_context(self, model: str | None) -> None:
        """The reply comes while the model thinks. More than a summary would call the model's service."""
        if model != self._measured_model:
            self._measured_model = model
            self.controls.start("get_context_usage", ContextReport, self._meter.take_size, detail="summary")

    def _set_usual_rules(self) -> None:
        settings = {"permissions": self.command_line.permissions, "availableModels": None}
        self.controls.tell("apply_flag_settings", settings=settings)

    def _writes_plan(self, call: wire.ControlRequest) -> bool:
        return self._is_planning and writes_plan(call, expand("$CLAUDE_CONFIG_DIR", self._environ))

    def _reply(self, message: object) -> None:
        self._send(message)
        self._changed.ring()  # deciding may have given the turn something to report

    def _send(self, message: object) -> None:
        if self._lines:
            self._lines.send(message)
