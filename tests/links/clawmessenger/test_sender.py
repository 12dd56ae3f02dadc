"""What the link puts on the wire for texts, cards and discussion frames."""

import json

import pytest

from claw.core.keys import MessageRef
from claw.core.outbound import (
    Button,
    Question,
    Receipt,
    Settled,
    Signal,
    Text,
    Typing,
)
from tests.links.clawmessenger.rig import ALICE, GROUP, ROOM, open_rig
from tests.links.clawmessenger.test_cards import APPROVAL
from tests.links.clawmessenger.test_events import CANCEL

REF = MessageRef("UID", "alice", 1700000000.123)


async def test_long_answers_fit_and_quote_by_id():
    async with open_rig() as rig, rig.online():
        for part in rig.link.split('中"\\' * 4000):
            await rig.link.send(ALICE, Text(part, REF))
        assert "".join(sent.content["content"] for sent in rig.mock.sent) == '中"\\' * 4000
        assert max(len(sent.body["content"].encode()) for sent in rig.mock.sent) < 9000
        assert rig.mock.sent[0].body["refData"]["msgId"] == "UID"


async def test_sending_to_a_room_joins_it_when_needed():
    async with open_rig() as rig, rig.online():
        await rig.link.send(ROOM, Text("hello"))
        assert [sent.status for sent in rig.mock.sent] == [23406, 0]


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


async def test_an_approval_is_shown_pressed_and_closed():
    async with open_rig() as rig, rig.online():
        await rig.link.send(ALICE, APPROVAL)
        card = await rig.mock.next_sent()
        section = card.content["card"]["sections"][1]
        assert (card.classname, card.body["sessionId"], section["kind"]) == ("card_message", 3, "permission")
        click = {"msg_type": "card_action", "cardId": "q1", "action": section["buttons"][1]["action"]}
        await rig.mock.push("bot", "alice", click, classname="card_action")
        event = await rig.next_event()
        assert (event.chat, event.text, event.pressed) == (ALICE, "/allow q1 thread", True)
        await rig.link.send(ALICE, Settled("q1", APPROVAL.markdown, "Allowed."))
        update = await rig.mock.next_sent()
        assert (update.classname, update.content["cardId"]) == ("card_update", "q1")
        assert "Allowed." in json.dumps(update.content)
        assert "buttons" not in json.dumps(update.content)


async def test_where_no_card_can_go_the_words_say_what_to_type():
    async with open_rig() as rig, rig.online():
        await rig.link.send(GROUP, APPROVAL)
        assert "`/deny q1`" in (await rig.mock.next_sent()).content["content"]
        rest = await rig.link.send(ALICE, Question("q1", "\x01" * 2000, APPROVAL.buttons))
        assert (await rig.mock.next_sent()).classname == "RC:TxtMsg"
        assert b"/deny q1" in rest[-1].body


QUEUED = Question("q2", "Queued.", (Button("Cancel", "/queue cancel 1a"),), REF, optional=True)


@pytest.mark.parametrize("chat", [ALICE, GROUP])
async def test_on_the_classic_service_an_offer_is_a_text_that_quotes_and_is_settled_in_silence(chat):
    async with open_rig() as rig, rig.online():
        await rig.link.send(chat, QUEUED)
        await rig.link.send(chat, Settled("q2", "", "Cancelled.", optional=True))
        [sent] = rig.mock.sent
        assert sent.content == {"content": "Queued.\n\n- Cancel: `/queue cancel 1a`"}
        assert sent.body["refData"]["msgId"] == "UID"


async def test_on_the_paired_service_an_offer_is_a_card_and_a_group_is_told_no_commands():
    async with open_rig(paired=True) as rig, rig.online():
        for chat in (ALICE, GROUP):
            await rig.link.send(chat, QUEUED)
            await rig.link.send(chat, Settled("q2", "", "Cancelled.", optional=True))
        card, update, text = rig.mock.sent
        assert (card.classname, text.content) == ("card_message", {"content": "Queued."})
        assert update.content["card"]["sections"] == [{"kind": "note", "text": "Cancelled."}]


async def test_frames_come_in_and_go_out_as_commands():
    async with open_rig() as rig, rig.online():
        await rig.mock.push("bot", "alice", CANCEL)
        assert (await rig.next_event()).fields == CANCEL
        await rig.link.send(ALICE, Signal(json.dumps(CANCEL).encode()))
        assert [(sent.classname, sent.target, sent.content) for sent in rig.mock.sent] == [
            ("command", "alice", CANCEL)
        ]
        assert rig.link.node_id == "bot"
