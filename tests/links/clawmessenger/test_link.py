import json

import pytest
import trio

from claw.core.keys import MessageRef
from claw.core.link import LinkDown, LinkStopped, SendLater, SendRefused
from claw.core.outbound import AppResponse, JoinRoom, Receipt, Text, Typing
from claw.links.clawmessenger.rongcloud.connection import MAX_WAITING_PUSHES, Timing
from tests.links.clawmessenger.rig import ALICE, GROUP, ROOM, open_rig

REF = MessageRef("UID", "alice", 1700000000.123)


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


async def test_sending_to_a_room_joins_it_when_needed():
    async with open_rig() as rig, rig.online():
        await rig.link.send(ROOM, Text("hello"))
        assert [sent.status for sent in rig.mock.sent] == [23406, 0]


async def test_send_statuses_say_whether_to_retry():
    async with open_rig() as rig:
        async with rig.online():
            for status, error in [(20604, SendLater), (21501, SendRefused)]:
                rig.mock.fail_next_send(status)
                with pytest.raises(error) as caught:
                    await rig.link.send(ALICE, Text("x"))
                assert caught.value.code == status
            rig.mock.fail_next_send(21502)
            await rig.link.send(ALICE, Text("delivered, with a word replaced"))
        with pytest.raises(SendLater):
            await rig.link.send(ALICE, Text("offline"))


async def test_long_answers_fit_and_quote_by_id():
    async with open_rig() as rig, rig.online():
        for part in rig.link.split('中"\\' * 4000):
            await rig.link.send(ALICE, Text(part, REF))
        assert "".join(sent.content["content"] for sent in rig.mock.sent) == '中"\\' * 4000
        assert max(len(sent.body["content"].encode()) for sent in rig.mock.sent) < 9000
        assert rig.mock.sent[0].body["refData"]["msgId"] == "UID"


@pytest.mark.parametrize(("scheme", "topic"), [(4, "readReceipt"), (1, "rrMsg"), (0, "pgMsgP")])
async def test_receipts_follow_the_scheme_and_typing_is_transient(scheme, topic):
    async with open_rig(navi={"grpRRVer": scheme}) as rig, rig.online():
        await rig.link.send(GROUP, Receipt(REF))
        assert topic in [frame.decoded.get("topic") for frame in rig.mock.trace]
        rig.mock.skip_sent()
        await rig.link.send(ALICE, Typing())
        await rig.link.send(ALICE, Receipt(REF))
        assert (await rig.mock.next_sent()).topic == "ppMsgS"
        assert (await rig.mock.next_sent()).content["lastMessageSendTime"] == 1700000000123


async def test_a_status_request_is_answered():
    async with open_rig() as rig, rig.online():
        ask = {"msg_type": "device_status_request", "requestId": "r1"}
        await rig.mock.push("bot", "alice", ask, classname="command")
        request = await rig.next_event()
        await rig.link.send(request.chat, AppResponse(request.context, "ok", "t1", ("t1",)))
        reply = (await rig.mock.next_sent()).content
        assert (reply["msg_type"], reply["request_id"]) == ("device_status_report", "r1")
        assert json.loads(reply["content"])["data"]["sessions"][0]["sessionId"] == "t1"


async def test_a_silent_socket_is_noticed():
    async with open_rig(Timing(silence=0.2), answer_pings=False) as rig:
        with pytest.raises(LinkDown, match="stopped answering"):
            await rig.link.serve(rig)


async def test_redirects_are_bounded():
    async with open_rig() as rig:
        rig.mock.refuse("bot", connack=6)
        with pytest.raises(LinkDown, match="redirected"):
            await rig.link.serve(rig)
        assert sum("navi" in request["path"] for request in rig.mock.requests) == 4


async def test_a_dead_server_is_skipped():
    async with open_rig() as rig:
        not_a_websocket = rig.mock.navi_url.removeprefix("http://")
        rig.mock.navi["serverAddr"] = [
            {"addr": a, "protocol": 5} for a in (not_a_websocket, rig.mock.ws_addr)
        ]
        async with rig.online():
            assert "bot" in rig.mock.links


async def test_an_expired_token_is_refreshed_once():
    async with open_rig() as rig:
        rig.mock.expire_token("bot")
        with pytest.raises(LinkDown):
            await rig.link.serve(rig)
        async with rig.online():
            assert len(rig.saved) == 1
        rig.mock.refuse("bot", connack=10)
        with pytest.raises(LinkDown):
            await rig.link.serve(rig)
        with pytest.raises(LinkStopped, match="claw setup"):
            await rig.link.serve(rig)
        assert len(rig.saved) == 2


@pytest.mark.parametrize(("status", "cause"), [(1, "another client"), (2, "blocked")])
async def test_a_kick_stops_the_link(status, cause):
    async def kick():
        await rig.mock.wait_online("bot")
        await rig.mock.kick("bot", status)

    async with open_rig() as rig, trio.open_nursery() as nursery:
        nursery.start_soon(kick)
        with pytest.raises(LinkStopped, match=cause):
            await rig.link.serve(rig)
