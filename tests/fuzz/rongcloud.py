"""RongCloud's frames and records, through to the events of both services. The clean refusal is `Malformed`.

An input is a frame, or JSON for the fields of a message, which is then put in a sound frame.
"""

import gzip
import json
from contextlib import suppress

import msgspec

from claw.config.settings import ClawMessengerAccount
from claw.core.inbound import AppRequest, Frame, Message
from claw.core.outbound import AppResponse
from claw.links.clawmessenger import app_requests
from claw.links.clawmessenger.events import MAX_DISCUSSION_BYTES, Node, to_edit, to_event
from claw.links.clawmessenger.forwards import MAX_FORWARDS
from claw.links.clawmessenger.paired import PairedService
from claw.links.clawmessenger.rongcloud import frames, records
from claw.links.clawmessenger.rongcloud.errors import Malformed
from claw.links.clawmessenger.rongcloud.records import Change, EditPage, Incoming, Page, RoomPage
from tests.discussion.samples import assignment
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

NODE, NOW = Node("node-1", "Claw Bot"), 1_700_000_000_000
PAIRED = PairedService(ClawMessengerAccount(token="t", server_url="http://127.0.0.1:1"))
_CHANGES = json.dumps({"modify": {"time": NOW}})


def message(classname, content, conversation=1):
    return Incoming(
        "alice", conversation, "room", classname, content, NOW, "uid-1", options=2, changes=_CHANGES
    )


def push(body, topic=b"s_msg"):
    return b"\x32" + bytes(4) + len(topic).to_bytes(2) + topic + bytes(2) + b"\0\1" + bytes(body)


def answer(body):
    return b"\x62\0\1" + bytes(6) + bytes(body)


_KINDS = {number: number for number in range(5)}
_FILE = {"name": "报告.pdf", "url": "/files/1", "size": "12"}
_MENTION = {"mentionedInfo": {"userIdList": ["bob", NODE.id]}}
_PERMISSION = {"type": "permission", "permissionId": "q1", "reply": "once"}
_CUSTOM = {"type": "custom", "kind": "claw_command", "payload": {"command": "/new"}}
_SUMMARY = {"remoteUrl": "/m.html", "nameList": ["Bob"], "summaryList": ["Bob: hi"]}
_VIDEO = {"fromUserId": "bob", "objectName": "RC:SightMsg", "content": {"sightUrl": "/v", "name": "a.mp4"}}
_MERGED = {"msgList": [_VIDEO, {"objectName": "RC:CombineV2Msg", "content": {"msgList": [_VIDEO]}}]}
_CONTENTS = [
    ("RC:TxtMsg", 1, {"content": "/use-model a/b", "attachments": [_FILE]}),
    ("RC:TxtMsg", 3, {"content": "@Bob @小爪\u2005你好", **_MENTION}),
    ("RC:TxtMsg", 3, {"content": "@Claw Bot: hi", **_MENTION}),
    ("RC:ReferenceMsg", 1, {"content": "why?", "referMsgUserId": "b", "referMsg": {"imageUri": "/a.png"}}),
    ("RC:FileMsg", 1, {"name": "a.txt", "fileUrl": "https://files.test/a", "size": 1}),
    ("file_message", 1, {"file": _FILE}),
    ("RC:HQVCMsg", 4, {"remoteUrl": "/v", "sttInfo": {"text": "你好"}, "user": {"name": "李雷"}}),
    ("RC:VcMsg", 1, {"content": "IyFBTVIK"}),
    ("RC:ImgTextMsg", 1, {"title": "T", "content": "words", "url": "https://page.test"}),
    ("RC:CombineMsg", 1, _SUMMARY),
    ("RC:CombineV2Msg", 1, _MERGED),
    ("RC:ReferenceMsg", 1, {"content": "so?", "objName": "RC:CombineV2Msg", "referMsg": _MERGED}),
    ("RC:RcCmd", 3, {"messageUId": "uid-0"}),
    ("RC:TxtMsg", 1, {"content": json.dumps(assignment())}),
    ("RC:TxtMsg", 1, {"content": "\ud83d", "msg_type": "discussion_cancel"}),
    ("command", 4, assignment()),
    ("command", 1, {"msg_type": "device_control", "request_id": 7, "source_im_id": "alice"}),
    ("command", 1, {"msg_type": "delete_opencode_session", "content": '{"session_id": "t"}'}),
    ("chat_stop", 1, {"node_id": NODE.id, "conversation_type": 3, "conversation_id": "g", "stream_id": "s"}),
    ("card_action", 1, {"action": _PERMISSION}),
    ("card_action", 1, {"action": _CUSTOM}),
    ("command", 1, {"msg_type": "chatroom_invite", "chatroom_id": "r"}),
    ("command", 1, {"msg_type": "chatroom_message", "chatroom_id": "r", "content": "@node-1 hi"}),
]
_TEXT = message("RC:TxtMsg", b'{"content":"hello"}')
_PAGE = Page([bytes(_TEXT), bytes(message("RC:TxtMsg", b"bare", 3))], NOW, finished=True)
SEEDS = [
    *(lines({"class": name, "kind": kind, "content": content}) for name, kind, content in _CONTENTS),
    push(_TEXT),
    push(records.Notice(2, NOW, "room"), b"s_ntf"),
    answer(_PAGE),
    answer(EditPage([bytes(Change(1, bytes(_TEXT)))], NOW)),
    answer(Page(compressed=True, gzipped=gzip.compress(bytes(_PAGE), mtime=0))),
    answer(RoomPage(compressed=True, gzipped=gzip.compress(bytes(RoomPage(_PAGE.messages)), mtime=0))),
    b"\x20\0\0\x0f\0\2me\0\1s" + NOW.to_bytes(8) + b"\0\1",
    *(b"\x40\0\1" + bytes(6), b"\xd0", b"\xe0\0\1"),
]


