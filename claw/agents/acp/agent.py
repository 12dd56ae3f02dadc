"""An `acp` profile as an `Agent`: which of its processes takes a turn.

ACP does not say which session a command runs for, so a process is lent to one thread at a time: for a turn,
and after that for as long as the thread has background commands under it. Chats that speak one after another
share one process. Those that speak at once get one each, and so do those whose sandboxes differ. So the
turn slots, `MAX_KEPT` and `MAX_IDLE` bound their number.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

import trio

from claw.agents.acp.server import AcpServer, AcpTimeouts, open_acp_server
from claw.agents.acp.sessions import MAX_OPEN_SESSIONS
from claw.agents.acp.setup import Setup, setup_for
from claw.agents.live import LiveAgent, SharedProcess
from claw.agents.sandboxed import advising_on_state
from claw.config.profiles import Profile
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnEvent, TurnRequest, TurnStarted

MAX_IDLE = 3  # processes that wait for turns with other limits; past it, the longest idle makes way
MAX_IDLE_BOUND = 10  # the same, for an agent whose threads are lost with their process


@dataclass(eq=False)
class _Worker:
    """One process, which is started and closed on demand. Its setup is fixed until it is closed."""

    setup: Setup
    process: SharedProcess[AcpServer] = field(init=False)
    turns: int = 0
    used_at: float = 0.0  # Trio time

    @property
    def is_bound(self) -> bool:
        """Whether its threads cannot go on in another process."""
        return self.process.current is not None and not self.process.current.can_reopen

    def holds(self, thread: str) -> bool:
        return self.process.current is not None and self.process.current.sessions.holds(thread)


class AcpAgent(LiveAgent):
    """An ACP agent, with as many processes as its threads need at once."""

    def __init__(
        self, profile: Profile, environ: Mapping[str, str], *, timeouts: AcpTimeouts | None = None
    ) -> None:
        super().__init__(profile)
        self._profile = profile
        self._environ = environ
        self._timeouts = timeouts or AcpTimeouts()
        self._open = partial(open_acp_server, profile, environ, self._timeouts)
        self._first_start: trio.Event | None = None  # None unless a process is starting alone
        self._workers: list[_Worker] = []
        self._homes = Recent[str, _Worker](MAX_OPEN_SESSIONS)  # where each thread had its last turn
        self._busy: set[str] = set()
        self._added = Wakeup()
        self._last_used: _Worker | None = None

    @property
    def trouble(self) -> Failure | None:
        return self._last_used.process.trouble if self._last_used else None

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._serve_workers)

    async def _serve_workers(self) -> None:
        served = 0
        async with trio.open_nursery() as nursery:
            while True:
                for worker in self._workers[served:]:
                    nursery.start_soon(worker.process.serve)
                served = len(self._workers)
                await self._added.wait()

    async def _run_turn(self, request: TurnRequest, emit: Emit) -> str:
        """A process that is found dead before it has the prompt is replaced, once."""
        has_prompt = False

        def note(event: TurnEvent) -> None:
            nonlocal has_prompt
            has_prompt |= isinstance(event, TurnStarted)
            emit(event)

        with advising_on_state(request):
            try:
                return await self._run_on_a_worker(request, note)
            except AgentError as error:
                if has_prompt or error.failure is not Failure.AGENT_DIED:
                    raise
            return await self._run_on_a_worker(request, emit)

    async def _run_on_a_worker(self, request: TurnRequest, emit: Emit) -> str:
        setup = await setup_for(request, self._profile, self._environ)
        await self._commands.catch_up()
        thread = request.thread or ""
        if thread in self._busy:
            raise AgentError(Failure.THREAD_BUSY)
        worker = self._last_used = self._choose(setup, thread)

        def settle(name: str) -> None:
            nonlocal thread
            thread, self._homes[name] = name, worker
            self._busy.add(name)

        def note(event: TurnEvent) -> None:
            if isinstance(event, TurnStarted):
                settle(event.thread)
            emit(event)

        if thread:
            settle(thread)
        worker.turns += 1
        try:
            async with worker.process.turn() as server:
                return await self._commands.run_turn(server.child, server.run_turn, request, note)
        finally:
            worker.turns -= 1
            worker.used_at = trio.current_time()
            self._busy.discard(thread)

    def _choose(self, setup: Setup, thread: str) -> _Worker:
        """The thread's last process if that is free, or else the free one that is soonest ready."""
        workers = [worker for worker in self._workers if worker.setup.has_limits_of(setup)]
        if bound := [worker for worker in workers if worker.is_bound]:
            # Its threads cannot move, so they share it, and their commands are told apart as Codex's are.
            return next((worker for worker in bound if worker.holds(thread)), bound[0])
        free = [worker for worker in workers if self._is_free_for(worker, thread)]
        home = self._homes.get(thread)
        if home and home in free and home.holds(thread) and home.setup == setup:
            return home
        for worker in self._workers:
            if worker.process.current:
                worker.process.current.sessions.let_go(thread)

        def must_restart(worker: _Worker) -> bool:
            """It holds the thread as that was before it went on elsewhere, or was started otherwise."""
            return worker.holds(thread) or worker.setup != setup

        free = [worker for worker in free if not (must_restart(worker) and self._users_of(worker))]
        soonest = min(free, key=lambda each: (must_restart(each), each.process.current is None), default=None)
        worker = soonest or self._spare_worker() or self._add_worker(setup)
        if must_restart(worker):
            worker.process.close()
            worker.setup = setup
        return worker

    def _spare_worker(self) -> _Worker | None:
        """One that has other limits and nothing to do: without a process, or the longest idle of too many."""
        idle = [worker for worker in self._workers if not worker.turns and not self._users_of(worker)]
        if closed := [worker for worker in idle if worker.process.current is None]:
            return closed[0]
        movable = [worker for worker in idle if not worker.is_bound]
        if len(movable) < MAX_IDLE and len(idle) < MAX_IDLE_BOUND:
            return None
        return min(movable or idle, key=lambda worker: worker.used_at)

    def _is_free_for(self, worker: _Worker, thread: str) -> bool:
        return not worker.turns and self._users_of(worker) <= {thread}

    def _users_of(self, worker: _Worker) -> set[str]:
        server = worker.process.current
        return self._commands.threads_with_commands(server.child if server else None)

    def _add_worker(self, setup: Setup) -> _Worker:
        worker = _Worker(setup)
        start, idle = partial(self._start, worker), self._timeouts.idle_process
        worker.process = SharedProcess("acp", start, self._commands, idle=idle, eager=False)
        self._workers.append(worker)
        self._added.ring()
        return worker

    @asynccontextmanager
    async def _start(self, worker: _Worker) -> AsyncIterator[AcpServer]:
        """Start a process. If none is running yet, any others wait until this one is ready or has failed.

        The first may have to set up the agent's data, and OpenCode exits if two do that at once.
        """
        async with AsyncExitStack() as stack:
            this_start = trio.Event()
            if self._first_start is not None:
                await self._first_start.wait()
            elif not any(each.process.current for each in self._workers):
                self._first_start = this_start
            try:
                server = await self._open_with_setup(worker, stack)
            finally:
                if self._first_start is this_start:
                    self._first_start = None
                    this_start.set()
            yield server

    async def _open_with_setup(self, worker: _Worker, stack: AsyncExitStack) -> AcpServer:
        """Start anew if the turn that asked was stopped meanwhile, and another thread has the worker."""
        while True:
            setup = worker.setup
            server = await stack.enter_async_context(self._open(setup))
            if setup == worker.setup:
                return server
            await stack.aclose()
