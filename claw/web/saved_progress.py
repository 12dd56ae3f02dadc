"""Storing what a running turn has shown so far, so that its steps and its text outlive a crash."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

import trio

from claw.core.supervision import Wakeup
from claw.delivery.offload import resting_after
from claw.store.store import Store

SAVE_EVERY = 1.0  # seconds; a quicker turn without steps is never written before its end
BYTES_PER_SECOND = 200_000  # for each turn. Its entry is written whole, so a large one is written less often

TurnId = tuple[str, str]  # the chat, and the id of the message


class ProgressSaver:
    """Decides when a running turn is written. `write` does it, and returns how many bytes that took."""

    def __init__(self, store: Store, write: Callable[[TurnId], int]) -> None:
        self._store = store
        self._write = write
        # Each has one item for a running turn at most.
        self._unsaved: set[TurnId] = set()
        self._paused_until: dict[TurnId, float] = {}
        self._changed = Wakeup()

    def note_change(self, turn: TurnId, *, is_urgent: bool) -> None:
        """An urgent change is written at once, unless that would pass the limit. Raises `StoreError`."""
        self._unsaved.add(turn)
        self._changed.ring()
        if is_urgent:
            self._save(turn)

    async def serve(self) -> NoReturn:
        while True:
            while not self._unsaved:
                await self._changed.wait()
            await trio.sleep(SAVE_EVERY)
            for turn in list(self._unsaved):
                async with resting_after():
                    await self._store.retry(partial(self._save, turn))

    def _save(self, turn: TurnId) -> None:
        now = trio.current_time()
        self._paused_until = {each: until for each, until in self._paused_until.items() if until > now}
        if turn in self._unsaved and turn not in self._paused_until:
            self._paused_until[turn] = now + self._write(turn) / BYTES_PER_SECOND
            self._unsaved.remove(turn)
