"""Feishu's frames, pieces and events. A frame is refused with None, and an event with `ValueError`,
`OverflowError` or `RecursionError`, as `Receiver.take` expects.

An input is frames with `GAP` between them, or the JSON of an event or of a fetched message.
"""

import json
from contextlib import suppress

import msgspec

from claw.core.files import MAX_FILES
from claw.core.keys import ChatKey, MessageRef
from claw.links.feishu import frames
from claw.links.feishu.events import Arrival, read_copy, read_event
from claw.links.feishu.fetched import MAX_FORWARDS, FetchedMessages, read_forwards, read_quote
from claw.links.feishu.frames import Frame, Header
from claw.links.feishu.mentions import Bot
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

BOT, NOW, GAP = Bot("feishu", "cli_1", "ou_bot", "Claw"), 1_700_000_000.0, b"<next>"


def received(kind, content, **changes):
    mentions = [{"key": "@_user_1", "id": {"open_id": BOT.open_id}, "name": "Claw"}]
    message = {"message_id": "om_1", "chat_id": "oc_1", "chat_type": "group", "create_time": "1700000000000"}
    message |= {"message_type": kind, "content": json.dumps(content), "mentions": mentions, **changes}
    sender = {"sender_id": {"open_id": "ou_alice"}, "sender_type": "user"}
    return _event("im.message.receive_v1", sender=sender, message=message)


def _event(kind, **event):
    return lines({"header": {"event_id": "e1", "event_type": kind}, "event": event})


def item(name, kind, content, upper=None, **more):
    sender = {"id": "ou_bob", "sender_name": "Bob"}
    fields = {"message_id": name, "msg_type": kind, "sender": sender, "upper_message_id": upper, **more}
    return fields | {"body": {"content": json.dumps(content)}}


def piece(payload, index=0, total=1):
    headers = {"type": "event", "message_id": "m", "sum": str(total), "seq": str(index)}
    return bytes(Frame(1, 2, 3, frames.DATA, [Header(*pair) for pair in headers.items()], payload=payload))


_ROW = [
    {"tag": "a", "text": "docs", "href": "https://docs.test", "style": ["bold", "lineThrough"]},
    {"tag": "text", "text": " a`b ", "style": ["code", "underline"]},
    {"tag": "at", "user_id": "@_user_1", "user_name": "Claw"},
    {"tag": "code_block", "language": "GO", "text": "a ``` b\n"},
    {"tag": "md", "text": '<at user_id="ou_b">Bob</at> @_all'},
    *({"tag": "img", "image_key": "img_1"}, {"tag": "hr"}, {"tag": "emotion", "emoji_type": "OK"}),
]
_TEXT = received("text", {"text": "@_user_1 你好"}, chat_type="p2p")
_CARD = json.dumps({"title": "T", "elements": [[{"tag": "text", "text": "words"}, {"tag": "button"}]]})
_PRESS = {"operator": {"open_id": "ou_alice"}, "context": {"open_chat_id": "oc_1"}}
_MERGED = [
    item("om_1", "merge_forward", None),
    item("om_2", "merge_forward", None, "om_1"),
    item("om_3", "post", {"content": [_ROW]}, "om_2"),
    item("om_4", "audio", {"file_key": "f"}, "om_1"),
]
SEEDS = [
    _TEXT,
    received("post", {"zh_cn": {"title": "T", "content": [_ROW]}}, thread_id="omt_1", parent_id="om_0"),
    received("post", {"content_v2": [_ROW[4:]], "content": [_ROW[5:]]}),
    received("file", {"file_key": "f/1", "file_name": "a.txt"}),
    received("audio", {"file_key": "f", "speech_to_text": "你好"}),
    received("media", {"file_key": "f", "image_key": "img_1"}),
    received("post", {"content": [[{"tag": "md", "text": "**/pair AB**"}]]}),
    received("merge_forward", None),
    _event("im.message.recalled_v1", message_id="om_1", chat_id="oc_1", recall_time="1700000000000"),
    lines({"items": _MERGED}),
    lines({"items": [item("om_1", "text", {"text": "<p>a</p><p>b</p>"}, updated=True)]}),
    _event("card.action.trigger", action={"value": {"command": "/stop", "kind": "group"}}, **_PRESS),
    lines({"items": [{"message_id": "om_0", "msg_type": "interactive", "body": {"content": _CARD}}]}),
    piece(_TEXT),
    piece(_TEXT[99:], 1, 2) + GAP + piece(_TEXT[:99], 0, 2),
    frames.ping(3),
]


def run(data):
    """Returns the events."""
    events = []
    for payload in [data] if data.startswith(b"{") else _joined(data):
        arrival = fetched = None
        with suppress(ValueError, OverflowError, RecursionError):
            arrival = read_event(payload, BOT, NOW)
        with suppress(ValueError, RecursionError):
            fetched = msgspec.json.decode(payload, type=FetchedMessages)
        if fetched:
            _check_fetched(fetched)
        if isinstance(arrival, Arrival):
            check_event(event := arrival.event)
            assert event.ref.sender
            assert event.chat.kind != "private" or event.chat.peer == event.ref.sender
            assert getattr(event, "sender_name", "any") or event.chat.kind == "private"
            events.append(event)
        elif arrival:
            check_event(arrival)
            events.append(arrival)
    return events


def _check_fetched(fetched):
    forwards = read_forwards(fetched, BOT)
    assert 0 < len(forwards) <= MAX_FORWARDS + 1
    assert sum(len(forward.attachments) for forward in forwards) <= MAX_FILES
    msgspec.json.encode([forwards, read_quote(fetched, BOT)])
    chat, ref = ChatKey(BOT.account, "group", "oc_1"), MessageRef("om_1", "ou_bob", NOW)
    if fetched.message and (copy := read_copy(fetched, fetched.message, chat, ref, BOT)):
        check_event(copy)


def _joined(data):
    joiner = frames.Joiner()
    for now, part in enumerate(data.split(GAP)):
        if (frame := frames.read_frame(part)) and (payload := joiner.feed(frame, now)) is not None:
            assert len(payload) <= len(data)
            ack = frames.read_frame(frames.ack(frame, taken=True, seconds=0))
            assert (ack.seq_id, ack.log_id, ack.headers[:-1]) == (frame.seq_id, frame.log_id, frame.headers)
            yield payload
