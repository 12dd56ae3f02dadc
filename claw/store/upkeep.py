"""The store's slow chores: syncing it to disk, emptying its write-ahead log (WAL), and pruning old rows.

The event loop writes to the store, so it must never wait for a disk sync, or for a lock that is held during
one. SQLite's own way to empty the WAL breaks both rules. A TRUNCATE checkpoint holds the write lock while it
syncs and while it waits for readers. And the first write after a complete checkpoint starts the WAL over,
for which it syncs the WAL's header. So a checkpoint here has two steps:

1. In a thread, a PASSIVE checkpoint syncs the WAL, copies it into the file, and syncs the file. It takes no
   lock that a writer needs. Meanwhile we keep a read transaction open, which stops any write from starting
   the WAL over.
2. On the loop, and only if nothing was committed meanwhile, we truncate the WAL and write its new header.
   Nothing is left to copy, so nothing is synced. No task can run in between, and we wait for no lock.

Why that is safe:

- A kill loses nothing, because each commit is in the WAL before its call returns.
- A power cut loses only what came after the last step 1, which begins a second after a write.
- A power cut corrupts nothing. SQLite syncs a new header because it otherwise overwrites the old WAL in
  place, and replaying a part of the old one would undo newer pages. We skip that sync only for a file of
  length zero, where there is nothing to overwrite. So the disk holds the whole old WAL or none of it, and
  both agree with the file. This relies on the file system not reusing a file's blocks before its truncation
  is on disk. Journaling and copy-on-write ones ensure that, but ext4 mounted with `data=writeback` does not.
  Every other write is made with SQLite's usual syncs.
- The WAL is bounded, and deleted words leave it. Writes that never cease would prevent step 2, so after a
  few misses we pause the callers of `retry`, through which new work arrives. If the WAL passes
  `MAX_WAL_BYTES` all the same, every write is refused for the length of a checkpoint.

Another process can delay step 2, as a backup does with its read transaction. Then the WAL is still synced,
but it grows until that process is done. If it writes or checkpoints at just the wrong moment, the loop pays
for one sync, and nothing is at risk.
"""

import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from typing import NoReturn

import trio

from claw.store.database import CACHE_KIB, EMPTY_WRITE, Database, Row, StaleRows, StoreError, wal_of
from claw.store.store import Store

SYNC_DELAY = 1.0  # what a power cut can lose, and how long a delivered reply lingers in the WAL

# Writers are paused after this many checkpoints in a row that a write overtook, or past this size.
MISSES_BEFORE_PAUSE = 5
PAUSE_WAL_BYTES = 16 * 1024 * 1024  # truncating this much takes the loop about 4 ms
TRIES_WHILE_PAUSED = 3  # running turns still write, and may overtake the first
MAX_WAL_BYTES = 64 * 1024 * 1024

PRUNE_EVERY = 3600.0
KEEP_IDS = 7 * 86400.0  # seconds that a message's id is remembered
PRUNE_ROWS = 5_000  # of one kind between two checkpoints, so that pruning delays no sync and fills no WAL
PRUNE_SLICE = 0.002  # seconds of deleting, after which other tasks get their turn


async def keep_up(store: Store, max_message_age: Callable[[], float]) -> NoReturn:
    """Shortly after any write, sync it to disk; now and then, prune. An idle store costs nothing."""
    database = store.database
    prune_at = trio.current_time()
    with open_upkeep(database) as upkeep:
        while True:
            await database.written.wait()
            await trio.sleep(SYNC_DELAY)
            with suppress(StoreError):  # the database reports it, and the next write brings another try
                if not await upkeep.sync():
                    database.written.ring()  # deleted words must leave the WAL even if no write follows
                # An id may go only once a repeat of its message would be too old to run.
                keep_ids = max(KEEP_IDS, 2 * max_message_age())
                if trio.current_time() >= prune_at and await upkeep.prune(store.stale_rows(keep_ids)):
                    prune_at = trio.current_time() + PRUNE_EVERY


@contextmanager
def open_upkeep(database: Database) -> Iterator["Upkeep"]:
    file = database.file()
    assert file, "a database in memory needs no upkeep"
    with database.translating_errors(), _connect(file) as reader, _connect(file) as writer:
        yield Upkeep(database, wal_of(file), reader, writer)


@contextmanager
def _connect(file: Path) -> Iterator[sqlite3.Connection]:
    """A connection that never waits for a lock. The loop and a thread take turns to use it."""
    uri = f"{file.as_uri()}?mode=rw"
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=0, check_same_thread=False)
    with closing(connection):
        for pragma in ("synchronous = NORMAL", "wal_autocheckpoint = 0", f"cache_size = -{CACHE_KIB}"):
            connection.execute(f"PRAGMA {pragma}")
        yield connection


