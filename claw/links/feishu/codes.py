"""What Feishu's error codes mean to claw. A failure may come under any HTTP status, 200 included."""

import math
from collections.abc import Mapping

from claw.core.errors import ClawError
from claw.core.link import SendLater, SendRefused, SendTooLong

BAD_CREDENTIALS = frozenset({10003, 10005, 10014, 10015, 20002})
STALE_TOKEN = frozenset({99991661, 99991663, 99991664, 99991668})
THROTTLED = frozenset({99991400, 230020})
TOO_LONG = 230025
BAD_CONTENT = frozenset({230099, 230001, 11310})
TARGET_GONE = frozenset({230011, 230019, 230110})  # recalled, its topic deleted, or itself deleted
# Not in the chat, out of the app's reach, no permission, screened out, too old to update.
_FORBIDDEN = frozenset({230002, 230013, 230027, 99991672, 230022, 230028, 230031})
_BAD_FILE = frozenset({234001, 234006, 234010, 234011})
_FINAL = _FORBIDDEN | _BAD_FILE | BAD_CONTENT | TARGET_GONE
_STILL_SENDING = 230049  # an earlier try with this uuid

USUAL_WAIT = 1.0  # seconds, when a rate limit names none
MAX_WAIT = 3600.0


class ApiError(ClawError):
    """Its text is a clause that is safe to log: Feishu's own words may quote the request."""

    def __init__(self, status: int, code: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"Feishu answered with {f'code {code}' if code else f'status {status}'}")
        self.status = status
        self.code = code
        self.after = _wait(headers) if status == 429 or code in THROTTLED else None

    @property
    def may_pass(self) -> bool:
        """Whether there is reason to think that the same request will work later."""
        if self.code in _FINAL or self.code == TOO_LONG:
            return False
        hopeful = self.code in STALE_TOKEN or self.code in (0, _STILL_SENDING)
        return hopeful or self.after is not None or self.status >= 500

    def for_outbox(self) -> SendLater | SendRefused:
        if self.code == TOO_LONG:
            return SendTooLong(self.code)
        if self.code in _FINAL:
            return SendRefused(self.code)
        # The outbox gives an unknown code a number of tries, and an outage, which has none, any number.
        return SendLater(0 if self.status >= 500 else self.code or self.status, after=self.after)


class NoToken(ApiError):
    """The fault is not the request's, so whatever was to be sent is kept."""

    @property
    def may_pass(self) -> bool:
        return True

    def for_outbox(self) -> SendLater:
        return SendLater(after=self.after)


def _wait(headers: Mapping[str, str]) -> float:
    try:
        seconds = float(headers.get("x-ogw-ratelimit-reset", ""))
    except ValueError:
        return USUAL_WAIT
    return min(seconds, MAX_WAIT) if math.isfinite(seconds) and seconds > 0 else USUAL_WAIT
