"""The upkeep against a real file. No test measures time: each looks at what SQLite did, and where.

SQLite syncs in two cases: when it copies the WAL into the file, and when a write starts the WAL over, which
changes the WAL's header. So the loop is free of syncs if its calls change neither the file nor that header.
"""

import os
import sqlite3
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import trio
from hypothesis import example, given, settings
from hypothesis import strategies as st
from trio.testing import wait_all_tasks_blocked

from claw.core.outbound import Text
from claw.store import chats, thread_history, upkeep
from claw.store.database import StoreError
from claw.store.roundtables import OpenRoundtable
from claw.store.store import open_store
from claw.store.upkeep import MISSES_BEFORE_PAUSE, SYNC_DELAY, keep_up, open_upkeep
from tests.store.rig import ALICE, BOB, message, on_disk, other_program


class Rig:
    """A store whose upkeep runs without threads, and calls `before` and `after` around each thread's work."""

    def __init__(self, store, chores):
        self.store, self.upkeep = store, chores
        self.path, self.wal = Path(store.database.location), Path(f"{store.database.location}-wal")
        self.before = self.after = lambda: None
        self.writes = 0
        self._file = self.path.read_bytes()

    async def run_in_thread(self, function, *args):
        for _ in range(3):  # other tasks run while a thread works
            await trio.lowlevel.checkpoint()
        self.before()
        self.assert_the_loop_copied_nothing()
        try:
            result = function(*args)
        finally:
            self._file = self.path.read_bytes()
        self.after()
        return result

    def assert_the_loop_copied_nothing(self):
        assert self.path.read_bytes() == self._file

    def write(self):
        header = self.wal.read_bytes()[:32]
        self.writes += 1
        self.store.notes.write("im", "count", str(self.writes))
        assert self.wal.read_bytes()[:32] == header

    def deliver(self, text):
        self.store.unsent.add(ALICE, Text(text))
        self.store.unsent.remove(self.store.unsent.oldest(ALICE))


@contextmanager
def open_rig(path):
    with (
        open_store(path) as store,
        open_upkeep(store.database) as chores,
        pytest.MonkeyPatch.context() as patch,
    ):
        rig = Rig(store, chores)
        patch.setattr(trio.to_thread, "run_sync", rig.run_in_thread)
        yield rig
        rig.assert_the_loop_copied_nothing()


@pytest.fixture
def rig(path):
    with open_rig(path) as rig:
        yield rig


def begin_reading(connection):
    connection.execute("BEGIN")
    connection.execute("SELECT * FROM notes").fetchall()


async def test_deleted_words_leave_the_wal_a_second_later(rig, nursery, autojump_clock):
    nursery.start_soon(keep_up, rig.store, lambda: 600)
    rig.deliver("MARKER")
    assert b"MARKER" in on_disk(rig.path)
    await trio.sleep(SYNC_DELAY + 0.01)
    assert b"MARKER" not in on_disk(rig.path)
    rig.before = lambda: pytest.fail("an idle store was synced")
    await trio.sleep(86400)


async def test_a_backup_stops_neither_writes_nor_syncs(rig, nursery, autojump_clock, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(file.name))
    monkeypatch.setattr(upkeep, "PAUSE_WAL_BYTES", 0)
    nursery.start_soon(keep_up, rig.store, lambda: 600)
    with other_program(rig.path) as backup:
        begin_reading(backup)
        rig.deliver("MARKER")
        await trio.sleep(SYNC_DELAY + 0.01)

        def write_unpaused():
            assert rig.store.database.pause is None  # which could not help
            rig.write()

        rig.before, synced[:] = write_unpaused, []
        await trio.sleep(10 * SYNC_DELAY)
        assert synced == [str(rig.wal)] * 10
        rig.before = lambda: None
        await trio.sleep(10 * SYNC_DELAY)
        assert b"MARKER" in on_disk(rig.path)
    await trio.sleep(SYNC_DELAY)
    assert b"MARKER" not in on_disk(rig.path)


