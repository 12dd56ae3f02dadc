"""Small tools for actors that wait, wake and restart."""

import random
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

import trio

from claw.core.log import log

_Message = TypeVar("_Message")

STEADY_AFTER = 30.0  # seconds that something must last for its failure to count as a first one


class Backoff:
    """Waits that double up to a ceiling. Jitter keeps nodes that failed together from retrying together."""

    def __init__(self, first: float = 0.5, ceiling: float = 60.0) -> None:
        self._first = self._next = first
        self._ceiling = ceiling

    def next_delay(self) -> float:
        delay, self._next = self._next, min(self._next * 2, self._ceiling)
        return delay * random.uniform(0.5, 1.0)

    def reset(self) -> None:
        self._next = self._first

    async def rest(self, *, since: float) -> None:
        """Wait before restarting something that has run since the given Trio time."""
        if trio.current_time() - since >= STEADY_AFTER:
            self.reset()
        await trio.sleep(self.next_delay())


class Wakeup:
    """A signal for one waiter. Any number of rings before it waits count as one, and none is lost."""

    def __init__(self) -> None:
        self._rung = trio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self) -> None:
        await self._rung.wait()
        self._rung = trio.Event()


async def keep_running(name: str, serve: Callable[[], Awaitable[object]]) -> NoReturn:
    """Run an actor for good. If it fails, log that and start it again; its neighbours never notice."""
    backoff = Backoff()
    while True:
        began = trio.current_time()
        try:
            await serve()
        except Exception:
            log.exception("actor failed, restarting it", kind=name)
        await backoff.rest(since=began)


async def send_promptly(mailbox: trio.MemorySendChannel[_Message], letter: _Message) -> None:
    """Send, and yield only if the channel is full. A released name that claw itself does not use."""
    await trio.lowlevel.checkpoint_if_cancelled()
    try:
        mailbox.send_nowait(letter)
    except trio.WouldBlock:
        await mailbox.send(letter)
