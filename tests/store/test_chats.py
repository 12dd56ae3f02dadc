from contextlib import closing

import pytest

from claw.core.keys import ChatKey
from claw.core.turns import BUILTIN
from claw.store import chats
from claw.store.database import Database
from claw.store.store import Store
from tests.store.rig import ALICE, BOB, prune


def test_choices_and_each_agents_thread_outlive_a_restart(tmp_path):
    with closing(Database(tmp_path / "store")) as database:
        chats = Store(database).chats
        chats.set_overrides(ALICE, "direct", "claude")
        for thread, agent in (("a", "builtin"), ("b", "claude"), ("c", "claude")):
            chats.count_turn(ALICE, thread, "model", agent)
    with closing(Database(tmp_path / "store")) as database:
        chats = Store(database).chats
        assert chats.current_threads(ALICE) == {"builtin": "a", "claude": "c"}
        chats.start_afresh(ALICE)
        assert (chats.current_threads(ALICE), chats.overrides(ALICE)) == ({}, ("direct", "claude"))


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
    prune(store)
    assert (store.chats.model(ALICE), store.chats.place(BOB)) == (None, "b")
    store.accounts.retire("im")
    store.accounts.settle({})
    assert store.chats.place(BOB) is None


def test_chats_and_threads_keep_to_their_bounds(store, monkeypatch):
    monkeypatch.setattr(chats, "MAX_THREADS_PER_CHAT", 2)
    monkeypatch.setattr(chats, "MAX_CHATS", 1)
    for thread in "abac":
        store.chats.count_turn(ALICE, thread, "m")
    store.chats.set_language(stranger := ChatKey("im", "private", "eve"), "zh")
    prune(store)
    assert [thread.id for thread in store.chats.threads(ALICE)] == ["c", "a"]
    assert store.chats.language(stranger) is None


def test_a_follow_up_keeps_its_chat_from_being_pruned(store, monkeypatch):
    monkeypatch.setattr(chats, "MAX_CHATS", 1)
    other = ChatKey("im", "private", "bob")
    for chat in (ALICE, other, ALICE):
        store.chats.count_turn(chat, "t", "m")
    prune(store)
    assert [thread.turns for thread in store.chats.threads(ALICE)] == [2]
    assert store.chats.threads(other) == []


def test_a_narrowed_chat_outlasts_one_that_chose_only_a_model(store, monkeypatch):
    monkeypatch.setattr(chats, "MAX_CHATS", 1)
    store.chats.set_access(ALICE, chats.AccessChoice("read"))
    store.chats.set_model(BOB, "b")
    prune(store)
    assert (store.chats.access(ALICE).level, store.chats.model(BOB)) == ("read", None)


def test_a_thread_remembers_only_its_latest_notices(store, monkeypatch):
    monkeypatch.setattr(chats, "MAX_TOLD", 2)
    for topic in "abac":
        store.chats.count_turn(ALICE, "t", "m")
        store.chats.note_told(ALICE, "t", [topic])
    assert store.chats.turns_since_told(ALICE, "t") == {"a": 1, "c": 0}


def test_renaming_a_place_leaves_no_project_column_behind(store):
    columns = store.database.read(
        "SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
        "WHERE t.type = 'table' AND c.name IN ('project', 'access_granted_in')"
    )
    assert set(columns) == set(chats._PLACE_COLUMNS)


def test_a_renamed_place_brings_its_threads_unless_the_new_one_has_its_own(store):
    both, one = ChatKey("im", "private", "both"), ChatKey("im", "private", "one")
    for chat, place in (both, "new"), (both, "old"), (one, "old"):
        store.chats.move(chat, place)
        store.chats.switch(chat, f"in-{place}")
    store.chats.rename_places({"old": "new"})
    assert [store.chats.place(chat) for chat in (both, one)] == ["new", "new"]
    assert [store.chats.current_threads(chat) for chat in (both, one)] == [
        {BUILTIN: "in-new"},
        {BUILTIN: "in-old"},
    ]
