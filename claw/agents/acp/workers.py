"""The processes of an ACP agent, and which of them takes a turn.

ACP does not say which session a command runs for, so a process is lent to one thread at a time: for a turn,
and after that for as long as the thread has background commands under it. Chats that speak one after another
share one process. Those that speak at once get one each, and so do those whose sandboxes differ. So the
turn slots, `MAX_KEPT` and `MAX_IDLE` bound their number.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

import trio

from claw.agents.acp.server import AcpServer
from claw.agents.acp.sessions import MAX_OPEN_SESSIONS
from claw.agents.acp.setup import Setup
from claw.agents.background import CommandKeeper
from claw.agents.live import SharedProcess
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.core.turns import TurnRequest

MAX_IDLE = 3  # processes that wait for turns with other limits; past it, the longest idle makes way
MAX_IDLE_BOUND = 10  # the same, for an agent whose threads are lost with their process

OpenServer = Callable[[Setup], AbstractAsyncContextManager[AcpServer]]


@dataclass(eq=False)
class Worker:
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

    def is_ready_for(self, request: TurnRequest) -> bool:
        """Whether it has the turn's thread open, with all that the turn needs."""
        server = self.process.current
        return (
            server is not None
            and self.holds(request.thread or "")
            and not server.sessions.is_outdated_for(request)
        )

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[AcpServer]:
        """Its server, for a turn or a look-up. Await nothing between `Workers.choose` and this."""
        self.turns += 1
        try:
            async with self.process.turn() as server:
                yield server
        finally:
            self.turns -= 1
            self.used_at = trio.current_time()


class Workers:
    """All the processes of one agent. Each is closed after `idle` seconds without work."""

    def __init__(self, open_server: OpenServer, commands: CommandKeeper, *, idle: float) -> None:
        self._open_server = open_server
        self._commands = commands
        self._idle = idle
        self._workers: list[Worker] = []
        self._homes = Recent[str, Worker](MAX_OPEN_SESSIONS)  # where each thread had its last turn
        self._first_start: trio.Event | None = None  # None unless a process is starting alone
        self._added = Wakeup()

    @property
    def running(self) -> list[Worker]:
        return [worker for worker in self._workers if worker.process.current]

    async def serve(self) -> None:
        served = 0
        async with trio.open_nursery() as nursery:
            while True:
                for worker in self._workers[served:]:
                    nursery.start_soon(worker.process.serve)
                served = len(self._workers)
                await self._added.wait()

    def note_thread(self, thread: str, worker: Worker) -> None:
        """Remember where a thread has its turn, so that its next one goes there too."""
        self._homes[thread] = worker

    def choose(self, setup: Setup, request: TurnRequest) -> Worker:
        """The thread's last process if that is free, or else the free one that is soonest ready."""
        thread = request.thread or ""
        workers = [worker for worker in self._workers if worker.setup.has_limits_of(setup)]
        if bound := [worker for worker in workers if worker.is_bound]:
            # Its threads cannot move, so they share it, and their commands are told apart as Codex's are.
            return next((worker for worker in bound if worker.holds(thread)), bound[0])
        free = [worker for worker in workers if self._is_free_for(worker, thread)]
        home = self._homes.get(thread)
        if home and home in free and home.is_ready_for(request) and home.setup == setup:
            return home
        for worker in self._workers:
            if worker.process.current:
                worker.process.current.sessions.let_go(thread)

        def must_restart(worker: Worker) -> bool:
            """It holds the thread as that was before it went on elsewhere, or was started otherwise."""
            return worker.holds(thread) or worker.setup != setup

        free = [worker for worker in free if not (must_restart(worker) and self._users_of(worker))]
        soonest = min(free, key=lambda each: (must_restart(each), each.process.current is None), default=None)
        worker = soonest or self._spare_worker() or self._add_worker(setup)
        if must_restart(worker):
            worker.process.close()
            worker.setup = setup
        return worker

    @asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """Around the start of a process. If none is running yet, any others wait until this block ends.

        The first may have to set up the agent's data, and OpenCode exits if two do that at once.
        """
        this_start = trio.Event()
        if self._first_start is not None:
            await self._first_start.wait()
        elif not self.running:
            self._first_start = this_start
        try:
            yield
        finally:
            if self._first_start is this_start:
                self._first_start = None
                this_start.set()

    def _spare_worker(self) -> Worker | None:
        """One that has other limits and nothing to do: without a process, or the longest idle of too many."""
        idle = [worker for worker in self._workers if not worker.turns and not self._users_of(worker)]
        if closed := [worker for worker in idle if worker.process.current is None]:
            return closed[0]
        movable = [worker for worker in idle if not worker.is_bound]
        if len(movable) < MAX_IDLE and len(idle) < MAX_IDLE_BOUND:
            return None
        return min(movable or idle, key=lambda worker: worker.used_at)

    def _is_free_for(self, worker: Worker, thread: str) -> bool:
        return not worker.turns and self._users_of(worker) <= {thread}

    def _users_of(self, worker: Worker) -> set[str]:
        server = worker.process.current
        return self._commands.threads_with_commands(server.child if server else None)

    def _add_worker(self, setup: Setup) -> Worker:
        worker = Worker(setup)
        start = partial(self._start, worker)
        worker.process = SharedProcess("acp", start, self._commands, idle=self._idle, eager=False)
        self._workers.append(worker)
        self._added.ring()
        return worker

    @asynccontextmanager
    async def _start(self, worker: Worker) -> AsyncIterator[AcpServer]:
        async with AsyncExitStack() as stack:
            async with self.starting():
                server = await self._open_with_setup(worker, stack)
            yield server

    async def _open_with_setup(self, worker: Worker, stack: AsyncExitStack) -> AcpServer:
        """Start anew if the turn that asked was stopped meanwhile, and another thread has the worker."""
        while True:
            setup = worker.setup
            server = await stack.enter_async_context(self._open_server(setup))
            if setup == worker.setup:
                return server
            await stack.aclose()
