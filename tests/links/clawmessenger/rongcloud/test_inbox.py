"""Receiving: pushes, pulls, rooms and cursors."""

import pytest
import trio

from claw.core.outbound import (
    JoinRoom,
    Text,
)
from claw.links.clawmessenger.rongcloud.connection import MAX_WAITING_PUSHES, Timing
from claw.links.clawmessenger.rongcloud.inbox import Cursors
from tests.links.clawmessenger.rig import ALICE, ROOM, open_rig


@pytest.mark.parametrize("settings", [{}, {"compress": True, "navi": {"openAnti": 1}}])
async def test_old_backlog_is_skipped_and_later_mail_comes_in_order(settings):
    async with open_rig(page_size=2, **settings) as rig:
        await rig.say("before the first connection")
        async with rig.online():
            pass
        for text in "abcde":
            await rig.say(text)
        async with rig.online():
            await rig.say("f", via="notify")
            assert await rig.texts(6) == list("abcdef")
        assert sum("navi" in request["path"] for request in rig.mock.requests) == 1


async def test_an_interrupted_first_pull_still_skips_only_the_old_backlog():
    async with open_rig(page_size=1) as rig:
        for _ in range(30):
            await rig.say("old")
        async with rig.online():
            pass
        await rig.say("new")
        async with rig.online():
            assert await rig.texts(1) == ["new"]


async def test_a_slow_disk_holds_acknowledgements_but_not_sends_and_overflow_is_pulled():
    async with open_rig() as rig, rig.online():
        rig.disk_ready, notes = trio.Event(), dict(rig.notes)
        texts = [str(number) for number in range(MAX_WAITING_PUSHES + 20)]
        for text in texts:
            await rig.say(text)
        await rig.link.send(ALICE, Text("still works"))
        assert (rig.frames("PUBACK"), rig.notes) == ([], notes)
        rig.disk_ready.set()
        assert list(dict.fromkeys(await rig.texts(len(texts) + 1))) == texts
        await rig.mock.until(lambda: rig.frames("PUBACK"))


async def test_the_safety_pull_finds_unannounced_mail():
    async with open_rig(Timing(safety_pull=0.05)) as rig, rig.online():
        await rig.say("quiet", via="silent")
        assert await rig.texts(1) == ["quiet"]


async def test_echoes_copies_and_garbage_are_passed_over():
    async with open_rig() as rig, rig.online():
        await rig.link.send(ALICE, Text("echo"))
        await rig.mock.push_own_copy("bot", "alice", {"content": "copy"})
        for garbage in (b"", b"\x32\x00", b"\xf0", "text", b"\x30\0\0\0\0\0\5s_msg\0\0\0\1\xff"):
            await rig.mock.links["bot"].ws.send_message(garbage)
        await rig.say("real", via="notify")
        assert await rig.texts(1) == ["real"]


async def test_a_room_is_rejoined_from_its_cursor_and_its_history_skipped():
    async with open_rig(chatroom_echo=True) as rig:
        await rig.mock.push_chatroom("lobby", "alice", {"content": "history"})
        async with rig.online():
            await rig.link.send(ALICE, JoinRoom("lobby"))
            await rig.link.send(ROOM, Text("our own"))
            await rig.mock.push_chatroom("lobby", "alice", {"content": "live"})
            assert await rig.texts(1) == ["live"]
            await rig.link.send(ROOM, Text("again"))
        await rig.mock.push_chatroom("lobby", "alice", {"content": "while away"})
        async with rig.online():
            event = await rig.next_event()
            assert (event.chat, event.text) == (ROOM, "while away")


def test_stored_cursors_keep_their_released_format():
    mail = '"mail":{"since":1,"inbox":2,"outbox":3,"broadcast":4}'
    stored, saved = f'{{{mail},"rooms":{{"lobby":{{"since":5,"cursor":6}}}}}}', []
    Cursors(stored, saved.append, now=9).save()
    assert saved == [stored]
