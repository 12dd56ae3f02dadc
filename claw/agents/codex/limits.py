"""The rate limits of Codex's account: as it reports them, and when one that a turn has met is lifted."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Raw

from claw.agents.codex.failures import request_failure
from claw.agents.codex.wire import Wire
from claw.agents.decoding import decode
from claw.agents.jsonlines import UNREADABLE
from claw.agents.rpc import Rpc, RpcError
from claw.core.recent import Recent
from claw.core.usage import RateWindow

MAX_WINDOWS = 32  # an account has two, and two more for each model with a limit of its own

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_AGAIN_AT = re.compile(r"ry again at (?:(\w{3}) (\d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M")
_AGAIN_IN = re.compile(r"ry again in (\d{1,6}(?:\.\d+)?) ?(?:s|seconds?)\b")


class _Window(Wire, frozen=True):
    """One period of a limit."""

    used_percent: float | None = None
    window_duration_mins: int | None = None
    resets_at: float | None = None


class _Limit(Wire, frozen=True):
    """The account's main limit, whose id is "codex", or that of one model."""

    limit_id: str | None = None
    limit_name: str | None = None
    primary: _Window | None = None
    secondary: _Window | None = None

    @property
    def windows(self) -> list[RateWindow]:
        name = "" if self.limit_id in (None, "codex") else self.limit_name or self.limit_id or ""
        return [
            RateWindow(
                window.used_percent and min(max(window.used_percent, 0), 100),
                window.window_duration_mins or 0,
                window.resets_at,
                name,
            )
            for window in (self.primary, self.secondary)
            if window
        ]


class _Report(Wire, frozen=True):
    """The reply to `account/rateLimits/read`, and the parameters of `account/rateLimits/updated`."""

    rate_limits: _Limit
    rate_limits_by_limit_id: dict[str, _Limit] | None = None


class LimitNews:
    """What Codex reports of the limits while one turn runs. Its reports name no thread."""

    def __init__(self) -> None:
        self._windows = Recent[tuple[str, int], RateWindow](MAX_WINDOWS)
        self._latest: Sequence[RateWindow] = ()

    @property
    def windows(self) -> tuple[RateWindow, ...]:
        return tuple(self._windows.values())

    def add(self, windows: Sequence[RateWindow]) -> None:
        self._latest = windows or self._latest
        for window in windows:
            self._windows.update_in_place((window.name, window.minutes), window)

    def lifted_at(self, message: str, now: float) -> float | None:
        """When a turn that failed with this message can run again, if that is known.

        Codex reports the limit that was met just before the failure. Its message is less exact.
        """
        spent = [each.resets_at for each in self._latest if each.resets_at and each.used_percent == 100]
        return max(spent) if spent else _time_in(message, now)


def windows_in(update: Raw) -> list[RateWindow]:
    """Those of an `account/rateLimits/updated`."""
    try:
        return decode(update, _Report).rate_limits.windows
    except UNREADABLE:
        return []


async def read_rate_limits(rpc: Rpc) -> list[RateWindow]:
    """Empty without a ChatGPT account. Raises `AgentError`."""
    try:
        report = await rpc.call("account/rateLimits/read", {}, _Report)
    except RpcError as refusal:
        if "authentication required" in refusal.message:
            return []
        raise request_failure(refusal) from refusal
    news = LimitNews()
    for limit in (report.rate_limits, *(report.rate_limits_by_limit_id or {}).values()):
        news.add(limit.windows)
    return list(news.windows)


def _time_in(message: str, now: float) -> float | None:
    if wait := _AGAIN_IN.search(message):
        return now + float(wait[1])
    if found := _AGAIN_AT.search(message):  # in local time, with no date if it is today, and no seconds
        month, day, year, hour, minute, half = found.groups()
        with suppress(ValueError, OverflowError):
            date = (
                datetime(int(year), _MONTHS.index(month) + 1, int(day))
                if month
                else datetime.fromtimestamp(now)
            )
            hours = int(hour) % 12 + (12 if half == "P" else 0)
            return date.replace(hour=hours, minute=int(minute), second=0, microsecond=0).timestamp() + 60
    return None
