"""A roundtable and its minutes go with their chat."""

import pytest

from claw.core.keys import ChatKey
from claw.store.roundtables import OpenRoundtable
from tests.fakes.world import memory_store


@pytest.mark.parametrize("erased", ["web chat", "account"])
def test_erasing_takes_a_table_and_its_minutes_and_leaves_the_others(erased):
    store = memory_store()
    gone = ChatKey("web" if erased == "web chat" else "telegram:old", "private", store.web_chats.create())
    kept = ChatKey("web", "private", store.web_chats.create())
    for chat in gone, kept:
        store.roundtables.put(chat, OpenRoundtable("shop", 1.0, saved=b"said"))
        store.roundtables.keep_minutes(chat, "shop", "# Tea")
    if erased == "web chat":
        store.web_chats.delete(gone.peer)
        store.web_chats.forget_deleted("web")
    else:
        store.accounts.retire(gone.account)
        store.accounts.settle({})
    assert (store.roundtables.of(gone), store.roundtables.minutes(gone, "shop")) == (None, "")
    assert (store.roundtables.of(kept).saved, store.roundtables.minutes(kept, "shop")) == (b"said", "# Tea")
