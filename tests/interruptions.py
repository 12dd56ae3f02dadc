"""Reading the notice about messages that a restart, a shutdown or a bug has cut short.

The notice replies to the first of them, and gives each one's time if there are several. claw's own times
can be too coarse to tell two messages apart, so the soak and the state machine put `exact_clock` in.
"""

import re
from typing import NamedTuple

from claw.texts import Say
from tests.phrases import says

CLOCK = "claw.chat.chat.clock"


class Interruption(NamedTuple):
    """What a notice says of one message."""

    sent_at: int | None  # None if the notice gives no time, and so means the message that it replies to
    had_started: bool


def exact_clock(unix_time):
    return f"second{int(unix_time)}"


def interruptions(text):
    """One for each message that the text calls cut short, in order."""
    found = []
    for line in text.splitlines():
        if (had_started := says(line, Say.WAS_RUNNING)) or says(line, Say.WAS_WAITING):
            time = re.search(r"second(\d+)", line)
            found.append(Interruption(time and int(time[1]), had_started))
    return found
