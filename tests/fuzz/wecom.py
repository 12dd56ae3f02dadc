"""A frame from WeCom's socket, through to an event."""

import msgspec
import trio

from claw.core.inbound import Message
from claw.links.wecom.events import read_event
from claw.links.wecom.wire import Frame
from tests.fakes import wecom as fake
from tests.fuzz.checks import check_event
from tests.fuzz.mutation import lines

NOW = 1_700_000_000.0
_CARD = {"task_id": "q1-00", "button_list": [{"text": "Stop", "key": "/stop"}]}


async def _seeds():
    """What the fake sends when people do each thing that they can. It needs Trio's clock."""
    wecom, card = fake.WeCom(url="https://files.example"), fake.Sent(fake.GROUP, "card", 0, cards=[_CARD])
    wecom.say("你好 😀", quote=wecom.file("报告.txt", b"a"))
    wecom.say("@claw Bot\u2005@bob /status", group=fake.GROUP, quote=wecom.mixed("see", b"png"))
    wecom.say("mail a@b.io @代码 助手", group=fake.GROUP, quote=wecom.voice("hello"))
    wecom.post(wecom.mixed("@claw why?", b"png", "and this"), group=fake.GROUP)
    for content in wecom.image(), wecom.video(), wecom.voice("hello"), {"msgtype": "location"}:
        wecom.post(content)
    wecom.press(card, "Stop")
    wecom.press(card, "Stop", flat=True)
    wecom.raise_event("enter_chat")
    return [lines(push.frame) for push in wecom.pushes]


SEEDS = trio.run(_seeds)


def run(data):
    """Returns the event."""
    try:
        frame = msgspec.json.decode(data, type=Frame)
    except (ValueError, RecursionError):
        return None
    if event := read_event(frame, "wecom:work", NOW):
        check_event(event)
        assert event.ref.id and event.ref.sender and event.chat.peer
        assert event.chat.kind != "private" or event.chat.peer == event.ref.sender
    if isinstance(event, Message):
        assert event.pressed == (frame.cmd == "aibot_event_callback")
    return event
