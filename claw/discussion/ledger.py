"""Remembers work and cancels, so that nothing runs twice or after its cancel."""

import math
from collections import deque

from claw.discussion.frames import Cancel, Envelope, Work

MAX_KEYS = 1024
MAX_CANCELS = 256
LIFETIME = 600.0

LogicalKey = tuple[str, str, str, int, type[Work], int]


def logical_key(sender: str, work: Work) -> LogicalKey:
    head = work.envelope
    return sender, head.discussion_id, head.request_id, head.state_version, type(work), head.round


class Ledger:
    """`now` is in seconds on any steady clock."""

    def __init__(self) -> None:
        self._work: dict[LogicalKey, tuple[Envelope, float]] = {}  # with the time at which it is forgotten
        self._cancels: deque[tuple[str, Cancel]] = deque(maxlen=MAX_CANCELS)

    def admit(self, sender: str, work: Work, now: float) -> bool:
        """Record new work, which must `finish` however it ends. False: repeated, cancelled, or no room."""
        self._expire(now)
        key = logical_key(sender, work)
        if key in self._work or len(self._work) >= MAX_KEYS or self.is_cancelled(sender, work.envelope):
            return False
        self._work[key] = (work.envelope, math.inf)
        return True

    def finish(self, sender: str, work: Work, now: float) -> None:
        """Admitted work has ended. Its repeats are refused for ten minutes more."""
        if (key := logical_key(sender, work)) in self._work:
            self._work[key] = (work.envelope, now + LIFETIME)

    def cancel(self, sender: str, cancel: Cancel, now: float) -> bool:
        """Record a cancel. False: ignore it, as the discussion's known work is in another room."""
        self._expire(now)
        rooms = {
            head.chatroom_id
            for key, (head, _) in self._work.items()
            if key[0] == sender and head.discussion_id == cancel.envelope.discussion_id
        }
        if rooms and cancel.envelope.chatroom_id not in rooms:
            return False
        if (sender, cancel) not in self._cancels:
            self._cancels.append((sender, cancel))
        return True

    def is_cancelled(self, sender: str, work: Envelope) -> bool:
        return any(source == sender and cancel.covers(work) for source, cancel in self._cancels)

    def _expire(self, now: float) -> None:
        self._work = {key: entry for key, entry in self._work.items() if entry[1] > now}
