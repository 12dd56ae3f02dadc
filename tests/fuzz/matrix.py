"""A room's events, one a line and oldest first, through to its state and its messages."""

from contextlib import suppress

import msgspec

from claw.core.keys import ChatKey
from claw.links.matrix.events import Event, read_message
from claw.links.matrix.state import is_arrival, read_room, rewind, without_words
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

BOT, ANN, ROOM = "@claw:example.org", "@ann:example.org", "!room"


def _message(event_id, body, more=()):
    content = {"msgtype": "m.text", "body": body} | dict(more)
    return {"type": "m.room.message", "event_id": event_id, "sender": ANN, "content": content}


def _state(name, key="", **content):
    before = {"prev_content": {"membership": "invite"}}
    return {"type": f"m.room.{name}", "state_key": key, "content": content, "unsigned": before}


_PILL = f'<mx-reply>a</mx-reply><a href="https://matrix.to/#/{BOT}">Claw</a>: 你好'
_REPLY = {"m.in_reply_to": {"event_id": "$a"}}
_THREAD = {"rel_type": "m.thread", "event_id": "$a", "is_falling_back": True} | _REPLY
_FILE = {"msgtype": "m.audio", "filename": "a.ogg", "url": "mxc://a/b", "info": {"size": 3}}
_EDIT = {
    "m.new_content": _message("", "new")["content"],
    "m.relates_to": {"rel_type": "m.replace", "event_id": "$a"},
}
_START = [
    _state("member", BOT, membership="join", displayname="Claw"),
    _state("member", ANN, membership="join", displayname="Ann"),
    _state("join_rules", join_rule="invite"),
    _message("$a", "！stop"),
]
SEEDS = [
    lines(*_START, last)
    for last in (
        _message("$b", "Claw: 你好", {"formatted_body": _PILL, "m.mentions": {"user_ids": [BOT]}}),
        _message("$b", f"> <{BOT}> a\n> b\n\n[Claw](https://matrix.to/#/{BOT}) c", {"m.relates_to": _REPLY}),
        _message("$b", "caption", _FILE | {"org.matrix.msc3245.voice": {}, "m.relates_to": _THREAD}),
        _message("$b", "* new", _EDIT),
        _state("encryption", algorithm="a"),
    )
]


def run(data):
    """Returns the messages."""
    events = []
    for line in data.split(b"\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(
                (event := msgspec.json.decode(line, type=Event)).content, dict
            ):  # the server checks it
                events.append(event)
    by_id, room = {each.event_id: each for each in events}, read_room(ROOM, BOT, events)
    assert room.peer != BOT
    messages = []
    for event in events:
        assert is_arrival(event, BOT, was_invited=True) == is_arrival(
            without_words(event), BOT, was_invited=True
        )
    for event, then in rewind(room, BOT, events[::-1]):
        chat = ChatKey("matrix:work", "group", ROOM, event.target("m.thread"))
        quoted = by_id.get(event.quoted())
        if message := read_message(event, chat, quoted and quoted.as_edited(), BOT, then.names.get(BOT, "")):
            assert message.ref.sender != BOT and len(chat.topic) <= 255
            check_event(message)
            messages.append(message)
    return messages if len(events) > len(_START) else None