async def test_the_thread_takes_no_write_lock_and_the_loop_waits_for_no_reader(path, monkeypatch):
    statements, connect = [], sqlite3.connect

    def connect_and_trace(*args, **options):
        connection = connect(*args, **options)
        assert connection.execute("PRAGMA busy_timeout").fetchone() == (0,)
        connection.set_trace_callback(lambda sql: statements.append((threading.current_thread(), sql)))
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_and_trace)
    with open_store(path) as store, open_upkeep(store.database) as chores:
        statements.clear()
        assert await chores.sync()
        with other_program(path) as backup:
            begin_reading(backup)
            assert not await chores.sync()
    in_threads = {sql for thread, sql in statements if thread is not threading.current_thread()}
    assert in_threads == {"PRAGMA wal_checkpoint(PASSIVE)"}
    settings = [sql.split()[-1] for _, sql in statements if "synchronous" in sql]
    assert settings == ["OFF", "NORMAL"]  # for the header of the empty WAL, and for nothing else


async def test_another_writer_delays_the_emptying_and_troubles_nobody(rig):
    rig.deliver("MARKER")
    with other_program(rig.path) as shell:
        shell.execute("BEGIN IMMEDIATE")
        assert not await rig.upkeep.sync()
    assert await rig.upkeep.sync()
    assert (b"MARKER" in on_disk(rig.path), rig.store.database.trouble) == (False, None)


async def test_a_checkpoint_keeps_the_version_that_a_newer_claw_wrote(rig):
    with other_program(rig.path) as newer:
        newer.execute("PRAGMA user_version = 99")
    assert await rig.upkeep.sync()
    assert rig.store.database.scalar("PRAGMA user_version") == 99


