"""What the store keeps in memory never differs from its file."""

import pytest

from claw.core.keys import ChatKey
from claw.core.outbound import Text
from claw.store import chats
from claw.store.database import Database
from claw.store.store import Store

ALICE, BOB = ChatKey("bot", "private", "alice"), ChatKey("bot", "private", "bob")


@pytest.fixture
def store():
    database = Database(":memory:")
    yield Store(database)
    database.close()


def test_a_choice_that_is_rolled_back_is_not_remembered(store):
    store.chats.set_model(ALICE, "old")
    assert store.chats.model(ALICE) == "old"
    with pytest.raises(LookupError), store.transaction():
        store.chats.set_model(ALICE, "new")
        assert store.chats.model(ALICE) == "new"
        raise LookupError
    assert store.chats.model(ALICE) == "old"


def test_pruned_and_erased_chats_are_not_remembered(store, monkeypatch):
    monkeypatch.setattr(chats, "MAX_CHATS", 1)
    store.chats.set_model(ALICE, "a")
    store.chats.move(BOB, "b")
    assert (store.chats.model(ALICE), store.chats.place(BOB)) == ("a", "b")
    store.chats.prune()
    assert (store.chats.model(ALICE), store.chats.place(BOB)) == (None, "b")
    store.accounts.retire("bot")
    store.accounts.settle({})
    assert store.chats.place(BOB) is None


def test_room_in_the_outbox_follows_its_rows(store):
    for _ in range(3):
        assert store.unsent.has_fewer("bot", than=3)
        store.unsent.add(ALICE, Text("hi"))
    assert not store.unsent.has_fewer("bot", than=3)
    store.unsent.remove(store.unsent.oldest(ALICE))
    assert store.unsent.has_fewer("bot", than=3)


def test_a_deleted_web_chat_is_not_remembered(store):
    chat = ChatKey("web", "private", store.web_chats.create())
    store.chats.move(chat, "shop")
    assert store.chats.place(chat) == "shop"
    store.web_chats.delete(chat.peer)
    store.web_chats.forget_deleted("web")
    assert store.chats.place(chat) is None
