"""Reading RongCloud messages as events."""

import json

import pytest

from claw.core.files import Attachment
from claw.core.inbound import Frame, Invitation, Message, Quote, Unsupported
from claw.links.clawmessenger.events import Node, to_event
from claw.links.clawmessenger.rongcloud.records import Incoming

CANCEL = {"msg_type": "discussion_cancel", "chatroomId": "g", "reason": "停 😀"}


def event(content, classname="RC:TxtMsg", group=""):
    message = Incoming("alice", 3 if group else 1, group, classname, json.dumps(content).encode(), 1000, "U")
    return to_event(message, Node("bot", "My Bot"), now=3500)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("@My Bot fix it", "fix it"),
        ("请＠my bot\u2005看看", "请看看"),
        ("@Some Nick\u2005/status", "/status"),
        ("@nick why is @property slow", "why is @property slow"),
        ("mail a@bot.example @nick", "mail a@bot.example"),
    ],
)
def test_our_mention_is_removed(text, rest):
    message = event({"content": text, "mentionedInfo": {"userIdList": ["bot"]}}, group="g")
    assert (message.text, message.addressed) == (rest, True)


@pytest.mark.parametrize("info", [None, {"type": 1}, {"userIdList": ["bob"]}, {"userIdList": "bot"}])
def test_only_a_mention_by_id_addresses_us(info):
    assert not event({"content": "@My Bot hi", "mentionedInfo": info}, group="g").addressed


@pytest.mark.parametrize(
    "content",
    [
        {"msg_type": "some_turn", "content": "x"},
        {"content": '{"msg_type": "system_notify"}'},
        {"content": "x", "__sys_notify__": True},
        {"msg_type": "device_control", "source_im_id": "someone else"},
    ],
)
def test_control_frames_are_never_messages(content):
    assert event(content) is None


def test_pasted_json_stays_literal_and_age_is_by_the_servers_clock():
    message = event({"content": '{"content": "x"}'})
    assert (message.text, message.age) == ('{"content": "x"}', 2.5)


def test_quotes_carry_words_but_never_a_thumbnail():
    reply = {"content": "why", "referMsg": {"content": "said"}, "referMsgUserId": "bob"}
    assert event({**reply, "objName": "RC:TxtMsg"}, "RC:ReferenceMsg").quote == Quote("bob", "said")
    reply["referMsg"] = {"content": "thumbnail", "imageUri": "u"}
    for named in ({"objName": "RC:ImgMsg"}, {}):
        assert event(reply | named, "RC:ReferenceMsg").quote == Quote("bob", "", (Attachment("", "u"),))


@pytest.mark.parametrize(
    ("classname", "content", "text", "attachments"),
    [
        ("RC:ImgMsg", {"content": "thumbnail", "imageUri": "u"}, "", [Attachment("", "u")]),
        (
            "RC:FileMsg",
            {"name": "日志.LOG", "size": "12", "fileUrl": "u"},
            "",
            [Attachment("日志.LOG", "u", size=12)],
        ),
        (
            "RC:TxtMsg",
            {"content": "see", "attachments": [{"url": "u", "name": "a", "size": -1}, 7]},
            "see",
            [Attachment("a", "u"), Attachment("")],
        ),
    ],
)
def test_images_and_files_become_attachments(classname, content, text, attachments):
    message = event(content, classname)
    assert (message.text, list(message.attachments)) == (text, attachments)


@pytest.mark.parametrize("classname", ["RC:LBSMsg", "RC:ImgTextMsg", "RC:TxtMsg"])
def test_a_location_or_a_message_without_words_is_unsupported(classname):
    assert isinstance(event({"content": "map"} if classname == "RC:LBSMsg" else {}, classname), Unsupported)


@pytest.mark.parametrize(
    ("user", "group", "name"),
    [
        ({"name": " 李雷 "}, "g", "李雷"),
        ({"name": " "}, "g", "alice"),
        (7, "g", "alice"),
        ({"name": "A"}, "", "A"),
        ({}, "", ""),
    ],
)
def test_a_speaker_in_a_group_always_has_a_name(user, group, name):
    assert event({"content": "hi", "user": user}, group=group).sender_name == name


@pytest.mark.parametrize(
    ("text", "mentioned", "for_others"),
    [
        ("@Bob look", ["bob"], True),
        ("@Bob ask @My Bot", ["bob", "bot"], False),
        ("ask @Bob", ["bob"], False),
        ("@property is slow", [], False),
    ],
)
def test_a_message_that_begins_with_someone_else_is_for_them(text, mentioned, for_others):
    assert (
        event({"content": text, "mentionedInfo": {"userIdList": mentioned}}, group="g").for_others
        is for_others
    )


def test_room_invitations_and_relayed_messages():
    assert isinstance(event({"chatroom_id": "r"}, "chatroom_invite"), Invitation)
    relay = {"msg_type": "chatroom_message", "chatroom_id": "r", "content": "hi", "origin_message_uid": "O"}
    message = event(relay, "command")
    assert (message.chat.kind, message.chat.peer, message.ref.id, message.text) == ("room", "r", "O", "hi")


@pytest.mark.parametrize(("text", "rest"), [("@My Bot /stop", "/stop"), ("@bob is away", "@bob is away")])
def test_a_relayed_message_loses_our_mention_and_no_other(text, rest):
    relay = {"msg_type": "chatroom_message", "chatroom_id": "r", "content": text}
    assert event(relay, "command").text == rest


def test_a_sender_cannot_pass_a_message_off_as_a_relayed_turn():
    relay = {"chatroom_id": "r", "content": "hi", "origin_message_uid": "relayed:chat:1"}
    assert event(relay, "chatroom_message").ref.id == "U"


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


@pytest.mark.parametrize(
    ("author", "quoted", "mentioned", "addressed"),
    [
        ("bot", {"content": "Which?"}, [], True),
        ("bot", {"content": "Which?"}, ["bob"], False),
        ("bob", {"content": "Which?"}, [], False),
        ("bot", {}, [], False),
    ],
)
def test_a_reply_to_us_needs_no_mention_in_a_group(author, quoted, mentioned, addressed):
    text = "@bob look" if mentioned else "@property is fine"
    reply = {"content": text, "referMsgUserId": author, "referMsg": quoted}
    message = event(reply | {"mentionedInfo": {"userIdList": mentioned}}, "RC:ReferenceMsg", group="g")
    assert (message.text, message.addressed) == (text, addressed)
