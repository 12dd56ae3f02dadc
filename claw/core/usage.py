"""What an agent reports of its context, its cost and its account's limits. Each is a `TurnEvent`."""

from msgspec import Struct


class ContextUsage(Struct, frozen=True):
    """How full the thread's context is now, in tokens. The latest wins."""

    used: int
    size: int = 0  # 0 if the agent does not know the model's limit


class Cost(Struct, frozen=True):
    """What this turn has cost so far, by the agent's own estimate. The latest wins."""

    amount: float
    currency: str = "USD"


class RateWindow(Struct, frozen=True):
    """One of the limits of a subscription, such as the five-hour one."""

    used_percent: float | None  # from 0 to 100; None if the agent gives only the time
    minutes: int = 0  # its length; 0 if that is not known
    resets_at: float | None = None  # Unix time
    name: str = ""  # tells two of one length apart, such as a model that has a limit of its own


class RateLimits(Struct, frozen=True):
    """News of these windows. One that is left out, by its length and name, stays as it was."""

    windows: tuple[RateWindow, ...]
