"""Keeping within a service's sends per second."""

import math
from collections import deque

import trio

WINDOW = 1.05  # a little over a second: the network may bunch up sends that we spaced out
RESERVE = 2  # sends in each window that fleeting items leave for answers


class Pacer:
    """A sliding window. Under the limit nobody waits; over it, callers go in the order they came."""

    def __init__(self, per_second: int | None) -> None:
        self._limit = per_second
        self._sent: deque[float] = deque(maxlen=per_second or 0)
        self._line = trio.StrictFIFOLock()

    async def take(self) -> None:
        """Wait for the right to send once."""
        async with self._line:
            if (free_at := self._free_at(leaving=0)) > trio.current_time():
                await trio.sleep_until(free_at)
            self._sent.append(trio.current_time())

    async def take_spare(self) -> None:
        """The same, but only when nobody is in line and the reserve stays untouched."""
        while True:
            await trio.sleep_until(self._free_at(leaving=RESERVE))
            if not self._line.locked() and self._free_at(leaving=RESERVE) <= trio.current_time():
                break
        self._sent.append(trio.current_time())

    def _free_at(self, *, leaving: int) -> float:
        """When one more send will fit in the window, with `leaving` to spare."""
        if self._limit is None:
            return -math.inf
        allowed = max(self._limit - leaving, 1)
        return self._sent[-allowed] + WINDOW if len(self._sent) >= allowed else -math.inf
