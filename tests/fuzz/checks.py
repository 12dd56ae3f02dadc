"""What holds for the events of every link."""

import math

import msgspec

from claw.core.inbound import Frame


def check_event(event):
    """It can be stored and logged: no half of a surrogate pair, which only a discussion's fields may hold."""
    msgspec.json.encode(msgspec.structs.replace(event, fields={}) if isinstance(event, Frame) else event)
    assert event.chat.tag
    assert 0 <= event.age < math.inf
    assert math.isfinite(event.ref.sent_at)
