"""Feishu's frames, pieces and events. A frame is refused with None, and an event with `ValueError`,
`OverflowError` or `RecursionError`, as `Receiver.take` expects.

An input is frames with `GAP` between them, or the JSON of an event or of a fetched message.
"""

import json
from contextlib import suppress

import msgspec

from claw.links.feishu import frames
from claw.links.feishu.events import Bot, FetchedMessages, read_event, read_quote
from claw.links.feishu.frames import Frame, Header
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


def piece(payload, index=0, total=1):
    headers = {"type": "event", "message_id": "m", "sum": str(total), "seq": str(index)}
    return bytes(Frame(1, 2, 3, frames.DATA, [Header(*pair) for pair in headers.items()], payload=payload))


_ROW = [
    {"tag": "a", "text": "docs", "href": "https://docs.test"},
    {"tag": "at", "user_id": "@_user_1", "user_name": "Claw"},
    {"tag": "code_block", "language": "GO", "text": "a ``` b\n"},
    {"tag": "md", "text": '<at user_id="ou_b">Bob</at> @_all'},
    *({"tag": "img", "image_key": "img_1"}, {"tag": "hr"}, {"tag": "emotion", "emoji_type": "OK"}),
]
_TEXT = received("text", {"text": "@_user_1 你好"}, chat_type="p2p")
_CARD = json.dumps({"title": "T", "elements": [[{"tag": "text", "text": "words"}, {"tag": "button"}]]})
_PRESS = {"operator": {"open_id": "ou_alice"}, "context": {"open_chat_id": "oc_1"}}
SEEDS = [
    _TEXT,
    received("post", {"zh_cn": {"title": "T", "content": [_ROW]}}, thread_id="omt_1", parent_id="om_0"),
    received("post", {"content_v2": [_ROW[3:]], "content": [_ROW[4:]]}),
    received("file", {"file_key": "f/1", "file_name": "a.txt"}),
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
            msgspec.json.encode(read_quote(fetched, BOT))
        if arrival:
            check_event(event := arrival.event)
            assert event.ref.sender
            assert event.chat.kind != "private" or event.chat.peer == event.ref.sender
            events.append(event)
    return events


def _joined(data):
    joiner = frames.Joiner()
    for now, part in enumerate(data.split(GAP)):
        if (frame := frames.read_frame(part)) and (payload := joiner.feed(frame, now)) is not None:
            assert len(payload) <= len(data)
            ack = frames.read_frame(frames.ack(frame, taken=True, seconds=0))
            assert (ack.seq_id, ack.log_id, ack.headers[:-1]) == (frame.seq_id, frame.log_id, frame.headers)
            yield payload
