"""One process for all chats: started on demand, restarted with back-off, and closed when idle."""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Generic, NoReturn, TypeVar

import trio

from claw.agents.peer import Peer
from claw.agents.promise import Promise
from claw.core.log import log
from claw.core.supervision import Backoff, Wakeup
from claw.core.turns import AgentError, Failure

P = TypeVar("P", bound=Peer)


class Resident(Generic[P]):
    """`serve` alone starts and ends processes. A turn that finds none asks it for one.

    An `eager` one is started, and tried again if it cannot start, before anybody asks: its health is watched.
    """

    def __init__(
        self, name: str, start: Callable[[], AbstractAsyncContextManager[P]], *, idle: float, eager: bool
    ) -> None:
        self._name = name
        self._start = start
        self._idle = idle
        self._eager = eager
        self._backoff = Backoff()
        self._demand = Wakeup()
        self._wanted: Promise[None] | None = None
        self._lease = trio.CancelScope()  # when it runs out, the process is closed
        self._turns = 0
        self.current: P | None = None
        self.trouble: Failure | None = None

    async def serve(self) -> NoReturn:
        pause = 0 if self._eager else math.inf
        while True:
            with trio.move_on_after(pause):
                while self._wanted is None:
                    await self._demand.wait()
            pause = math.inf  # only the user can install an agent or sign in, so the next turn looks again
            try:
                await self._host()
            except AgentError as error:
                log.warning("agent is down", agent=self._name, outcome=error.failure.value)
                self.trouble = error.failure
                died = error.failure is Failure.AGENT_DIED
                if not died:
                    self._answer_demand(error)
                if died or (self._eager and error.failure is Failure.CANNOT_START):
                    pause = self._backoff.next_delay()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[P]:
        """Keep the process for one turn, whose outcome tells how the agent is."""
        self._turns += 1
        try:
            yield await self.running()
        except AgentError as error:
            if error.failure is Failure.SIGNED_OUT:
                self.trouble = error.failure
            raise
        else:
            self.trouble = None
            self._backoff.reset()
        finally:
            self._turns -= 1
            self._renew_lease()

    async def running(self) -> P:
        """The process, started if need be. Raises `AgentError`."""
        self._renew_lease()
        while self.current is None or self.current.rpc.closed or self._lease.cancel_called:
            self._wanted = self._wanted or Promise()
            self._demand.ring()
            await self._wanted.get()
        return self.current

    async def _host(self) -> None:
        """Run one process until it is no longer needed, or raise why it is gone."""
        async with self._start() as peer:
            log.info("agent started", agent=self._name, version=peer.version)
            self.current, self.trouble = peer, None
            try:
                with trio.CancelScope() as self._lease:
                    self._renew_lease()
                    self._answer_demand(None)
                    await peer.hung_up.wait()
                    self.trouble = Failure.AGENT_DIED
                    raise AgentError(Failure.AGENT_DIED)
            finally:
                self.current = None
        log.info("agent closed", agent=self._name)

    def _answer_demand(self, error: AgentError | None) -> None:
        if self._wanted:
            self._wanted.settle(error)
            self._wanted = None

    def _renew_lease(self) -> None:
        if self._turns:
            self._lease.deadline = math.inf
        elif self.trouble is Failure.SIGNED_OUT:
            self._lease.cancel()  # only a new process reads a new login
        else:
            self._lease.deadline = trio.current_time() + self._idle
