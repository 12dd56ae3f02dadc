"""A released module, kept for programs that import it. claw itself does not use it."""

from collections.abc import Callable
from typing import NoReturn

import trio

from claw.core.supervision import Wakeup

Call = Callable[[], None]  # must not raise


class Alarms:
    """One timer for many calls. All wait equally long, so they are due in the order they were set."""

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._due: dict[Call, float] = {}
        self._set = Wakeup()

    def set(self, call: Call) -> None:
        self._due[call] = trio.current_time() + self._delay
        self._set.ring()

    def clear(self, call: Call) -> None:
        self._due.pop(call, None)

    async def serve(self) -> NoReturn:
        while True:
            while self._due:
                await self._ring_first()
            await self._set.wait()

    async def _ring_first(self) -> None:
        call, due = next(iter(self._due.items()))
        await trio.sleep_until(due)
        if self._due.get(call) == due:
            del self._due[call]
            call()
