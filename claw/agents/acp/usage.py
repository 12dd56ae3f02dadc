"""What an ACP session has used. Agents report running totals, and claw wants each turn's share."""

from claw.agents.acp.wire import Update, Usage
from claw.core.usage import ContextUsage, Cost


class Meter:
    """One session's totals, as the agent last reported them."""

    def __init__(self) -> None:
        # None for a session that was reopened. Its first report is then the starting point.
        self.cost: float | None = 0.0
        self.tokens = Usage()
        self.has_counted_call = False  # in this turn; OpenCode counts no tokens for a call that broke off
        self._cost_before_turn = 0.0
        self._hides_context = False
        self._unreported: ContextUsage | None = None

    def begin_turn(self, *, hides_context: bool = False) -> None:
        self._cost_before_turn, self._hides_context = self.cost or 0.0, hides_context
        self.has_counted_call = False

    def take_unreported(self) -> ContextUsage | None:
        """What was said between turns, for the next to pass on. Kimi Code says it only just after a turn."""
        context, self._unreported = self._unreported, None
        return None if self._hides_context else context

    def take(self, update: Update, *, in_turn: bool) -> list[ContextUsage | Cost]:
        """The events of a `usage_update`."""
        events: list[ContextUsage | Cost] = []
        context = ContextUsage(update.used, max(update.size, 0)) if update.used > 0 else None
        self.has_counted_call = context is not None
        if not in_turn:
            self._unreported = context
        elif context and not self._hides_context:
            events.append(context)
        if (total := update.cost) is None:
            return events
        if self.cost is None:
            self._cost_before_turn = total.amount
        self.cost = total.amount
        if (share := round(total.amount - self._cost_before_turn, 10)) > 0:
            events.append(Cost(share, total.currency[:8]))
        return events
