"""A thread that the app-server has loaded: its turns, its sub-agents, and how they are stopped."""

import time
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from functools import partial

import trio
from msgspec import Raw
from msgspec.structs import replace

from claw.agents.background import IdleTimer
from claw.agents.codex import wire
from claw.agents.codex.limits import LimitNews
from claw.agents.codex.loading import Loaded, forget_profile
from claw.agents.codex.own_commands import Skills, command_input, review_target
from claw.agents.codex.requests import RequestHandler
from claw.agents.codex.rollout import TurnRecord
from claw.agents.codex.settings import SettingsCache, Setup
from claw.agents.codex.turn import TurnMachine, whole_message
from claw.agents.rpc import Future, Rpc, RpcError, parse_result
from claw.core.turns import AgentError, Emit, Failure, Remark, TurnRequest
from claw.core.usage import RateLimits

SPAWN_WAIT = 0.3  # seconds for a new sub-agent's turn to start; a later one is interrupted on sight
EXIT_WAIT = 0.01  # seconds between looks at commands that were told to end


class SubAgents:
    """Which threads are sub-agents of which, and which of them are in a turn. It does no I/O.

    Sub-agents report under thread ids that claw never started, and may do so before their parent names
    them. Only threads that Codex has loaded are held here, and Codex limits the sub-agents of each.
    """

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._running: dict[str, wire.TurnState] = {}  # each thread's running turn
        self._latest: dict[str, str] = {}  # the id of the same, kept after the turn has ended

    def receive(self, method: str, notification: wire.Notification) -> None:
        thread = notification.thread_id
        if method == "turn/started" and notification.turn:
            for other, turn in self._latest.items():
                if turn == notification.turn.root_turn_id:
                    self._set_parent(thread, other)
            self._running[thread], self._latest[thread] = notification.turn, notification.turn.id
        elif method == "turn/completed" and notification.turn:
            # A review starts, and is interrupted, under an id of its own. It ends under that of its root.
            running = self._running.get(thread)
            if running and notification.turn.id in (running.id, running.root_turn_id):
                del self._running[thread]
        elif method == "thread/closed":
            self._running.pop(thread, None)
        elif (item := notification.item) and item.type == "enteredReviewMode":
            # Until its reviewer is ready, which may take long, a review is interrupted under this id.
            if method == "item/started" and notification.turn_id:
                self._running.setdefault(thread, wire.TurnState(notification.turn_id))
        elif item:
            spawned = item.receiver_thread_ids if item.tool in ("spawnAgent", "resumeAgent") else ()
            for child in filter(None, (item.agent_thread_id, *spawned)):
                self._set_parent(child, thread)

    def root(self, thread: str) -> str:
        """The thread of claw's that this one works for, or the thread itself."""
        while thread in self._parents:
            thread = self._parents[thread]
        return thread

    def members(self, root: str) -> list[str]:
        """The thread, and then its sub-agents at any depth."""
        return [root, *(child for child in self._parents if self.root(child) == root)]

    def running(self, root: str) -> dict[str, str]:
        """The turns that can be interrupted now, by thread."""
        return {each: self._running[each].id for each in self.members(root) if each in self._running}

    def expects_more(self, root: str) -> bool:
        """Whether a sub-agent has been spawned whose first turn is yet to start."""
        return any(child not in self._latest for child in self.members(root)[1:])

    def forget(self, root: str) -> None:
        for thread in self.members(root):
            for mapping in (self._parents, self._running, self._latest):
                mapping.pop(thread, None)

    def _set_parent(self, child: str, parent: str) -> None:
        if child not in self._parents and self.root(parent) != child:
            self._parents[child] = parent


