"""A roundtable and its minutes go with their chat."""

import pytest

from claw.core.keys import ChatKey
from claw.store.tables import OpenTable
from tests.fakes.world import memory_store


@pytest.mark.parametrize("erased", ["web chat", "account"])
def test_erasing_takes_a_table_and_its_minutes_and_leaves_the_others(erased):
    store = memory_store()
    gone = ChatKey("web" if erased == "web chat" else "telegram:old", "private", store.history.create())
    kept = ChatKey("web", "private", store.history.create())
    for chat in gone, kept:
        store.tables.put(chat, OpenTable("shop", 1.0, saved=b"said"))
        store.tables.keep_minutes(chat, "shop", "# Tea")
    if erased == "web chat":
        store.history.delete(gone.peer)
        store.history.forget_deleted("web")
    else:
        store.accounts.retire(gone.account)
        store.accounts.settle({})
    assert (store.tables.of(gone), store.tables.minutes(gone, "shop")) == (None, "")
    assert (store.tables.of(kept).saved, store.tables.minutes(kept, "shop")) == (b"said", "# Tea")
