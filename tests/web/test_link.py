from unittest.mock import patch

import pytest
from trio_websocket import ConnectionClosed

from claw.core.outbound import Settled
from claw.store.database import StoreError
from claw.web.link import WebLink
from claw.web.transcript import key_of
from tests.web.rig import context_in, next_event, open_rig


async def test_the_socket_drops_a_small_message_and_closes_at_a_large_one(store):
    async with open_rig(store) as rig, rig.events() as page:
        await page.send_message("x" * 1024)
        await page.ping()  # which is answered after the message was read
        await rig.new_chat()
        await next_event(page, "chat")
        await page.send_message("x" * 1025)
        with pytest.raises(ConnectionClosed) as closed:
            await next_event(page, "nothing")
        assert closed.value.reason.name == "MESSAGE_TOO_BIG"


async def test_a_send_waits_for_a_failing_store(store, tmp_path, autojump_clock):
    link, key = WebLink(context_in(tmp_path, store), None), key_of(store.web_chats.create())
    with patch.object(store.web_chats, "entry", side_effect=[StoreError("full"), StoreError("full"), None]):
        await link.send(key, Settled("a1", "Run?", "Denied"))
    assert [entry.text for entry in store.web_chats.before(key.peer, 100, 100)] == ["Denied"]
