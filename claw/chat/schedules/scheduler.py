"""The actor that owns the clock. It decides when to look at the schedules, and `runs` does the rest."""

import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

import trio

from claw.chat.services import Services
from claw.core.inbound import Message
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.store.schedules import Schedule

# Seconds between looks at the wall clock, at most. It can be set, and it goes on while the machine sleeps.
# Trio's clock does neither, so one long sleep until the next run would end at the wrong time.
LOOK_EVERY = 20.0
# Seconds that a late run waits. After a start or a sleep, the network and the links come back meanwhile,
# and bring any `/schedule pause` that was sent.
LATE_RUN_WAIT = 10.0


class Scheduler:
    """Routes each schedule's run when it is due. While no schedule is active, it never wakes."""

    def __init__(self, services: Services, route: Callable[[Message], Awaitable[None]]) -> None:
        self._services = services
        self._store = services.store
        self._route = route
        self._held_until: dict[str, float] = {}  # in Trio time, for each schedule that is overdue

    async def serve(self) -> NoReturn:
        while True:
            schedules = await self._store.retry(self._store.schedules.confirmed)
            busy = [each for each in schedules if each.state == "active" or each.run]
            await self._rest(await self._look(busy) if busy else float("inf"))

    async def _look(self, schedules: list[Schedule]) -> float:
        """Do what is due, and return the seconds until the next look. A change brings that at once."""
        from claw.chat.schedules.runs import attend_to  # a claw without schedules loads no cron library
        from claw.triggers.occurrences import is_overdue

        held_until, self._held_until = self._held_until, {}
        rest = LOOK_EVERY
        for schedule in schedules:
            if schedule.chat.account not in self._services.outboxes:
                continue  # it makes its late run when the account is back
            if is_overdue(schedule, time.time()):
                until = held_until.get(schedule.id, trio.current_time() + LATE_RUN_WAIT)
                if (wait := until - trio.current_time()) > 0:
                    self._held_until[schedule.id], rest = until, min(rest, wait)
                    continue
            try:
                await attend_to(self._services, schedule, self._route)
            except Exception:  # a bug, which must not silence the other schedules
                log.exception("a schedule failed", chat=schedule.chat.tag)
                continue
            if schedule.state == "active" and schedule.next_at:
                rest = min(rest, schedule.next_at - time.time())
        return max(rest, 0.01)  # the two clocks may disagree by less than a sleep can tell

    async def _rest(self, seconds: float) -> None:
        """Sleep, until a schedule changes or a run ends at the latest."""
        with trio.move_on_after(seconds):
            async with trio.open_nursery() as nursery:
                for news in (self._store.schedules.changed, self._store.triggered_runs.ended):
                    nursery.start_soon(_cancel_on, news, nursery.cancel_scope)


async def _cancel_on(news: Wakeup, scope: trio.CancelScope) -> None:
    await news.wait()
    scope.cancel()
