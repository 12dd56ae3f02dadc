"""The rules for spending a chat's `Ration`: how much is left, and which item may have it. They do no I/O.

Questions and results are *essential*. Everything else is an *extra*: remarks, notices, and the files that an
agent sends on its way. Items go in order until the last `RESERVE` sends, which essential items get first.
"""

import math
from collections.abc import Sequence

from claw.core.link import Ration
from claw.core.outbound import File
from claw.store.rations import Used
from claw.store.unsent import Kind, UnsentItem, Unsplit

# For a question and its outcome, a long result's excerpt and file, and the request to write again.
RESERVE = 5
MARGIN = 30.0  # nothing is sent in a window's last so many seconds, since it might arrive too late
WARN_AHEAD = 600.0  # seconds before that, a chat with a running task is warned; less in a short window


def sends_left(ration: Ration, used: Used, now: float) -> float:
    """Infinite, where only the window or the service's refusal sets a limit."""
    if used.is_refused or now >= _closes_at(ration, used):
        return 0
    if ration.messages is None:
        return math.inf
    return max(ration.messages - len(used.sends), 0) if used.heard_at else 0


def needs_warning(ration: Ration, used: Used, now: float) -> bool:
    """Whether the window is about to close, and the chat can still be told so."""
    if ration.window is None or used.is_warned or not sends_left(ration, used, now):
        return False
    return now >= _closes_at(ration, used) - min(WARN_AHEAD, ration.window / 10)


def renewed(used: Used, age: float, now: float) -> Used:
    """After a new message. What we sent while that was on its way to us comes out of the new ration."""
    heard_at = min(max(now - age, used.heard_at), now)  # the clock may have been set back
    return Used(heard_at, tuple(at for at in used.sends if heard_at <= at <= now))


def is_extra(row: UnsentItem) -> bool:
    return row.kind is Kind.ASIDE or (row.kind is Kind.WHOLE and isinstance(row.item, File))


def spare(left: float, rows: Sequence[UnsentItem], *, is_busy: bool) -> float:
    """The sends that extras may have. A chat is busy while a message of its own waits or runs."""
    owed = sum(2 if isinstance(row.item, Unsplit | None) else 1 for row in rows if not is_extra(row))
    # One more than is owed, since the last send may have to ask the user to write.
    return left - (RESERVE if is_busy else min(owed and owed + 1, RESERVE))


def next_to_send(left: float, rows: Sequence[UnsentItem], *, is_busy: bool) -> UnsentItem | None:
    """Of a lane's rows, in their order. None if all are held."""
    extras_may_go = spare(left, rows, is_busy=is_busy) > 0
    return next((row for row in rows if extras_may_go or not is_extra(row)), None) if left else None


def _closes_at(ration: Ration, used: Used) -> float:
    if ration.window is None:
        return math.inf
    return used.heard_at + ration.window - min(MARGIN, ration.window / 100)
