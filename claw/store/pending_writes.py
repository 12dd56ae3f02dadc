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

# Pending writes of one chat.
MAX_PENDING = 100  # past this many, optional ones are dropped
MAX_PENDING_BEFORE_HOLD = 200  # past this many, the chat's new messages wait at the IM

Write = Callable[[], object]
_T = TypeVar("_T")


async def retry(database: Database, step: Callable[[], _T]) -> _T:
    """Repeat an all-or-nothing step until it works.

    The first try is always made, even by a cancelled task, and no checkpoint follows the try that works.
    None comes before the first either, unless the upkeep has paused writers because the disk is behind.
    """
    if database.pause is not None:
        with suppress(trio.Cancelled):  # Trio raises it again at the next checkpoint
            await database.pause.wait()
    while True:
        with suppress(StoreError):
            return step()
        await trio.sleep(RETRY_EVERY)


class PendingWrites:
    """Store writes that wait for the store to recover. Those of one chat keep their order."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._writes: dict[ChatKey, deque[Write]] = {}
        self._barred: set[ChatKey] = set()  # the chats with a pending write that is a barrier
        self._failed = Wakeup()
        self.on_dropped: Callable[[ChatKey], None] = lambda chat: None  # hears of a bug in a pending write

    def save(self, chat: ChatKey, write: Write, *, optional: bool = False, barrier: bool = False) -> None:
        """Run `write` in a transaction: now, or else once the store works again.

        If it runs now, the caller gets any exception other than `StoreError`. Later, `on_dropped` is told.
        A `barrier` must be made before the chat's next message is recorded.
        """
        if self._db.in_transaction:
            write()  # it is part of a larger write, and is retried with that one
            return
        try:
            self.flush(chat)
            with self._db.transaction():
                write()
        except StoreError:
            writes = self._writes.setdefault(chat, deque())
            if not optional or len(writes) < MAX_PENDING:
                writes.append(write)
            if barrier:
                self._barred.add(chat)
            self._failed.ring()

    async def retry(self, step: Callable[[], _T], after: ChatKey | None = None) -> _T:
        """Repeat a step as the function `retry` does, behind the pending writes of the chat `after`."""

        def in_order() -> _T:
            if after:
                self.flush(after)
            return step()

        return await retry(self._db, in_order)

    def flush(self, chat: ChatKey) -> None:
        """Make the chat's pending writes now. Raises `StoreError`, and keeps what is left.

        It does nothing inside a transaction, whose rollback would take those writes with it.
        """
        if self._db.in_transaction:
            return
        writes = self._writes.get(chat, deque())
        while writes:
            try:
                with self._db.transaction():
                    writes[0]()
            except StoreError:
                raise
            except Exception:  # a bug, which must neither block the chat nor fail whoever came next
                log.exception("a pending write failed, and is dropped", chat=chat.tag)
                self.on_dropped(chat)
            writes.popleft()
        self._writes.pop(chat, None)
        self._barred.discard(chat)

    def make_way(self, chat: ChatKey) -> None:
        """Try the chat's pending writes before a new message. Raises `StoreError` if that has to wait.

        It waits only behind a barrier, or too many writes. A message that waits holds up its whole link, and
        a disk with no room for one long answer may still take everything else.
        """
        try:
            self.flush(chat)
        except StoreError:
            if chat in self._barred or len(self._writes[chat]) > MAX_PENDING_BEFORE_HOLD:
                raise

    def flush_all(self) -> bool:
        """Try every chat once. False if the store still refuses a write."""
        for chat in list(self._writes):
            with suppress(StoreError):
                self.flush(chat)
        return not self._writes

    async def serve(self) -> NoReturn:
        """Try again every few seconds, for as long as any write is pending.

        When it is cancelled it tries once more and drops the rest, which belongs to the run that has ended.
        """
        try:
            while True:
                await self._failed.wait()
                while self._writes:
                    await trio.sleep(RETRY_EVERY)
                    self.flush_all()
        finally:
            if not self.flush_all():
                log.error("store still fails, pending writes dropped", chats=len(self._writes))
                self._writes.clear()
                self._barred.clear()
