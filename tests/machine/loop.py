"""A Trio run that plain code turns by hand, and in which nothing depends on anything but a seed."""

import random
from collections import deque
from contextlib import ExitStack
from unittest.mock import patch

import trio
from trio.testing import MockClock

from tests.fakes.world import EPOCH
from tests.interruptions import CLOCK, exact_clock


async def _in_place(function, *args, **_):
    await trio.lowlevel.checkpoint()
    return function(*args)


class Loop:
    """Trio's guest mode, so that hypothesis can choose each step after seeing the last."""

    def __init__(self, seed):
        clock, rng = MockClock(autojump_threshold=0), random.Random(seed)
        self.now = clock.current_time
        self._ticks = deque()
        self._outcome = None
        self._patches = ExitStack()
        for name, stand_in in {
            # Trio has no public switch: these are the two that its own hypothesis plugin sets.
            "trio._core._run._ALLOW_DETERMINISTIC_SCHEDULING": True,
            "trio._core._run._r": random.Random(seed),
            "trio.to_thread.run_sync": _in_place,
            "claw.core.supervision.random": rng,
            "secrets.token_hex": lambda size: rng.randbytes(size).hex(),
            CLOCK: exact_clock,
            "time.time": lambda: EPOCH + self.now(),
        }.items():
            self._patches.enter_context(patch(name, stand_in))
        self.nursery = None
        trio.lowlevel.start_guest_run(
            self._main,
            run_sync_soon_threadsafe=self._ticks.append,
            done_callback=self._done,
            host_uses_signal_set_wakeup_fd=True,
            clock=clock,
        )
        self._turn_until(lambda: self.nursery)

    def run(self, function, *args):
        done = []

        async def job():
            await function(*args)
            done.append(True)

        self.nursery.start_soon(job)
        self._turn_until(lambda: done)

    def close(self):
        with self._patches:
            if self._outcome is None:
                self.nursery.cancel_scope.cancel()
                self._turn_until(lambda: False)

    async def _main(self):
        async with trio.open_nursery() as self.nursery:
            while True:  # noqa: ASYNC110 - with no deadline at all, Trio would wait in a thread
                await trio.sleep(86400)

    def _done(self, outcome):
        self._outcome = outcome

    def _turn_until(self, reached):
        while not reached():
            self._ticks.popleft()()
            if self._outcome:
                return self._outcome.unwrap()
        return None
