from types import SimpleNamespace

import pytest

from claw.store import database
from claw.store.database import LOCK_WAIT, LOCK_WAIT_ON_LOOP, StoreError, wal_of
from claw.store.store import open_store
from tests.store.rig import ALICE, other_program


@pytest.fixture
def clock(monkeypatch):
    """Stands in for the time that the database spends waiting for a lock."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now, on_sleep=lambda: None)

    def sleep(seconds):
        clock.now += seconds
        clock.on_sleep()

    clock.sleep = sleep
    monkeypatch.setattr(database, "time", clock)
    return clock


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(KeyError), store.transaction():
        store.chats.count_turn(ALICE, "t", "m")
        raise KeyError
    assert store.chats.threads(ALICE) == []


async def test_the_loop_waits_for_another_writer_briefly_and_only_once(path, clock):
    with open_store(path) as store, other_program(path) as shell:
        shell.execute("BEGIN IMMEDIATE")
        for _ in range(3):
            with pytest.raises(StoreError, match="Another program"):
                store.chats.start_afresh(ALICE)
        assert clock.now == pytest.approx(LOCK_WAIT_ON_LOOP, abs=0.002)
        assert store.database.scalar("PRAGMA busy_timeout") == 0  # so SQLite adds no wait of its own
        assert store.chats.language(ALICE) is None
        shell.rollback()
        store.chats.start_afresh(ALICE)
        assert store.database.trouble is None


async def test_a_quick_writer_goes_unnoticed(path, clock):
    with open_store(path) as store, other_program(path) as pair:
        pair.execute("BEGIN IMMEDIATE")
        clock.on_sleep = pair.commit
        store.chats.set_language(ALICE, "zh")
        assert (store.chats.language(ALICE), store.database.trouble) == ("zh", None)


def test_a_command_waits_longer_and_needs_no_lock_to_read(path, clock):
    with open_store(path), other_program(path) as shell:
        shell.execute("BEGIN IMMEDIATE")
        with open_store(path) as store:
            assert (store.access.pairings("im"), clock.now) == ([], 0)
            with pytest.raises(StoreError, match="locked"):
                store.access.pair("im", "alice")
        assert clock.now == pytest.approx(LOCK_WAIT, abs=0.002)


def test_opening_starts_an_empty_wal_and_adds_nothing_to_one_in_use(path):
    with open_store(path):
        pass
    with open_store(path):
        size = wal_of(path).stat().st_size
        with open_store(path):
            assert wal_of(path).stat().st_size == size > 0


def test_a_damaged_file_is_refused_and_left_alone(path):
    with open_store(path):
        pass
    sound = path.read_bytes()
    path.write_bytes(damaged := sound[:4096] + b"\xff" * 4096 + sound[8192:])
    with pytest.raises(StoreError, match="damaged"), open_store(path):
        pass
    assert path.read_bytes() == damaged
