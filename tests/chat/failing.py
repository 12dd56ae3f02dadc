"""What the tests of retries share: an agent that fails on demand, and a wall clock that can be moved."""

import time

import trio

from claw.core.turns import AgentError, Failure
from tests.fakes.world import FakeAgent

HOUR = 3600


class Failing(FakeAgent):
    """Raises `errors` in its coming turns, one each. Signed out, it fails before the turn starts."""

    def __init__(self, *errors):
        super().__init__()
        self.errors = list(errors)

    async def run_turn(self, request, emit):
        if self.errors and self.errors[0].failure is Failure.SIGNED_OUT:
            raise self.errors.pop(0)
        return await super().run_turn(request, emit)

    async def _act(self, prompt, emit):
        if self.errors:
            raise self.errors.pop(0)
        return await super()._act(prompt, emit)


def limited(seconds=HOUR):
    return AgentError(Failure.RATE_LIMITED, resets_at=time.time() + seconds)


class WallClock:
    """Stands in for `time.time`. It follows Trio's clock, and goes on alone while the machine sleeps."""

    def __init__(self):
        self._offset = time.time() - trio.current_time()
        self._clock = trio.lowlevel.current_clock()

    def __call__(self):
        return self._offset + self._clock.current_time()

    def sleep_machine(self, seconds):
        self._offset += seconds
