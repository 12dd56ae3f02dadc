"""Rate limits that a service announces in `X-RateLimit-*` headers.

Routes that the service puts in one bucket share a budget, which it keeps apart for each resource, such as a
channel. A route's bucket is known only once it has been called.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import trio

from claw.core.recent import Recent
from claw.delivery.pacing import AccountPacer

MAX_WAIT = 3600.0  # seconds; if the service asks for more, it is asked again after so long
UNNAMED_WAIT = 60  # seconds, if it does not say


class Route(NamedTuple):
    """A kind of request, and the resource that it is about."""

    name: str
    resource: str


class _Budget(NamedTuple):
    """How many requests are left until a time."""

    left: int = 0
    until: float = -math.inf


class RateLimits:
    """What one account may still ask of its service, on each route and on all together."""

    def __init__(self, per_second: int) -> None:
        self._pacer = AccountPacer(per_second)
        self._buckets = Recent[str, str]()  # by the route's name
        self._budgets = Recent[Route, _Budget]()
        self._all_wait_until = -math.inf

    async def take(self, route: Route, deadline: float) -> float:
        """Wait for the right to ask, and return 0. If that comes after the deadline, return the seconds."""
        while True:
            now, key = trio.current_time(), self._key(route)
            left, until = self._budgets.get(key, _Budget())
            if (free_at := max(self._all_wait_until, now if left else until)) <= now:
                break
            if free_at > deadline:
                return free_at - now
            await trio.sleep_until(free_at)
        if left:
            self._budgets[key] = _Budget(left - 1, until)
        await self._pacer.take()
        return 0

    def learn(self, route: Route, headers: Mapping[str, str]) -> None:
        """Take in a response's headers, whose names are in lower case."""
        if bucket := headers.get("x-ratelimit-bucket"):
            self._buckets[route.name] = bucket
        with suppress(KeyError, ValueError):
            left, seconds = int(headers["x-ratelimit-remaining"]), float(headers["x-ratelimit-reset-after"])
            self._budgets[self._key(route)] = _Budget(max(left, 0), _after(seconds))

    def hold(self, route: Route | None, seconds: float | None) -> None:
        """A request was refused. Let none go on this route, or with None on any, for as long as it says."""
        if seconds is None:
            seconds = UNNAMED_WAIT
        until = _after(max(seconds, 0.1))  # a wait of nothing would make a busy loop
        if route:
            self._budgets[self._key(route)] = _Budget(0, until)
        else:
            self._all_wait_until = max(self._all_wait_until, until)

    def _key(self, route: Route) -> Route:
        return route._replace(name=self._buckets.get(route.name, route.name))


def _after(seconds: float) -> float:
    return trio.current_time() + min(MAX_WAIT, seconds)
