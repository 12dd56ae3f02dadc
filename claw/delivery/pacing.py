"""Pacers that keep an account's sends within its service's rate limits: overall, and for each chat.

A "spare" send is one that may be dropped, such as a preview. It goes only when that delays no answer. A reply
to a stranger goes only while the account is nearly idle, and so delays not even those.
"""

import math
from collections import deque

import trio

from claw.core.keys import ChatKey
from claw.core.link import Abilities

WINDOW = 1.05  # a little over a second: the network may bunch up sends that we spaced out
RESERVE = 2  # sends in each window that spare sends leave for answers
IDLE_SHARE = 0.25  # an account that uses less than this share of its limit counts as idle
HEAD_START = 0.05  # seconds that users get over strangers when the window has room again
BULK_PATIENCE = 5.0  # seconds after which a bulk send stops yielding, so that a busy account still sends it
BURST = 3  # sends that a quiet chat takes at once, so that an answer need not wait behind its preview


class AccountPacer:
    """The limit on all of an account's sends together, as a sliding window.

    Under the limit nobody waits. Over it, callers go in the order in which they came.
    """

    def __init__(self, per_second: int | None) -> None:
        self._limit = per_second
        self._sent_at: deque[float] = deque(maxlen=per_second or 0)
        self._queue = trio.StrictFIFOLock()
        self._spare_queue = trio.StrictFIFOLock()

    async def take(self) -> None:
        """Wait for the right to send once."""
        await trio.lowlevel.checkpoint_if_cancelled()
        if self._limit is None:
            return
        if self._queue.locked() or self._free_at(leaving=0) > trio.current_time():
            async with self._queue:
                await trio.sleep_until(self._free_at(leaving=0))
        self._sent_at.append(trio.current_time())

    async def take_spare(self) -> None:
        """The same, but only once nobody waits in `take`, and the reserve stays untouched."""
        async with self._spare_queue:
            while True:
                await trio.sleep_until(self._free_at(leaving=RESERVE))
                if not self._queue.locked() and self._free_at(leaving=RESERVE) <= trio.current_time():
                    break
            self._sent_at.append(trio.current_time())

    async def take_bulk(self) -> None:
        """For one of many sends in a row. It leaves the reserve too, so that another chat need not wait."""
        with trio.move_on_after(BULK_PATIENCE):
            await self.take_spare()
            return
        await self.take()

    async def take_idle(self) -> None:
        """For a reply to a stranger. It goes once nobody else waits, and most of the window is unused."""
        leaving = math.ceil((self._limit or 0) * (1 - IDLE_SHARE))
        while True:
            await trio.sleep_until(self._free_at(leaving=leaving) + HEAD_START)
            if self._queue.locked() or self._spare_queue.locked():
                await trio.sleep(WINDOW)
            elif self._free_at(leaving=leaving) + HEAD_START <= trio.current_time():
                break
        self._sent_at.append(trio.current_time())

    def _free_at(self, *, leaving: int) -> float:
        """When one more send will fit in the window, with room for `leaving` more."""
        if self._limit is None:
            return -math.inf
        allowed = max(self._limit - leaving, 1)
        return self._sent_at[-allowed] + WINDOW if len(self._sent_at) >= allowed else -math.inf


class ChatPacer:
    """The limit on each chat, with all its topics together, as a token bucket of `BURST` sends.

    A bucket is kept as the time at which it will be full again, and is forgotten once it is.
    """

    def __init__(self, abilities: Abilities) -> None:
        self._abilities = abilities
        self._full_at: dict[ChatKey, float] = {}

    def is_free(self, chat: ChatKey, *, spare: bool = False) -> bool:
        """Whether a send may go now. A spare one needs a full bucket, and so leaves the rest to answers."""
        return chat.whole not in self._full_at or self._free_at(chat, spare) <= trio.current_time()

    async def wait(self, chat: ChatKey, *, spare: bool = False) -> None:
        """Sleep until a send may go. This reserves nothing: ask `is_free` again just before sending."""
        if not self.is_free(chat, spare=spare):
            await trio.sleep_until(self._free_at(chat, spare))

    def count(self, chat: ChatKey) -> None:
        """Take one send out of the chat's bucket."""
        if gap := self._gap(chat):
            self._set_full_at(chat, max(self._free_at(chat, spare=True), trio.current_time()) + gap)

    def pause(self, chat: ChatKey, seconds: float) -> None:
        """Let nothing go for so long, and then one send: a burst would be throttled again."""
        full_at = trio.current_time() + seconds + (BURST - 1) * self._gap(chat)
        self._set_full_at(chat, max(full_at, self._free_at(chat, spare=True)))

    def _set_full_at(self, chat: ChatKey, full_at: float) -> None:
        now = trio.current_time()
        self._full_at = {other: time for other, time in self._full_at.items() if time > now}
        self._full_at[chat.whole] = full_at

    def _free_at(self, chat: ChatKey, spare: bool) -> float:
        return self._full_at.get(chat.whole, -math.inf) - (0 if spare else (BURST - 1) * self._gap(chat))

    def _gap(self, chat: ChatKey) -> float:
        return self._abilities.chat_gap if chat.kind == "private" else self._abilities.group_gap


class Allowance:
    """An estimate of an account's token bucket, where that refills so slowly that extras must be rationed.

    Answers never wait for it: they only `count`. An extra goes while it leaves enough for what matters more.
    """

    def __init__(self, burst: int, gap: float) -> None:
        self._burst = burst
        self._gap = gap  # seconds in which one send comes back
        self._full_at = -math.inf

    def count(self) -> None:
        """A server that takes more than the estimate allows has a higher limit, so no debt builds up."""
        now = trio.current_time()
        self._full_at = min(max(self._full_at, now) + self._gap, now + self._burst * self._gap)

    def exhaust(self) -> None:
        """The server has refused a send as too fast."""
        self._full_at = trio.current_time() + self._burst * self._gap

    def spares(self, *, leaving: int) -> bool:
        return self._free_at(leaving) <= trio.current_time()

    async def wait(self, *, leaving: int) -> None:
        """Return when a send would leave so many. This reserves nothing: `count` before the next `await`."""
        while not self.spares(leaving=leaving):  # noqa: ASYNC110 - an answer may have gone meanwhile
            await trio.sleep_until(self._free_at(leaving))

    def _free_at(self, leaving: int) -> float:
        return self._full_at - (self._burst - leaving - 1) * self._gap
