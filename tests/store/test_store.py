import sqlite3
import stat
from contextlib import closing

import pytest

from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Text
from claw.store import access, chats, database
from claw.store.database import StoreError
from claw.store.store import open_store

CHAT = ChatKey("im", "private", "alice")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "state.db"


@pytest.fixture
def store(path):
    with open_store(path) as store:
        yield store


def test_files_are_private_and_a_delivered_reply_leaves_no_trace(store, path):
    def on_disk():
        return b"".join(file.read_bytes() for file in path.parent.iterdir())

    store.unsent.add(CHAT, Text("MARKER " * 2000))
    store.database.checkpoint()
    assert b"MARKER" in on_disk()
    store.unsent.remove(store.unsent.oldest(CHAT))
    store.database.checkpoint()
    assert b"MARKER" not in on_disk()
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(KeyError), store.transaction():
        store.chats.count_turn(CHAT, "t", "m")
        raise KeyError
    assert store.chats.threads(CHAT) == []


def test_migrations_keep_data_and_an_older_claw_refuses_the_result(path, monkeypatch):
    with open_store(path) as store:
        store.notes.put("im", "cursor", "7")
    with monkeypatch.context() as newer:
        newer.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "ALTER TABLE notes ADD extra TEXT"))
        with open_store(path) as store:
            assert store.database.read("SELECT value, extra FROM notes") == [("7", None)]
    with pytest.raises(StoreError, match="newer claw"), open_store(path):
        pass
    with closing(sqlite3.connect(path)) as raw:
        assert raw.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_pruning_forgets_old_ids_but_never_open_work(store):
    done, waiting = (Message(chat=CHAT, ref=MessageRef(name, "alice", 1), text="") for name in "ab")
    store.messages.record(done)
    store.messages.record(waiting)
    store.messages.mark(CHAT, done.ref, "answered")
    store.messages.prune(3600)
    assert not store.messages.record(done)
    store.messages.prune(-1)
    assert (store.messages.record(done), store.messages.record(waiting)) == (True, False)


def test_tables_keep_to_their_bounds(store, monkeypatch):
    monkeypatch.setattr(access, "MAX_STRANGERS", 2)
    monkeypatch.setattr(chats, "MAX_THREADS_PER_CHAT", 2)
    monkeypatch.setattr(chats, "MAX_CHATS", 1)
    assert [store.access.tally("im", user, "hint") for user in "abca"] == [1, 1, None, 2]
    for thread in "abac":
        store.chats.count_turn(CHAT, thread, "m")
    store.chats.set_language(stranger := ChatKey("im", "private", "eve"), "zh")
    store.chats.prune()
    assert [thread.id for thread in store.chats.threads(CHAT)] == ["c", "a"]
    assert store.chats.language(stranger) is None


def test_a_follow_up_keeps_its_chat_from_being_pruned(store, monkeypatch):
    monkeypatch.setattr(chats, "MAX_CHATS", 1)
    other = ChatKey("im", "private", "bob")
    for chat in (CHAT, other, CHAT):
        store.chats.count_turn(chat, "t", "m")
    store.chats.prune()
    assert [thread.turns for thread in store.chats.threads(CHAT)] == [2]
    assert store.chats.threads(other) == []
