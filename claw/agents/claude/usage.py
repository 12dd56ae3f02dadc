"""What a Claude Code process says of its context, its cost and its account's limits. It does no I/O."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from claw.agents.claude.wire import Line, RateLimitInfo, Usage
from claw.core.turns import TurnEvent
from claw.core.usage import ContextUsage, Cost, RateLimits, RateWindow

_WEEK = 7 * 24 * 60
# The minutes and the name of each window. The service has more, which are no limit of a subscription.
_WINDOWS = {
    "five_hour": (5 * 60, ""),
    "seven_day": (_WEEK, ""),
    "seven_day_opus": (_WEEK, "Opus"),
    "seven_day_sonnet": (_WEEK, "Sonnet"),
}


class ContextReport(Struct, frozen=True, rename="camel"):
    """The reply to `get_context_usage`."""

    max_tokens: int = 0  # where Claude Code compacts, which can be far below the model's limit


class UsageReport(Struct, frozen=True):
    """The reply to `get_usage`."""

    rate_limits: dict[str, Any] | None = None

    @property
    def windows(self) -> list[RateWindow]:
        found = []
        for kind, (minutes, name) in _WINDOWS.items():
            match (self.rate_limits or {}).get(kind):
                case {"utilization": int(percent) | float(percent), **rest}:
                    found.append(RateWindow(percent, minutes, _unix_time(rest.get("resets_at")), name))
        return found


def _unix_time(text: object) -> float | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(text)).timestamp()
    return None


class Meter:
    """Reads all the lines of one process, and keeps the news for the running turn, or else for the next."""

    def __init__(self, *, is_resumed: bool = False) -> None:
        self.resets_at: float | None = None  # while a limit is reached; Claude Code says so only once
        self._model = ""
        self._used = self._size = self._model_limit = 0
        self._input = 0  # tokens of the message that is being written
        # Claude Code's total covers the whole thread. This is the part that earlier turns have reported.
        self._counted: float | None = None if is_resumed else 0.0
        self._total = 0.0
        self._windows: dict[str, RateWindow] = {}
        self._told: tuple[ContextUsage | None, Cost | None] = (None, None)

    def receive(self, message: Line) -> None:
        if message.parent_tool_use_id:  # a sub-agent has a context of its own
            return
        if message.rate_limit_info:
            self._take_limits(message.rate_limit_info)
        elif message.compact_metadata:
            self._used = message.compact_metadata.post_tokens or self._used
        elif message.type == "result":
            self._take_result(message)
        elif message.subtype == "init":
            self._model = message.model or ""
        elif usage := message.event.message.usage:
            self._input = usage.all_input
        elif usage := message.event.usage or message.message_usage:
            self._take_usage(usage)

    def take_size(self, report: ContextReport | None) -> None:
        self._size = report.max_tokens if report else 0

    def take_news(self) -> list[TurnEvent]:
        """What has changed since the last call in this turn."""
        context = ContextUsage(self._used, self._size or self._model_limit) if self._used > 0 else None
        spent = 0.0 if self._counted is None else round(self._total - self._counted, 9)
        before, self._told = self._told, (context, Cost(spent) if spent > 0 else None)
        news: list[TurnEvent] = [each for each in self._told if each and each not in before]
        if self._windows:
            news.append(RateLimits(tuple(self._windows.values())))
            self._windows.clear()
        return news

    def end_turn(self) -> None:
        """What is spent from now on, as after a background command, counts towards the next turn."""
        self._told = (None, None)
        if self._counted is not None:
            self._counted = self._total

    def _take_usage(self, usage: Usage) -> None:
        """Some providers count the input only at the end of a message, and others only at its start."""
        if tokens := usage.all_input or (self._input if usage.output_tokens else 0):
            self._used = tokens + (usage.output_tokens or 0)

    def _take_result(self, result: Line) -> None:
        if of_model := result.model_usage.get(self._model):
            self._model_limit = of_model.context_window
        if result.total_cost_usd is not None:
            self._total = result.total_cost_usd
            if self._counted is None:
                latest = result.model_usage_since_last_result.values()
                self._counted = self._total - sum(each.cost for each in latest)

    def _take_limits(self, info: RateLimitInfo) -> None:
        self.resets_at = info.resets_at if info.status == "rejected" else None
        for kind, window in ({info.rate_limit_type or "": info} | info.unified_windows).items():
            if kind in _WINDOWS:
                minutes, name = _WINDOWS[kind]
                is_reached = window is info and info.status == "rejected"
                share = 1.0 if is_reached else window.utilization
                percent = None if share is None else round(min(share, 1.0) * 100.0, 1)
                self._windows[kind] = RateWindow(percent, minutes, window.resets_at, name)
