"""The limit on replies: a few for each message from the user, within a day."""

import math
import secrets
from collections import defaultdict
from dataclasses import dataclass

import trio

from tests.fakes.wechat.state import ALICE, BLOCKED, Refusal, Said, State, Violation

SLACK = 60  # seconds for which a send may still carry an older context token, having been on its way


@dataclass
class Allowance:
    """The replies that one message allows.

    Policy: a send is charged to the message whose context token it carries. So a send that crosses a new
    message costs the new one nothing, which no client could foresee.
    """

    token: str
    left: int
    ends: float
    said: Said | None = None
    acked_at: float = math.inf
    is_closed: bool = False  # before its time, as some users have measured
    refusals: int = 0


class Rations(State):
    """Overspending, a send after the window and a retry while blocked are each a violation."""

    def __post_init__(self):
        super().__post_init__()
        self._allowances = defaultdict(list)  # user -> theirs, oldest first
        self._blocked_until = defaultdict(lambda: -math.inf)

    def left(self, user=ALICE):
        """How many messages the user's latest one still allows."""
        return self._allowances[user][-1].left if self._allowances[user] else 0

    def close_window(self, user=ALICE):
        """Take no more for this user until they write. A client cannot know, so it may try once."""
        for allowance in self._allowances[user]:
            allowance.is_closed = True

    def _allow_replies(self, user, age):
        token = "AARzJWAF" + secrets.token_urlsafe(24) + "+/="
        allowance = Allowance(token, self.ration, trio.current_time() - age + self.window)
        self._allowances[user].append(allowance)
        return allowance

    def _note_acknowledged(self, said):
        said.acked = True
        for allowance in self._allowances[said.user]:
            if allowance.said is said:
                allowance.acked_at = min(allowance.acked_at, trio.current_time())

    def _allowance_for(self, user, token):
        theirs = self._allowances[user]
        found = next((each for each in theirs if each.token == token), None)
        if found is None:
            raise Violation("no context token that came from this user", BLOCKED)
        if any(newer.acked_at + SLACK < trio.current_time() for newer in theirs[theirs.index(found) + 1 :]):
            raise Violation("not the user's latest context token", BLOCKED)
        return found

    def _spend(self, user, token):
        allowance, now = self._allowance_for(user, token), trio.current_time()
        if allowance.refusals > self.free_retries:
            self._blocked_until[user] = max(now, self._blocked_until[user]) + self.penalty
            self.violations.append("sendmessage: a retry while blocked")
        elif not allowance.left:
            self.violations.append("sendmessage: more messages than the ration allows")
        elif now > allowance.ends:
            self.violations.append("sendmessage: a message after the reply window had ended")
        elif not allowance.is_closed and now >= self._blocked_until[user]:
            allowance.left -= 1
            return
        allowance.refusals += 1
        raise Refusal(BLOCKED, "prepare failed")
