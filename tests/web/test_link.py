from unittest.mock import patch

from claw.core.outbound import Settled
from claw.store.database import StoreError
from claw.web.entries import key_of
from claw.web.link import WebLink
from tests.web.rig import context_in


async def test_a_send_waits_for_a_failing_store(store, tmp_path, autojump_clock):
    link, key = WebLink(context_in(tmp_path, store), None), key_of(store.web_chats.create())
    with patch.object(store.web_chats, "entry", side_effect=[StoreError("full"), StoreError("full"), None]):
        await link.send(key, Settled("a1", "Run?", "Denied"))
    assert [entry.text for entry in store.web_chats.before(key.peer, 100, 100)] == ["Denied"]