class _Outcome(Enum):
    """How a checkpoint ended. In every case, what was written before it is on disk."""

    EMPTIED = auto()
    OVERTAKEN = auto()  # by a write
    BLOCKED = auto()  # by another process, so a pause would not help


class Upkeep:
    """Checkpoints and prunes one database, on two connections of its own. One task at a time may use it."""

    def __init__(
        self, database: Database, wal: Path, reader: sqlite3.Connection, writer: sqlite3.Connection
    ) -> None:
        self._db = database
        self._wal = wal
        self._reader = reader
        self._writer = writer
        self._misses = 0  # checkpoints in a row that a write overtook
        self._copied = 0  # how many of the WAL's frames are in the file

    async def sync(self) -> bool:
        """Put every commit so far on disk. Return whether the WAL was emptied too."""
        outcome = await self._checkpoint()
        self._misses = self._misses + 1 if outcome is _Outcome.OVERTAKEN else 0
        if self._misses and (self._misses >= MISSES_BEFORE_PAUSE or self._wal_bytes() > PAUSE_WAL_BYTES):
            self._misses = 0
            with self._db.paused(refuse_writes=self._wal_bytes() > MAX_WAL_BYTES):
                for _ in range(TRIES_WHILE_PAUSED):
                    if (outcome := await self._checkpoint()) is not _Outcome.OVERTAKEN:
                        break
        return outcome is _Outcome.EMPTIED

    async def prune(self, stale: list[StaleRows]) -> bool:
        """Search in a thread, and delete in short transactions. False if there may be more to delete."""
        done = True
        for rows in stale:
            with self._db.translating_errors():
                found = deque(await trio.to_thread.run_sync(self._find, rows))
            done &= len(found) < PRUNE_ROWS
            while found:
                deadline = time.monotonic() + PRUNE_SLICE
                with self._db.transaction():
                    self._db.write(rows.delete, *found.popleft())
                    while found and time.monotonic() < deadline:
                        self._db.write(rows.delete, *found.popleft())
                await trio.lowlevel.checkpoint()
        return done

    def _find(self, rows: StaleRows) -> list[Row]:
        return self._reader.execute(f"SELECT * FROM ({rows.find}) LIMIT {PRUNE_ROWS}", rows.values).fetchall()

    async def _checkpoint(self) -> _Outcome:
        self._db.refuse_if_damaged()
        with self._db.translating_errors():
            self._reader.execute("BEGIN")
            try:
                version = self._data_version()  # the read that makes the transaction begin
                frames, copied = await trio.to_thread.run_sync(self._copy)
            finally:
                self._reader.rollback()
            # From here on there must be no `await`.
            copied_before, self._copied = self._copied, copied
            if copied < 0 or copied_before == copied < frames:  # no progress: a reader holds an old snapshot
                return _Outcome.BLOCKED
            if self._data_version() != version:
                return _Outcome.OVERTAKEN
            return _Outcome.EMPTIED if copied == frames and self._truncate() else _Outcome.BLOCKED

    def _data_version(self) -> int:
        """A number that changes with each commit of any other connection, in any process."""
        return int(self._reader.execute("PRAGMA data_version").fetchone()[0])

    def _copy(self) -> tuple[int, int]:
        """Step 1. Return how many frames the WAL has, and how many are in the file: -1 if it is busy."""
        busy, frames, copied = self._writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if busy or copied < frames:  # SQLite syncs the WAL only if a reader lets it copy something
            try:
                with self._wal.open("rb") as wal:  # it bears none of the locks that closing a file would drop
                    os.fsync(wal)
            except OSError as error:
                raise sqlite3.OperationalError(error.strerror) from error
        return frames, copied

    def _truncate(self) -> bool:
        """Step 2. Either way it leaves a page to copy, so that the next write only appends."""
        busy, _, _ = self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        with suppress(sqlite3.OperationalError):  # locked or full, which the next real write reports
            if busy:
                self._writer.execute(EMPTY_WRITE)
            else:
                self._copied = 0
                self._write_header_without_sync()
        return not busy

    def _write_header_without_sync(self) -> None:
        self._writer.execute("PRAGMA synchronous = OFF")
        try:
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                if self._wal_bytes() == 0:  # under the lock, since another process may have written
                    self._writer.execute(EMPTY_WRITE)
        finally:
            self._writer.execute("PRAGMA synchronous = NORMAL")

    def _wal_bytes(self) -> int:
        return self._wal.stat().st_size