async def test_a_failed_sync_is_the_stores_trouble(rig, monkeypatch):
    def fail(_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(os, "fsync", fail)
    rig.before = rig.write
    with pytest.raises(StoreError):
        await rig.upkeep.sync()
    assert "Input/output error" in rig.store.database.trouble
    rig.before = lambda: None
    assert await rig.upkeep.sync()


@pytest.mark.parametrize(("limit", "misses"), [(upkeep.PAUSE_WAL_BYTES, MISSES_BEFORE_PAUSE - 1), (0, 0)])
async def test_ceaseless_work_is_paused_until_the_wal_is_empty(rig, nursery, monkeypatch, limit, misses):
    async def work():
        while True:
            await rig.store.retry(rig.write)
            await trio.lowlevel.checkpoint()

    monkeypatch.setattr(upkeep, "PAUSE_WAL_BYTES", limit)
    nursery.start_soon(work)
    for _ in range(2):
        rig.deliver("MARKER")
        assert [await rig.upkeep.sync() for _ in range(misses + 1)] == [False] * misses + [True]
        assert b"MARKER" not in on_disk(rig.path)
    nursery.cancel_scope.cancel()


async def test_writes_that_ignore_the_pause_are_refused_only_past_the_limit(rig, monkeypatch):
    monkeypatch.setattr(upkeep, "PAUSE_WAL_BYTES", 0)
    monkeypatch.setattr(upkeep, "MAX_WAL_BYTES", limit := rig.wal.stat().st_size + 20_000)
    refused_at, sizes = [], []

    def write():
        sizes.append(rig.wal.stat().st_size)
        try:
            rig.write()
        except StoreError:
            refused_at.append(sizes[-1])

    rig.after = write
    for _ in range(8):
        await rig.upkeep.sync()
    assert limit < min(refused_at) and max(sizes) < limit + 10_000
    assert rig.store.database.trouble is None


STEPS = st.sampled_from(["nothing", "write", "pair", "begin backup", "end backup"])


@settings(max_examples=12)
@example([("write", "nothing", "write"), ("write", "nothing", "pair")])
@example([("begin backup", "nothing", "nothing"), ("end backup", "nothing", "nothing")])
@given(st.lists(st.tuples(STEPS, STEPS, STEPS), min_size=1, max_size=4))
def test_the_loop_never_syncs_and_a_kill_loses_nothing_whatever_comes_in_between(tmp_path_factory, rounds):
    async def run(rig, backup, pair):
        def take(step):
            if step == "write":
                rig.write()
            elif step == "pair":
                pair.execute("INSERT INTO pairings VALUES (NULL, 'im', random(), 0)")
            elif step == "begin backup" and not backup.in_transaction:
                begin_reading(backup)
            elif step == "end backup":
                backup.rollback()

        for first, before, after in rounds:
            take(first)
            rig.before, rig.after = (lambda step=before: take(step)), (lambda step=after: take(step))
            await rig.upkeep.sync()
        take("end backup")
        rig.write()
        assert_a_kill_loses_nothing(rig)
        rig.before = rig.after = lambda: None
        assert await rig.upkeep.sync()
        rig.write()
        assert_a_kill_loses_nothing(rig)

    path = tmp_path_factory.mktemp("upkeep") / "state.db"
    with open_rig(path) as rig, other_program(path) as backup, other_program(path) as pair:
        trio.run(run, rig, backup, pair)


def assert_a_kill_loses_nothing(rig):
    left = rig.path.with_name("left.db")
    left.write_bytes(rig.path.read_bytes())
    Path(f"{left}-wal").write_bytes(rig.wal.read_bytes())
    with other_program(left) as restarted:
        restarted.execute("PRAGMA synchronous = OFF")
        assert restarted.execute("SELECT value FROM notes").fetchall() == [(str(rig.writes),)]


def add_old_messages(store, count):
    for number in range(count):
        store.messages.record(message(str(number)))
    store.database.write("UPDATE messages SET state = 'answered', seen_at = 0")


async def test_pruning_lets_other_tasks_in_and_syncs_on_the_way(rig, nursery, autojump_clock, monkeypatch):
    monkeypatch.setattr(upkeep, "PRUNE_SLICE", 0)
    monkeypatch.setattr(upkeep, "PRUNE_ROWS", 10)
    add_old_messages(rig.store, 25)
    nursery.start_soon(keep_up, rig.store, lambda: 600)
    await wait_all_tasks_blocked()
    seen = []
    for _ in range(3):
        autojump_clock.jump(SYNC_DELAY)
        counts = set()
        for _ in range(200):
            counts.add(rig.store.database.scalar("SELECT count(*) FROM messages"))
            await trio.lowlevel.checkpoint()
        seen.append((min(counts), len(counts) > 3))
    assert seen == [(15, True), (5, True), (0, True)]


def reopen_message(store):
    store.database.write("UPDATE messages SET state = 'queued'")


def follow_up(store):
    store.chats.count_turn(ALICE, "t", "m")


def reuse_row_number(store):
    store.thread_history.forget("t")
    store.thread_history.add("t", "user", "new")


def begin_roundtable(store):
    store.roundtables.put(BOB, OpenRoundtable("shop", time.time()))


@pytest.mark.parametrize(
    ("table", "use"),
    [
        ("messages", reopen_message),
        ("chats", follow_up),
        ("threads", follow_up),
        ("memories", reuse_row_number),
        ("roundtables", begin_roundtable),
    ],
)
@pytest.mark.parametrize("used_again", [False, True])
async def test_pruning_spares_a_row_that_was_used_after_the_search(rig, monkeypatch, table, use, used_again):
    store = rig.store
    monkeypatch.setattr(chats, "MAX_CHATS", 0)
    monkeypatch.setattr(chats, "MAX_THREADS_PER_CHAT", 0)
    monkeypatch.setattr(thread_history, "MAX_ROWS", 0)
    add_old_messages(store, 1)
    store.chats.count_turn(ALICE, "t", "m")
    store.thread_history.add("t", "user", "old")
    store.roundtables.put(BOB, OpenRoundtable("shop", 0))
    if used_again:
        rig.after = lambda: use(store)
    assert await rig.upkeep.prune(
        [rows for rows in store.stale_rows(60) if f"FROM {table} " in rows.delete[:25]]
    )
    assert store.database.scalar(f"SELECT count(*) FROM {table}") == used_again
