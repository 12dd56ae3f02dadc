"""Hands out turn slots, and keeps the agents running."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, NoReturn

import trio

from claw.core.capabilities import AgentRegistry
from claw.core.supervision import keep_running


class _Ticket:
    def __init__(self, *, background: bool) -> None:
        self.background = background
        self.called = trio.Event()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        yield  # TEMPORARY: it still holds the slot


class PoolStatistics(NamedTuple):
    active: int
    waiting: int


class Pool:
    """First come, first served. A chat claims one slot at a time, so busy chats take turns with the rest.

    Background claims never hold the last of several slots between them; those that wait for this are passed.
    """

    def __init__(self, agents: AgentRegistry, slots: int) -> None:
        self.agents = agents
        self._slots = slots
        self._background_slots = max(slots - 1, 1)
        self._holders: set[_Ticket] = set()
        self._line: dict[_Ticket, None] = {}  # an ordered set: a ticket for each chat or discussion, at most

    def statistics(self) -> PoolStatistics:
        return PoolStatistics(len(self._holders), len(self._line))

    @asynccontextmanager
    async def slot(
        self, on_wait: Callable[[int], None], *, background: bool = False
    ) -> AsyncIterator[_Ticket]:
        """A free slot is taken without yielding to other tasks, and leaving one never waits."""
        await trio.lowlevel.checkpoint_if_cancelled()
        ticket = _Ticket(background=background)
        self._line[ticket] = None
        try:
            self._fill_slots()
            if ticket in self._line:
                on_wait(len(self._line))
                await ticket.called.wait()
            yield ticket
        finally:
            self._line.pop(ticket, None)
            self._holders.discard(ticket)
            self._fill_slots()

    async def serve(self) -> NoReturn:
        await keep_running("agents", self.agents.serve)

    def _fill_slots(self) -> None:
        while len(self._holders) < self._slots and (ticket := self._next_in_line()):
            del self._line[ticket]
            self._holders.add(ticket)
            ticket.called.set()

    def _next_in_line(self) -> _Ticket | None:
        has_room = sum(holder.background for holder in self._holders) < self._background_slots
        return next((ticket for ticket in self._line if has_room or not ticket.background), None)
