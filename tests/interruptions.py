"""Reading the notices about messages that a restart, a shutdown or a bug has cut short.

A notice replies to its message, or gives the time at which that was sent. The state machine puts
`exact_clock` in, to read that time back.
"""

import re
from typing import NamedTuple

from claw.texts import Say
from tests.phrases import says

CLOCK = "claw.chat.offers.clock"


class Interruption(NamedTuple):
    """What a notice says of one message."""

    sent_at: int | None  # None if the notice gives no time, and so means the message that it replies to
    had_started: bool


def exact_clock(unix_time, seconds=False):
    return f"second{int(unix_time)}"


def interruptions(text):
    """One for each message that the text calls cut short, in order."""
    found = []
    for line in text.splitlines():
        if (had_started := says(line, Say.WAS_RUNNING)) or says(line, Say.WAS_WAITING):
            time = re.search(r"second(\d+)", line)
            found.append(Interruption(time and int(time[1]), had_started))
    return found
