"""Turning the typing indicator off, for a service that shows it until it is told to stop."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import trio

from claw.core.errors import ClawError, ungrouped
from claw.core.keys import ChatKey

LASTS = 15.0  # seconds, unless it is shown again

TurnOff = Callable[[], Awaitable[object]]


class TypingTimer:
    """Turns each chat's indicator off after a reply, or once claw has stopped renewing it."""

    def __init__(self) -> None:
        self._nursery: trio.Nursery | None = None
        self._shown: dict[ChatKey, trio.CancelScope] = {}  # the indicator goes when its scope ends

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """For the length of a connection. A `ClawError` leaves the block as it is."""
        try:
            with ungrouped(ClawError):
                async with trio.open_nursery() as self._nursery:
                    yield
                    self._nursery.cancel_scope.cancel()
        finally:
            self._nursery = None

    def renew(self, chat: ChatKey, turn_off: TurnOff) -> None:
        """Call it before turning the indicator on."""
        if self._nursery is None:
            return
        if chat not in self._shown:
            self._shown[chat] = trio.CancelScope()
            self._nursery.start_soon(self._turn_off_later, chat, turn_off)
        self._shown[chat].deadline = trio.current_time() + LASTS

    def end(self, chat: ChatKey) -> None:
        """It returns at once, so that the confirmation of a reply waits for nothing."""
        if scope := self._shown.get(chat):
            scope.cancel()

    async def _turn_off_later(self, chat: ChatKey, turn_off: TurnOff) -> None:
        try:
            with self._shown[chat]:
                await trio.sleep_forever()
        finally:
            del self._shown[chat]
        with suppress(ClawError):
            await turn_off()
