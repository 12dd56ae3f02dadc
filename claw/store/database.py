"""The connection to SQLite.

Calls are synchronous, so no cancellation or other task can come between a check and its write. They are
quick because a commit only appends to the WAL (`synchronous = NORMAL`); `upkeep` does the syncing.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any, NoReturn, TypeVar

import msgspec
import trio

from claw.core.errors import ClawError
from claw.core.keys import ChatKey
from claw.core.log import Public, log
from claw.core.supervision import Wakeup
from claw.store.schema import MIGRATIONS

Value = str | int | float | bytes | ChatKey | None
Row = tuple[Any, ...]
_T = TypeVar("_T")

RETRY_EVERY = 5.0  # seconds between tries at a store that fails
CACHE_KIB = 512  # of pages in claw's own memory; the kernel caches the rest

_PRAGMAS = (
    "page_size = 2048",  # of a new file. Each commit writes whole pages, and nearly every row is small
    "journal_mode = WAL",
    "synchronous = NORMAL",
    "wal_autocheckpoint = 0",
    "secure_delete = ON",
    "foreign_keys = ON",
)


class StoreError(ClawError):
    """The store cannot be read or written."""


async def persist(step: Callable[[], _T]) -> _T:
    """Repeat an all-or-nothing step until the store takes it. The first try has no checkpoint before it."""
    while True:
        try:
            return step()
        except StoreError:
            await trio.sleep(RETRY_EVERY)


def parse_chat(stored: str) -> ChatKey:
    return msgspec.json.decode(stored, type=ChatKey)


class Database:
    def __init__(self, location: str) -> None:
        self.location = location
        self.written = Wakeup()
        self.trouble: str | None = None  # why the store failed, until a write succeeds
        self._damaged = False  # then nothing more is written, so that the file can be rescued
        self._opened = False
        with self._translating():
            self._connection = sqlite3.connect(location, isolation_level=None)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise
        self._opened = True

    def close(self) -> None:
        self._connection.close()

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def read(self, sql: str, *values: Value) -> list[Row]:
        bound = [msgspec.json.encode(v).decode() if type(v) is ChatKey else v for v in values]
        try:  # not `_translating`, which would cost more than most queries
            return self._connection.execute(sql, bound).fetchall()
        except sqlite3.DatabaseError as error:
            self._fail(error)

    def scalar(self, sql: str, *values: Value) -> Any:
        """The first column of the first row, or None."""
        rows = self.read(sql, *values)
        return rows[0][0] if rows else None

    def write(self, sql: str, *values: Value) -> int:
        """Return how many rows changed."""
        self._refuse_if_damaged()
        before = self._connection.total_changes
        self.read(sql, *values)
        if changed := self._connection.total_changes - before:
            self.written.ring()
            if not self._connection.in_transaction:
                self._recover()
        return changed

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. An inner one joins the outer. Never `await` inside."""
        return nullcontext() if self._connection.in_transaction else self._transaction()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.read("BEGIN IMMEDIATE")
        before = self._connection.total_changes
        try:
            with self._connection:
                yield
        except sqlite3.DatabaseError as error:
            self._fail(error)
        if self._connection.total_changes > before:
            self._recover()

    def checkpoint(self) -> None:
        """Sync the WAL into the file and empty it, so that what was deleted is gone. Blocks; for a thread."""
        self._refuse_if_damaged()
        with self._translating(), closing(sqlite3.connect(self.location, isolation_level=None)) as own:
            own.execute("PRAGMA wal_checkpoint(PASSIVE)")  # does the slow part without locking writers out
            own.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            # The first write to an empty WAL syncs its header. Pay for that here, not during a turn.
            own.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _migrate(self) -> None:
        self.read(f"PRAGMA cache_size = -{CACHE_KIB}")  # first, since the check below reads every page
        if self.scalar("PRAGMA user_version") > len(MIGRATIONS):
            raise StoreError(f"{self.location} was written by a newer claw. Upgrade claw to use it.")
        if self.scalar("PRAGMA quick_check(1)") != "ok":
            self._fail(sqlite3.DatabaseError("its integrity check failed"))
        for pragma in _PRAGMAS:
            self.read(f"PRAGMA {pragma}")
        with self.transaction():
            done = self.scalar("PRAGMA user_version")
            for version, step in enumerate(MIGRATIONS[done:], start=done + 1):
                for statement in step.split(";"):
                    self.read(statement)
                self.read(f"PRAGMA user_version = {version}")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            self._fail(error)

    def _fail(self, error: sqlite3.DatabaseError) -> NoReturn:
        if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
            raise error  # our mistake, not the disk's
        # SQLite's "malformed" and "not a database" are the errors that have no subclass.
        self._damaged |= type(error) is sqlite3.DatabaseError
        if self._damaged:
            cure = (
                "It is damaged, and claw leaves it alone. Stop claw, and restore it from a backup, "
                "or move it aside with its -wal and -shm files and pair again."
            )
        else:
            cure = "Check that its disk is writable and has room."
        trouble = f"The store {self.location} cannot be used: {error}. {cure}"
        if self._opened and self.trouble is None:
            log.error("store failed, taking no work", reason=Public(trouble))
        self.trouble = trouble
        raise StoreError(trouble) from error

    def _refuse_if_damaged(self) -> None:
        if self._damaged:
            raise StoreError(self.trouble)

    def _recover(self) -> None:
        if self.trouble is not None:
            self.trouble = None
            log.info("store works again")
