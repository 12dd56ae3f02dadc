"""A Socket Mode envelope, through to an event. Any further lines are the earlier messages of its thread."""

from contextlib import suppress

import msgspec

from claw.core.inbound import Message
from claw.links.slack import events
from claw.links.slack.connection import _entry
from claw.links.slack.wire import Envelope, Post, Press
from tests.fakes import slack as fake
from tests.fakes.slack.blocks import show
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

BOT, NOW = events.Bot("slack:work", fake.BOT, fake.BOT_ID), 1_700_000_000.0
NAMES = {fake.ALICE: "Alice"}
_BUTTON = {"type": "button", "text": {"type": "plain_text", "text": "Stop"}, "value": "/stop"}
_BLOCKS = [
    {"type": "markdown", "text": "# a\n\n|b|\n|-|\n|c|\n\n```\nd\n```"},
    {"type": "section", "text": {"type": "mrkdwn", "text": "<https://a.io|e> &amp;"}},
    {"type": "actions", "elements": [_BUTTON]},
]


def _seeds():
    """What the fake sends when people do each thing that they can."""
    slack, shown = fake.Slack(), show("", _BLOCKS)
    ours = fake.Message(
        fake.GENERAL, "1.000001", fake.BOT, {"text": "a", "blocks": shown.blocks}, versions=[shown]
    )
    slack.messages.append(ours)
    root = slack.say(
        "@claw 你好 😀 *a* <b> main.py a@b.io @bob #general @here\n- c\n> d", channel=fake.GENERAL
    )
    alert = slack.post({"text": "alert", "bot_id": "B1", "blocks": shown.blocks}, thread=root)
    file = slack.send_file("a.txt", b"a", "```!plan it```", thread=root, broadcast=True)
    slack.say("!stop", thread=ours)
    slack.post({"text": "", "attachments": [{"blocks": shown.blocks}]})
    slack.send_voice(transcript="hello")
    slack.send_hidden_file()
    slack.share(file, "[why](https://a.io)?")
    slack.press(ours, "Stop")
    slack.edit(file, "new")
    slack.delete(slack.say("gone"))
    slack.delete(root)
    thread = [slack.as_json(each) for each in (ours, alert, file)]
    envelopes = [{"type": each.type, "envelope_id": "e", "payload": each.payload} for each in slack.envelopes]
    return [*map(lines, envelopes), lines(envelopes[0], *thread)]


SEEDS = _seeds()


def run(data):
    """Returns the event."""
    first, *rest = data.split(b"\n")
    try:
        envelope = msgspec.json.decode(first, type=Envelope)
    except (ValueError, RecursionError):
        return None
    earlier = []
    for line in rest:
        with suppress(ValueError, RecursionError):
            earlier.append(msgspec.json.decode(line, type=Post))
    item, event = _entry(envelope).item, None
    with suppress(RecursionError):  # the inbox skips an event that is nested too deeply
        event = _read(item, earlier)
    if event:
        check_event(event)
    if isinstance(event, Message):
        assert event.chat.kind != "private" or event.chat.peer == event.ref.sender
        assert event.pressed or event.ref.sender not in ("", BOT.user_id, BOT.bot_id)
    return event


def _read(item, earlier):
    def read_message(post):
        return events.read_message(post, BOT, NOW, NAMES, None, earlier)

    if isinstance(item, Press):
        return events.read_press(item, BOT, NOW)
    if item.previous_message:
        return events.read_change(item, BOT, NOW, read_message)
    return read_message(item) if BOT.should_read(item) else None
