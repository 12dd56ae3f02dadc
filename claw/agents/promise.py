"""The reply to a request, for tasks that may come to fetch it early, late or never."""

from typing import Generic, TypeVar

import trio

T = TypeVar("T")


class Promise(Generic[T]):
    """Settling it never blocks, and a waiter that is cancelled can wait again."""

    _outcome: T | Exception

    def __init__(self) -> None:
        self._settled = trio.Event()

    def settle(self, outcome: T | Exception) -> None:
        self._outcome = outcome
        self._settled.set()

    async def get(self) -> T:
        await self._settled.wait()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome
