"""What the router remembers of past requests, so that nothing runs twice, or after its cancel.

Frames can be repeated, and can overtake each other. Every `now` is in seconds on any steady clock.
"""

import math
from collections import deque
from typing import Literal

from claw.discussion.frames import Cancel, Envelope, Work

REMEMBER_SECONDS = 600.0  # how long a request's repeats are refused after it has ended
# Of requests that run or are remembered. A new one is refused, since forgetting one could run it twice.
MAX_WORK = 1024
MAX_ROLE_REQUESTS = 64
MAX_CANCELS = 256  # the oldest is forgotten

_WorkKey = tuple[str, str, str, int, type[Work], int]


class SeenWork:
    """The work and the cancels that have arrived."""

    def __init__(self) -> None:
        self._work: dict[_WorkKey, tuple[Envelope, float]] = {}  # with the time at which it is forgotten
        self._cancels: deque[tuple[str, Cancel]] = deque(maxlen=MAX_CANCELS)

    def admit(self, sender: str, work: Work, now: float) -> bool:
        """Record new work, which must `finish` however it ends. False: repeated, cancelled, or no room."""
        self._expire(now)
        key = _work_key(sender, work)
        if key in self._work or len(self._work) >= MAX_WORK or self.is_cancelled(sender, work.envelope):
            return False
        self._work[key] = (work.envelope, math.inf)
        return True

    def finish(self, sender: str, work: Work, now: float) -> None:
        """Note that admitted work has ended. Its repeats are refused for `REMEMBER_SECONDS` more."""
        if (key := _work_key(sender, work)) in self._work:
            self._work[key] = (work.envelope, now + REMEMBER_SECONDS)

    def cancel(self, sender: str, cancel: Cancel, now: float) -> bool:
        """Record a cancel. False means to ignore it, as the discussion's known work is in another room."""
        self._expire(now)
        rooms = {
            envelope.chatroom_id
            for key, (envelope, _) in self._work.items()
            if key[0] == sender and envelope.discussion_id == cancel.envelope.discussion_id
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


class SeenRoleRequests:
    """The requests for recommended roles that have arrived."""

    def __init__(self) -> None:
        self._forget_at: dict[tuple[str, str], float] = {}

    def admit(self, sender: str, request_id: str, now: float) -> Literal["repeated", "busy"] | None:
        """Record a new request, which must `finish` however it ends. Or say why it is refused."""
        self._forget_at = {key: until for key, until in self._forget_at.items() if until > now}
        if (sender, request_id) in self._forget_at:
            return "repeated"
        if len(self._forget_at) >= MAX_ROLE_REQUESTS:
            return "busy"
        self._forget_at[sender, request_id] = math.inf
        return None

    def finish(self, sender: str, request_id: str, now: float) -> None:
        self._forget_at[sender, request_id] = now + REMEMBER_SECONDS


def _work_key(sender: str, work: Work) -> _WorkKey:
    """What a repeat has in common with the original. Its timestamp may differ."""
    head = work.envelope
    return sender, head.discussion_id, head.request_id, head.state_version, type(work), head.round