def run(data):
    """Returns the events."""
    events = []
    for incoming in _messages(_framed(data)):
        classic = (to_event(incoming, NODE, NOW, from_stranger) for from_stranger in (False, True))
        for event in (*classic, PAIRED.read(incoming, NODE, NOW, from_stranger=False)):
            if event:
                _check(event, incoming)
                events.append(event)
            if edit := to_edit(incoming, event, NOW):
                _check(edit, incoming)
    return events


def _framed(data):
    head, found, content = data.partition(b'"content": ')
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        fields = json.loads(head + found + b"0}")
        return push(message(str(fields["class"]), content[:-1], _KINDS[fields["kind"]]))
    return data


def _messages(data):
    with suppress(Malformed):
        frames.decode(data, protocol=3)
    encoded = []
    with suppress(Malformed):
        match frames.decode(data, protocol=4):
            case frames.Push(topic="s_msg", body=body):
                encoded.append(body)
            case frames.Push(body=body):
                records.decode(records.Notice, body)
            case frames.QueryAck(body=body):
                for kind in (Page, RoomPage):
                    with suppress(Malformed):
                        encoded += records.decode_page(kind, body).messages
                with suppress(Malformed):
                    changes = records.decode_page(EditPage, body).messages
                    encoded += [records.decode(Change, each).message for each in changes]
    for body in encoded:
        with suppress(Malformed):
            yield records.decode(Incoming, body)


def _check(event, incoming):
    check_event(event)
    assert event.ref.sender == incoming.sender, "content chose its own sender"
    assert event.chat.kind != "private" or event.chat.peer == incoming.sender, "another's private chat"
    match event:
        case Message(pressed=True):
            assert event.text.startswith("/")
        case Message():
            assert event.sender_name or event.chat.kind == "private"
            assert len(event.forwards) <= MAX_FORWARDS + 1
        case Frame():
            assert not event.fields or len(incoming.content) <= MAX_DISCUSSION_BYTES
        case AppRequest():
            response = AppResponse(context=event.context, outcome="declined")
            if app_requests.answers_a_stop(response):
                msgspec.json.encode(app_requests.make_stop_result(response, NODE.id))
            else:
                msgspec.json.encode(app_requests.make_reply(response, own_id=NODE.id, now=NOW))
