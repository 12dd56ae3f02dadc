"""What the agents have in common that hold nothing between turns but a history in the store."""

from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import trio

from claw.core.turns import Resumption, ThreadFacts
from claw.store.database import StoreError, persist
from claw.store.thread_history import Role, Said, ThreadHistory


class TurnwiseAgent:
    def __init__(self, memories: ThreadHistory) -> None:
        self._memories = memories

    async def serve(self) -> NoReturn:
        """Each turn owns what it starts."""
        await trio.sleep_forever()

    async def end_commands(self, thread: str) -> None:
        """Nothing outlives its turn."""

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        """Its threads exist only in claw, so there is none to adopt."""
        return None

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        return []

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        return None

    async def _recall(self, thread: str, count: int) -> list[Said]:
        return await persist(lambda: self._memories.recent(thread, count))

    def _remember(self, thread: str, role: Role, text: str) -> None:
        if text.strip():
            with suppress(StoreError):  # a gap in the history is better than a lost answer
                self._memories.add(thread, role, text.encode(errors="replace").decode())  # half an emoji
