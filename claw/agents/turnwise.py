"""TEMPORARY, until `ThreadHistory` has these two methods."""

from contextlib import suppress

from claw.store.database import StoreError, persist
from claw.store.thread_history import Role, Said, ThreadHistory


async def recall(history: ThreadHistory, thread: str, count: int) -> list[Said]:
    return await persist(lambda: history.recent(thread, count))


def remember(history: ThreadHistory, thread: str, role: Role, text: str) -> None:
    if text.strip():
        with suppress(StoreError):  # a gap in the history is better than a lost answer
            history.add(thread, role, text.encode(errors="replace").decode())  # half an emoji
