"""The shapes in which DingTalk writes a message."""

import json

import pytest

from claw.core.files import Attachment
from claw.core.inbound import Quote, Unsupported
from claw.links.dingtalk.events import read_event
from claw.links.quotable import FORGOTTEN
from claw.links.rest import as_object

USUAL = {"msgId": "m", "conversationType": "1", "senderStaffId": "007", "senderId": "$:a", "createAt": 40_000}
LEAVES = [
    {"elementType": kind, "value": value} for kind, value in (("TEXT", "a "), ("IMAGE", "x"), ("TEXT", "b"))
]
CARD = {"elementType": "LIST", "children": [{"elementType": "RICHTEXT", "children": LEAVES}]}


def read(msgtype="text", **fields):
    data = USUAL | {"chatbotUserId": "$:bot", "chatbotCorpId": "ours", "msgtype": msgtype} | fields
    return read_event(as_object(json.dumps(data)), "dingtalk:work", 100)


def test_voice_video_and_half_an_emoji():
    [voice] = read("audio", content='{"downloadCode": "c", "recognition": "你好"}').attachments
    assert voice == Attachment("", handle="c", is_voice=True, transcript="你好")
    assert read("video", content={"downloadCode": "c"}).attachments == (Attachment("video.mp4", handle="c"),)
    message = read(text={"content": " cut \ud83d!"})
    assert (message.text, message.age, message.ref.sent_at) == ("cut \ufffd!", 60, 40)
    assert isinstance(read("interactiveCard", content={"biz_custom_action_url": "x"}), Unsupported)


@pytest.mark.parametrize(
    ("quoted", "quote"),
    [
        ({"senderId": "$:a", "content": {"text": "mine"}}, Quote("$:a", "mine")),
        ({"senderId": "$:b", "content": '{"text": "theirs"}'}, Quote("$:b", "theirs")),
        ({"senderId": "$:bot", "content": "ours"}, Quote("$:bot", "ours", is_ours=True)),
        ({"content": {"richText": [{"content": "a"}, {"text": "b"}]}}, Quote("", "ab")),
        ({"senderId": "$:bot", "msgType": "interactiveCard"}, Quote("$:bot", FORGOTTEN, is_ours=True)),
        ({"content": {"cardContent": [CARD, CARD]}}, Quote("", "a b\na b")),
        (None, None),
    ],
)
def test_quotes(quoted, quote):
    assert read(text={"content": "why", "repliedMsg": quoted}).quote == quote


def test_another_organization_s_staff_id_is_not_taken_for_one_of_ours():
    for corp, user in ("ours", "007"), ("theirs", "$:a"):
        message = read(text={"content": "hi"}, senderCorpId=corp)
        assert message.ref.sender == message.chat.peer == user
    assert read(msgId="") is read(conversationType="2") is None
