"""What claw does while the store fails, decided in one place: the work waits, and is tried again.

Code that needs a result calls `await store.retry(step)`. Code that must go on meanwhile, such as a turn that
has a reply to store, calls `store.save(chat, write)`. Neither raises `StoreError`.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

import trio

from claw.core.keys import ChatKey
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.store.database import RETRY_EVERY, Database, StoreError

MAX_PENDING = 100  # for one chat; past it optional writes are dropped. The chat's queue bounds the others

Write = Callable[[], object]
_T = TypeVar("_T")


class PendingWrites:
    """Store writes that wait for the store to recover. Those of one chat keep their order."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._writes: dict[ChatKey, deque[Write]] = {}
        self._failed = Wakeup()

    def save(self, chat: ChatKey, write: Write, *, optional: bool = False) -> None:
        """Run `write` in a transaction: now, or else once the store works again."""
        if self._db.in_transaction:
            write()  # it is part of a larger write, and is retried with that one
            return
        writes = self._writes.setdefault(chat, deque())
        if not optional or len(writes) < MAX_PENDING:
            writes.append(write)
        try:
            self.flush(chat)
        except StoreError:
            self._failed.ring()

    async def retry(self, step: Callable[[], _T], after: ChatKey | None = None) -> _T:
        """Repeat an all-or-nothing step until it works, behind the pending writes of the chat `after`.

        No checkpoint comes before the first try, or after the one that works.
        """
        while True:
            with suppress(StoreError):
                if after:
                    self.flush(after)
                return step()
            await trio.sleep(RETRY_EVERY)

    def flush(self, chat: ChatKey) -> None:
        """Make the chat's pending writes now. Raises `StoreError`, and keeps what is left."""
        writes = self._writes.get(chat, deque())
        while writes:
            try:
                with self._db.transaction():
                    writes[0]()
            except StoreError:
                raise
            except Exception:
                writes.popleft()  # a bug, which would otherwise block the chat for good
                raise
            writes.popleft()
        self._writes.pop(chat, None)

    def flush_all(self) -> bool:
        """Try every chat once. False if the store still refuses a write."""
        for chat in list(self._writes):
            try:
                self.flush(chat)
            except StoreError:
                pass
            except Exception:
                log.exception("a pending write failed, and is dropped", chat=chat.tag)
        return not self._writes

    async def serve(self) -> NoReturn:
        """Try again every few seconds, for as long as any write is pending."""
        while True:
            await self._failed.wait()
            while self._writes:
                await trio.sleep(RETRY_EVERY)
                self.flush_all()
