"""A thread that the app-server has loaded: its turns, how they are stopped, and its unloading."""

import math
from collections.abc import Callable
from contextlib import suppress

import trio
from msgspec import Raw

from claw.agents.codex import wire
from claw.agents.codex.approvals import Approvals
from claw.agents.codex.calls import ToolCalls
from claw.agents.codex.family import Families
from claw.agents.codex.standing import Standing
from claw.agents.codex.toolless import Kit
from claw.agents.codex.turn import TurnMachine, whole_message
from claw.agents.promise import Promise
from claw.agents.rpc import Rpc, RpcError, parse_result
from claw.core.turns import AgentError, Emit, Failure, TurnRequest

SPAWN_WAIT = 0.3  # seconds for a new sub-agent's turn to start; a later one is interrupted on sight
EXIT_WAIT = 0.01  # seconds between looks at commands that were told to end


class Thread:
    def __init__(self, name: str, default_model: str, rpc: Rpc, families: Families, kit: Kit) -> None:
        self.id = name
        self.kit = kit  # fixed for as long as it is loaded
        self._default_model = default_model
        self._rpc = rpc
        self._families = families
        self._standing = Standing()
        self._turn: TurnMachine | None = None
        self._acceptance: Promise[Raw] | None = None
        self._halted = False
        self._changed = trio.Event()
        self.calls: ToolCalls | None = None  # those of the running turn
        self.approvals: Approvals | None = None
        self._on_afterword: Callable[[str], None] | None = None
        self.closed = False
        self.is_free = False  # Codex has confirmed that it no longer holds the thread
        self.lease = trio.CancelScope()  # when it runs out, the thread is unloaded
        self.unloaded = trio.Event()

    @property
    def busy(self) -> bool:
        return self._turn is not None

    def receive(self, method: str, notice: wire.Notice) -> None:
        """Take a notification about this thread or one of its sub-agents."""
        if method == "thread/closed" and notice.thread_id == self.id:
            self.closed = self.is_free = True
            self.lease.cancel()
        elif method == wire.SETTINGS_UPDATED and notice.thread_id == self.id:
            self._standing.report(notice.thread_settings)
        elif self._halted and method == "turn/started" and notice.turn:
            self._interrupt(notice.thread_id, notice.turn.id)
        if self.approvals:
            self.approvals.receive(method, notice)
        if self._turn and self._turn.outcome is None:
            self._turn.receive(method, notice)
        elif notice.thread_id == self.id and (text := whole_message(method, notice)):
            self._pass_on(text)
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    def begin(self, request: TurnRequest, calls: ToolCalls, approvals: Approvals) -> None:
        """Send the prompt. `follow` the turn or `stop` it, and then `release` the thread."""
        model = request.model or self._default_model
        self._acceptance = self._rpc.request(
            "turn/start", self._standing.turn_params(request, self.id, model)
        )

        async def steer(text: str) -> bool:
            return await self._steer(turn, text)

        turn = self._turn = TurnMachine(self.id, model, steer, self._on_afterword)
        self.calls, self.approvals, self._on_afterword = calls, approvals, request.on_afterword
        self._halted = False
        self.lease.deadline = math.inf

    async def follow(self, emit: Emit) -> str | AgentError:
        """Pass on the turn's events, and return its outcome. Cancelling this leaves the turn running."""
        turn = await self._accepted_turn()
        while True:
            for event in turn.take_events():
                emit(event)
            if turn.outcome is not None:
                return turn.outcome
            await self._next_change()

    async def stop(self) -> None:
        """Return once the turn, the sub-agents and all their commands have ended."""
        if self._turn:
            with suppress(RpcError):  # the turn was refused
                turn = await self._accepted_turn()
                # Before `turn/started`, an interrupt fails and the turn runs on.
                await self._until(lambda: turn.outcome is not None or self.id in self._running())
        self._halted = True
        for thread, turn_id in self._running().items():
            self._interrupt(thread, turn_id)
        await self._until(lambda: not self._running())
        with trio.move_on_after(SPAWN_WAIT):
            await self._until(lambda: not self._families.expects_more(self.id))
        await self._until(lambda: not self._running())
        for thread in self._families.members(self.id):
            await self._end_commands(thread)

    def release(self, keep_for: float) -> None:
        if not (self._turn and isinstance(self._turn.outcome, str)):
            self._standing.doubt()
        if self.calls:
            self.calls.close()
        if self.approvals:
            self.approvals.close()
        self._turn = self._acceptance = self.calls = self.approvals = None
        self.wake()
        self.lease.deadline = trio.current_time() + keep_for

    async def unload(self) -> None:
        """Let go of the thread, so that another process may hold it."""
        await self.stop()  # sub-agents would work on with nobody to stop them
        for thread in reversed(self._families.members(self.id)):
            with suppress(RpcError):
                await self._rpc.call("thread/unsubscribe", {"threadId": thread}, wire.Wire)
        await self._until(lambda: self.closed)

    def mark_unloaded(self) -> None:
        """Nothing more will be heard of it, so nobody may be left waiting."""
        self.closed = True
        self.unloaded.set()
        self.wake()

    async def _steer(self, turn: TurnMachine, text: str) -> bool:
        def over() -> bool:
            return self._turn is not turn or turn.outcome is not None or self._halted or self._rpc.closed

        try:
            await self._until(lambda: over() or self.id in self._running())
        except AgentError:
            return False
        if over() or turn.id is None:
            return False
        try:
            await self._rpc.request("turn/steer", wire.steer_params(self.id, turn.id, text)).get()
        except RpcError:
            return False
        except AgentError:
            pass  # Codex died, but may have acted on the words first
        return True

    def _pass_on(self, afterword: str) -> None:
        if self._on_afterword and not self._halted:
            self._on_afterword(afterword)

    async def _accepted_turn(self) -> TurnMachine:
        assert self._turn and self._acceptance
        turn = self._turn  # an unloading may wait here too, and wake after the turn's own task
        if turn.id is None:
            name = parse_result(await self._acceptance.get(), wire.TurnReply).turn.id
            if turn.id is None:
                turn.accepted(name)
        return turn

    def _running(self) -> dict[str, str]:
        return self._families.running(self.id)

    def _interrupt(self, thread: str, turn: str) -> None:
        """The reply is of no use: `turn/completed` confirms, even if the turn was ending by itself."""
        self._rpc.request("turn/interrupt", {"threadId": thread, "turnId": turn})

    async def _end_commands(self, thread: str) -> None:
        """An interrupt leaves commands running. Codex replies to `clean` before it has ended them."""
        params = {"threadId": thread}
        try:
            await self._rpc.call("thread/backgroundTerminals/clean", params, wire.Wire)
            while True:
                if not (await self._rpc.call("thread/backgroundTerminals/list", params, wire.Terminals)).data:
                    return
                await trio.sleep(EXIT_WAIT)
        except RpcError as error:
            if "thread not found" not in error.message:  # a closed thread has no commands
                raise

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._next_change()

    async def _next_change(self) -> None:
        if self._rpc.closed or self.closed:
            raise AgentError(Failure.AGENT_DIED)
        await self._changed.wait()
