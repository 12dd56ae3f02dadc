"""A roundtable and its minutes go with their chat."""

import time

import pytest

from claw.core.keys import ChatKey
from claw.store import roundtables
from claw.store.roundtables import OpenRoundtable
from tests.store.rig import ALICE, BOB, prune


@pytest.mark.parametrize("erased", ["web chat", "account"])
def test_erasing_takes_a_roundtable_and_its_minutes_and_leaves_the_others(store, erased):
    gone = ChatKey("web" if erased == "web chat" else "telegram:old", "private", store.web_chats.create())
    kept = ChatKey("web", "private", store.web_chats.create())
    for chat in gone, kept:
        store.roundtables.put(chat, OpenRoundtable("shop", 1.0, saved=b"said"))
        store.roundtables.keep_minutes(chat, "shop", "# Tea")
    if erased == "web chat":
        store.web_chats.delete(gone.peer)
        store.deleted_chats.erase("web")
    else:
        store.accounts.retire(gone.account)
        store.accounts.settle({})
    assert (store.roundtables.of(gone), store.roundtables.minutes(gone)) == (None, None)
    assert (store.roundtables.of(kept).saved, store.roundtables.minutes(kept).markdown) == (b"said", "# Tea")


def test_the_oldest_roundtables_and_minutes_are_pruned(store, monkeypatch):
    monkeypatch.setattr(roundtables, "MAX_ROWS", 1)
    for chat in ALICE, BOB:
        store.roundtables.put(chat, OpenRoundtable("shop", time.time()))
        store.roundtables.keep_minutes(chat, "shop", "# Tea")
    prune(store)
    assert (store.roundtables.of(ALICE), store.roundtables.minutes(ALICE)) == (None, None)
    assert store.roundtables.of(BOB) and store.roundtables.minutes(BOB)
