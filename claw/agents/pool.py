"""The actor that hands out turn slots and keeps the agents running."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import trio
from msgspec import Struct

from claw.core.supervision import Wakeup, keep_running
from claw.core.turns import Agents

MAILBOX = 256  # senders wait past this, briefly: the pool itself waits for nobody


class _Ticket:
    """One caller's place in line, which is 0 once it holds a slot."""

    def __init__(self, *, background: bool) -> None:
        self.background = background
        self._place = -1
        self._moved = Wakeup()

    def move_to(self, place: int) -> None:
        self._place = place
        self._moved.ring()

    async def next_place(self) -> int:
        await self._moved.wait()
        return self._place


class _Claim(Struct, frozen=True):
    ticket: _Ticket


class _Leave(Struct, frozen=True):
    ticket: _Ticket


class PoolStatistics(NamedTuple):
    active: int
    waiting: int


class Pool:
    """First come, first served. A chat claims one slot at a time, so busy chats take turns with the rest.

    Background claims never hold the last of several slots between them; those that wait for this are passed.
    """

    def __init__(self, agents: Agents, slots: int) -> None:
        self.agents = agents
        self._slots = slots
        self._background_slots = max(slots - 1, 1)
        self._holders: set[_Ticket] = set()
        self._line: dict[_Ticket, None] = {}  # an ordered set: a ticket for each chat or discussion, at most
        self._mailbox, self._inbox = trio.open_memory_channel[_Claim | _Leave](MAILBOX)

    def statistics(self) -> PoolStatistics:
        return PoolStatistics(len(self._holders), len(self._line))

    @asynccontextmanager
    async def slot(self, on_wait: Callable[[int], None], *, background: bool = False) -> AsyncIterator[None]:
        ticket = _Ticket(background=background)
        await self._mailbox.send(_Claim(ticket))
        try:
            while place := await ticket.next_place():
                on_wait(place)
            yield
        finally:
            with trio.CancelScope(shield=True), suppress(trio.BrokenResourceError):
                await self._mailbox.send(_Leave(ticket))

    async def serve(self) -> None:
        async with trio.open_nursery() as nursery, self._inbox:
            nursery.start_soon(keep_running, "agents", self.agents.serve)
            async for letter in self._inbox:
                match letter:
                    case _Claim(ticket):
                        self._line[ticket] = None
                        ticket.move_to(len(self._line))
                    case _Leave(ticket):
                        self._line.pop(ticket, None)
                        self._holders.discard(ticket)
                self._fill_slots()

    def _fill_slots(self) -> None:
        while len(self._holders) < self._slots and (ticket := self._next_in_line()):
            del self._line[ticket]
            self._holders.add(ticket)
            ticket.move_to(0)

    def _next_in_line(self) -> _Ticket | None:
        has_room = sum(holder.background for holder in self._holders) < self._background_slots
        return next((ticket for ticket in self._line if has_room or not ticket.background), None)