class LoadedThread:
    """A thread that the app-server holds, and that runs one turn at a time."""

    def __init__(
        self,
        loaded: Loaded,
        setup: Setup,
        rpc: Rpc,
        sub_agents: SubAgents,
        totals: MutableMapping[str, wire.Tokens],
    ) -> None:
        self.id = loaded.reply.thread.id
        self.setup = setup
        self.is_confined = loaded.is_confined
        self.file = loaded.reply.thread.path  # in which Codex records it
        self._default_model = loaded.default_model
        self._rpc = rpc
        self._sub_agents = sub_agents
        self._settings = SettingsCache(
            loaded.turn_profile,
            setup.profile.pinned if setup.profile else (),
            loaded.defaults,
            has_choices=loaded.has_choices,
        )
        self._totals = totals  # the latest count of tokens, by thread
        self.limits = LimitNews()  # since the latest turn began
        self._turn: TurnMachine | None = None
        self._acceptance: Future[Raw] | None = None  # the reply to the request that starts the turn
        self._is_compacting = False
        self._stopped = False  # from a stop until the next turn
        self._changed = trio.Event()
        self.requests: RequestHandler | None = None  # while a turn runs
        self._on_late_message: Callable[[str], None] | None = None
        self.closed = False  # nothing more will be heard of it
        self.is_free = False  # Codex has confirmed that it no longer holds the thread
        self.lifetime = trio.CancelScope()  # when it is cancelled, the thread is unloaded
        self.idle_timer = IdleTimer()
        self.unloaded = trio.Event()

    @property
    def busy(self) -> bool:
        return self._turn is not None

    def receive(self, method: str, notification: wire.Notification) -> None:
        """Take a notification about this thread or one of its sub-agents."""
        if method == "thread/closed" and notification.thread_id == self.id:
            self.closed = self.is_free = True
            self.lifetime.cancel()
        elif method == wire.SETTINGS_UPDATED and notification.thread_id == self.id:
            self._settings.report(notification.thread_settings)
        elif self._stopped and method == "turn/started" and notification.turn:
            self._interrupt(notification.thread_id, notification.turn.id)
        if self.requests:
            self.requests.receive(method, notification)
        if self._turn and self._turn.outcome is None:
            self._pass_on(self._turn, method, notification)
        elif notification.token_usage:
            self._totals[notification.thread_id] = notification.token_usage.total
        elif notification.thread_id == self.id and (text := whole_message(method, notification)):
            self._deliver_late(text)
        self.wake()

    def wake(self) -> None:
        """Make every task that waits for this thread look at it again."""
        self._changed.set()
        self._changed = trio.Event()

    def begin(self, request: TurnRequest, requests: RequestHandler) -> None:
        """Take the thread. `send` the turn, then `follow` or `stop` it, and then `release` the thread."""

        async def steer(text: str) -> bool:
            return await self._steer(turn, text)

        turn = self._turn = TurnMachine(
            self.id,
            request.model or self._default_model,
            None if request.purpose in ("compact", "review") else steer,
            self._on_late_message,
            purpose=request.purpose,
            totals=self._totals,
            folder=request.workspace.folder,
        )
        self.requests, self._on_late_message = requests, request.on_afterword
        self._stopped, self._is_compacting, self.limits = False, request.purpose == "compact", LimitNews()
        self.idle_timer.stop()

    async def send(self, request: TurnRequest, known: Skills) -> None:
        """Start the turn. If this is cancelled or raises `RpcError` or `AgentError`, it has not started."""
        model, skills = request.model or self._default_model, list[dict[str, str]]()
        if request.purpose == "command":
            prompt, skills = await command_input(known, request)
            request = replace(request, prompt=prompt)
        if request.purpose not in ("compact", "review"):
            params = self._settings.turn_params(request, self.id, model, skills)
            self._acceptance = self._rpc.request("turn/start", params)
            return
        # These two take no settings, and would run with the access of the turn before.
        thread = {"threadId": self.id}
        if changes := self._settings.changes(request, model):
            await self._rpc.call("thread/settings/update", thread | changes, wire.Wire)
        if request.purpose == "review":
            target = review_target(request.prompt)
            self._acceptance = self._rpc.request("review/start", {**thread, "target": target})
            return
        if hint := request.prompt.strip():
            note = wire.note_params(self.id, f"When you summarize this conversation: {hint}", "user")
            await self._rpc.call("thread/inject_items", note, wire.Wire)
        self._acceptance = self._rpc.request("thread/compact/start", thread)

    async def follow(self, emit: Emit, record: TurnRecord | None = None) -> str | AgentError:
        """Pass on the turn's events, and return its outcome. Cancelling this leaves the turn running."""
        turn, searched = await self._accepted_turn(), 0
        while True:
            for event in turn.take_events():
                emit(event)
            while self.requests and self.requests.blocked:
                emit(self.requests.blocked.popleft())
            # A tool's output is recorded before the model is called again, so the first call has none.
            if record and turn.model_calls > 1 and (turn.model_calls > searched or turn.outcome is not None):
                searched = turn.model_calls
                for blocked in record.new_blocks():
                    emit(blocked)
            if turn.outcome is not None:
                self._report_end(turn, emit)
                return turn.outcome
            await self._next_change()

    async def stop(self) -> None:
        """Return once the turn, the sub-agents and all their commands have ended."""
        if self._acceptance:
            with suppress(RpcError):  # the turn was refused
                turn = await self._accepted_turn()
                # Before `turn/started`, an interrupt fails and the turn runs on.
                await self._until(lambda: turn.outcome is not None or self.id in self._running())
        self._stopped = True
        for thread, turn_id in self._running().items():
            self._interrupt(thread, turn_id)
        await self._until(lambda: not self._running())
        with trio.move_on_after(SPAWN_WAIT):
            await self._until(lambda: not self._sub_agents.expects_more(self.id))
        await self._until(lambda: not self._running())
        for thread in self._sub_agents.members(self.id):
            await self._end_commands(thread)

    def release(self, keep_for: float) -> None:
        """End the turn, if there is one, and keep the thread loaded for that many seconds."""
        if not (self._turn and isinstance(self._turn.outcome, str)):
            self._settings.invalidate()
        if self.requests:
            self.requests.close()
        self._turn = self._acceptance = self.requests = None
        self.wake()
        self.idle_timer.start(keep_for)

    async def unload(self) -> None:
        """Let go of the thread, so that another process may hold it."""
        await self.stop()  # sub-agents would work on with nobody to stop them
        if self.setup.profile or self.setup.tool_set == "sandboxed":
            await forget_profile(self._rpc, self.id)
        for thread in reversed(self._sub_agents.members(self.id)):
            with suppress(RpcError):
                await self._rpc.call("thread/unsubscribe", {"threadId": thread}, wire.Wire)
        await self._until(lambda: self.closed)

    def mark_unloaded(self) -> None:
        """Nothing more will be heard of it, so nobody may be left waiting."""
        self.closed = True
        self.unloaded.set()
        self.wake()

    def _pass_on(self, turn: TurnMachine, method: str, notification: wire.Notification) -> None:
        is_own = notification.thread_id == self.id
        match method, notification:
            case "turn/started", wire.Notification(turn=wire.TurnState(id=name)):
                if is_own and self._is_compacting and self._acceptance and turn.id is None:
                    turn.accepted(name)  # the reply to a compaction names no turn
            case "item/completed", wire.Notification(item=wire.Item() as item) if is_own and self.requests:
                if self.requests.ask_while_working(self.id, item, partial(self._steer, turn)):
                    return
        turn.receive(method, notification)

    def _report_end(self, turn: TurnMachine, emit: Emit) -> None:
        """Limits are reported only now, since another chat's news must not pass for this turn's progress."""
        if windows := self.limits.windows:
            emit(RateLimits(windows))
        if self.requests and (questions := self.requests.unanswered()):
            emit(Remark(questions))
        if isinstance(turn.outcome, AgentError) and turn.outcome.failure is Failure.RATE_LIMITED:
            turn.outcome.resets_at = self.limits.lifted_at(turn.error_message, time.time())

    async def _steer(self, turn: TurnMachine, text: str) -> bool:
        def over() -> bool:
            return self._turn is not turn or turn.outcome is not None or self._stopped or self._rpc.closed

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
            pass  # Codex died, but may have acted on the text first
        return True

    def _deliver_late(self, text: str) -> None:
        if self._on_late_message and not self._stopped:
            self._on_late_message(text)

    async def _accepted_turn(self) -> TurnMachine:
        assert self._turn and self._acceptance
        turn = self._turn  # an unloading may wait here too, and wake after the turn's own task
        if self._is_compacting:
            await self._acceptance.get()
            await self._until(lambda: turn.id is not None)
        elif turn.id is None:
            name = parse_result(await self._acceptance.get(), wire.TurnReply).turn.id
            if turn.id is None:
                turn.accepted(name)
        return turn

    def _running(self) -> dict[str, str]:
        return self._sub_agents.running(self.id)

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
