"""The pool: the actor that hands out turn slots, and keeps the agents running."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, NoReturn, TypeVar

import trio
from msgspec import Struct

from claw.core.capabilities import AgentRegistry
from claw.core.mailbox import Mailbox, MailboxClosed, Reply
from claw.core.supervision import keep_running

MAILBOX_SIZE = 256  # past it a sender waits, but not for long, since the pool itself waits for nothing


class PoolStatistics(NamedTuple):
    """How many turns have begun, and how many wait for their first slot.

    A paused turn is active though it holds no slot, since a restart would cut it short.
    """

    active: int
    waiting: int


class _Claim(Struct, frozen=True, eq=False):
    """One turn's claim to a slot. It stands for that turn in every message, and equals only itself."""

    background: bool


class _Join(Struct, frozen=True):
    """A turn wants a slot. The reply is its place in line, from 1, or 0 if it got one."""

    claim: _Claim
    reply: Reply[int]


class _Wait(Struct, frozen=True):
    """Reply once the claim is not in line: it has a slot, is paused again, or has left."""

    claim: _Claim
    reply: Reply[None]


class _Pause(Struct, frozen=True):
    """The turn has begun to wait for a person."""

    claim: _Claim


class _Resume(Struct, frozen=True):
    """One of the turn's pauses is over."""

    claim: _Claim


class _Leave(Struct, frozen=True):
    """The turn is over, whether or not it ever joined the line or got a slot."""

    claim: _Claim


class _Resize(Struct, frozen=True):
    """The settings give another number of slots."""

    count: int


_Message = _Join | _Wait | _Pause | _Resume | _Leave | _Resize
_Answer = TypeVar("_Answer")


class Pool:
    """Hands out turn slots, first come first served. Nothing gets one unless `serve` runs.

    A chat claims one slot at a time, so busy chats take turns with the rest. Background claims together
    never hold the last of several slots; while they wait for that reason, later claims pass them.
    """

    def __init__(self, agents: AgentRegistry, slots: int) -> None:
        self.agents = agents
        self._mailbox = Mailbox[_Message](MAILBOX_SIZE)
        self._state = _PoolState(slots)
        self._statistics = self._state.statistics()

    def statistics(self) -> PoolStatistics:
        return self._statistics

    async def resize(self, slots: int) -> None:
        """If there are fewer now, the turns that hold one still finish."""
        await self._mailbox.notify(_Resize(slots))

    @asynccontextmanager
    async def slot(
        self, on_wait: Callable[[int], None], *, background: bool = False
    ) -> AsyncIterator["_Slot"]:
        """Hold a slot. `on_wait` runs in the caller's task. Leaving never raises, even when cancelled."""
        slot = _Slot(self._mailbox, _Claim(background))
        try:
            await slot.take(on_wait)
            yield slot
        finally:
            await slot.release()

    async def serve(self) -> NoReturn:
        with self._mailbox:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(keep_running, "agents", self.agents.serve)
                await keep_running("pool", self._read_mailbox)

    async def _read_mailbox(self) -> None:
        async for message in self._mailbox:
            match message:
                case _Join(claim, reply):
                    reply.send(self._state.join(claim))
                case _Wait(claim, reply):
                    self._state.reply_when_out_of_line(claim, reply)
                case _Pause(claim):
                    self._state.pause(claim)
                case _Resume(claim):
                    self._state.resume(claim)
                case _Leave(claim):
                    self._state.leave(claim)
                case _Resize(count):
                    self._state.resize(count)
            self._statistics = self._state.statistics()


class _Slot:
    """A turn's handle on its claim. It runs in the turn's tasks, and only sends messages."""

    def __init__(self, mailbox: Mailbox[_Message], claim: _Claim) -> None:
        self._mailbox = mailbox
        self._claim = claim

    async def take(self, on_wait: Callable[[int], None]) -> None:
        if place := await self._ask(_Join):
            on_wait(place)
            await self._ask(_Wait)
        await trio.lowlevel.checkpoint_if_cancelled()  # a turn that was stopped meanwhile must not begin

    async def release(self) -> None:
        await self._mailbox.notify(_Leave(self._claim))

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Give the slot up. Of blocks that overlap, only the last waits to get one back."""
        await self._mailbox.notify(_Pause(self._claim))
        try:
            yield
        finally:
            await self._mailbox.notify(_Resume(self._claim))
        await self._ask(_Wait)

    async def _ask(self, request: Callable[[_Claim, Reply[_Answer]], _Message]) -> _Answer:
        try:
            return await self._mailbox.ask(partial(request, self._claim))
        except MailboxClosed:
            # The pool ends only when claw does. No slot will come, and the caller is about to be cancelled.
            await trio.sleep_forever()


class _PoolState:
    """The pool's state. Each claim holds a slot, waits in line or is paused.

    Nothing here needs a bound of its own: each chat or discussion has one claim at most.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._holders: set[_Claim] = set()
        self._pauses: dict[_Claim, int] = {}  # how many overlap
        # The line, in two parts that are each in order of arrival. Turns that have begun go first.
        self._resumed: dict[_Claim, list[Reply[None]]] = {}
        self._new: dict[_Claim, list[Reply[None]]] = {}

    def statistics(self) -> PoolStatistics:
        return PoolStatistics(len(self._holders) + len(self._pauses) + len(self._resumed), len(self._new))

    def resize(self, count: int) -> None:
        self._count = count
        self._fill()

    def join(self, claim: _Claim) -> int:
        """Returns the place in line, or 0 if a slot was free."""
        self._new[claim] = []
        self._fill()
        return len(self._resumed) + len(self._new) if claim in self._new else 0

    def reply_when_out_of_line(self, claim: _Claim, reply: Reply[None]) -> None:
        replies = self._resumed.get(claim, self._new.get(claim))
        if replies is None:
            reply.send(None)
        else:
            replies.append(reply)

    def pause(self, claim: _Claim) -> None:
        if claim in self._pauses:
            self._pauses[claim] += 1
        elif claim in self._holders or claim in self._resumed:  # else its turn is over
            self.leave(claim)
            self._pauses[claim] = 1

    def resume(self, claim: _Claim) -> None:
        pauses = self._pauses.pop(claim, 0)
        if pauses > 1:
            self._pauses[claim] = pauses - 1
        elif pauses == 1:
            self._resumed[claim] = []
            self._fill()

    def leave(self, claim: _Claim) -> None:
        self._holders.discard(claim)
        self._pauses.pop(claim, None)
        self._take_out_of_line(claim)
        self._fill()

    def _fill(self) -> None:
        while len(self._holders) < self._count and (claim := self._next_in_line()):
            self._holders.add(claim)
            self._take_out_of_line(claim)

    def _next_in_line(self) -> _Claim | None:
        has_room = sum(holder.background for holder in self._holders) < max(self._count - 1, 1)
        line = (claim for part in (self._resumed, self._new) for claim in part)
        return next((claim for claim in line if has_room or not claim.background), None)

    def _take_out_of_line(self, claim: _Claim) -> None:
        for part in (self._resumed, self._new):
            for reply in part.pop(claim, ()):
                reply.send(None)
