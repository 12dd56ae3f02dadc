"""Small tools for actors that wait, wake and restart."""

import random

import trio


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


class Wakeup:
    """A bell for one waiter. Any number of rings before it looks count as one, and none is lost."""

    def __init__(self) -> None:
        self._rung = trio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self) -> None:
        await self._rung.wait()
        self._rung = trio.Event()
