"""The data of a message from DingTalk's socket, through to an event."""

import math

import trio

from claw.core.inbound import Message
from claw.core.outbound import Button
from claw.links.dingtalk.events import as_object, read_event, seconds_at
from claw.links.dingtalk.render import button_rows
from tests.fakes import dingtalk as fake
from tests.fakes.dingtalk.markup import show_markdown
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

NOW = 1_700_000_000.0


async def _seeds():
    """What the fake sends when people do each thing that they can. It needs Trio's clock."""
    dingtalk, shown = fake.DingTalk(), show_markdown(button_rows([Button("Stop", "/stop now")]))
    ours = fake.Sent(fake.GROUP, "api", "markdown", [shown], id="msg1", key="key1")
    dingtalk.say("你好 😀", quote=dingtalk.send_file("报告.txt", b"a"))
    dingtalk.say("/status", group=fake.GROUP, quote=ours)
    dingtalk.say(
        "why?", group=fake.GROUP, user=fake.OUTSIDER, quote=dingtalk.say("it crashes", user=fake.BOB)
    )
    dingtalk.say("", quote=dingtalk.send_rich_text("see", b"png", "\nand this"))
    dingtalk.send_picture()
    dingtalk.send_video()
    dingtalk.send_voice(transcript="hello")
    dingtalk.send_unreadable()
    dingtalk.tap(ours, "Stop")
    dingtalk.message_quota_used_up = True
    dingtalk.say("withheld")
    return [lines(message.data) for message in dingtalk.incoming]


SEEDS = trio.run(_seeds)


def run(data):
    """Returns the event."""
    message = as_object(data)
    assert 0 <= seconds_at(message, "sessionWebhookExpiredTime") < math.inf
    if event := read_event(message, "dingtalk:work", NOW):
        check_event(event)
        assert event.ref.id and event.ref.sender and event.chat.peer
        assert event.chat.kind != "private" or event.chat.peer == event.ref.sender
    if isinstance(event, Message):
        assert not event.pressed or event.text.startswith("/")
    return event
