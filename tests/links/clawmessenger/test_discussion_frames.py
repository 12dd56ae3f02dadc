import json

import pytest

from claw.core.inbound import Frame, Message
from claw.core.outbound import Signal
from tests.links.clawmessenger.rig import ALICE, open_rig
from tests.links.clawmessenger.test_events import event

CANCEL = {"msg_type": "discussion_cancel", "chatroomId": "g", "reason": "停 😀"}


def nested(depth):
    return {**CANCEL, "deep": json.loads("[" * (depth - 1) + "]" * (depth - 1))}


@pytest.mark.parametrize("classname", ["command", "RC:TxtMsg", "anything"])
@pytest.mark.parametrize("content", [CANCEL, json.dumps(CANCEL), {"content": json.dumps(CANCEL)}])
def test_a_frame_is_read_under_any_name_and_wrapping(classname, content):
    assert event(content, classname).fields == CANCEL


def test_a_frame_past_a_bound_or_in_another_room_is_emptied():
    full = {**CANCEL, "pad": "x" * (65536 - len(json.dumps({**CANCEL, "pad": ""})))}
    assert [event(fields).fields for fields in (full, nested(32))] == [full, nested(32)]
    assert [event(fields).fields for fields in ({**full, "pad": full["pad"] + "x"}, nested(33))] == [{}, {}]
    assert [event(CANCEL, group=group).fields for group in ("g", "other")] == [CANCEL, {}]


def test_half_an_emoji_does_not_void_a_frame():
    cut = {**CANCEL, "reason": "停 \ud83d"}
    for content in (cut, {"content": cut}, {"content": json.dumps(cut)}):
        assert event(content).fields == cut


@pytest.mark.parametrize(
    "value", ['"\\ud800"', "NaN", "[" * 20_000 + "]" * 20_000], ids=lambda text: text[:4]
)
def test_a_frame_that_cannot_be_decoded_is_still_no_prompt(value):
    text = f'{{"msg_type": "discussion_cancel", "reason": {value}}}'
    assert isinstance(event({"content": text}), Frame)
    assert isinstance(event({"content": f"what is wrong with {text}"}), Message)


async def test_frames_come_in_and_go_out_as_commands():
    async with open_rig() as rig, rig.online():
        await rig.mock.push("bot", "alice", CANCEL)
        assert (await rig.next_event()).fields == CANCEL
        await rig.link.send(ALICE, Signal(json.dumps(CANCEL).encode()))
        assert [(sent.classname, sent.target, sent.content) for sent in rig.mock.sent] == [
            ("command", "alice", CANCEL)
        ]
        assert rig.link.node_id == "bot"
