import time

import pytest

from tests.chat.schedules.rig import FRIDAY_8_58


class Wall:
    """Stands in for `time.time`. It follows the mock clock, and goes on alone while the machine sleeps."""

    def __init__(self, clock):
        self._clock, self._offset = clock, FRIDAY_8_58

    def __call__(self):
        return self._offset + self._clock.current_time()

    def sleep_machine(self, seconds):
        self._offset += seconds


@pytest.fixture
def wall(monkeypatch, autojump_clock):
    monkeypatch.setattr(time, "time", wall := Wall(autojump_clock))
    return wall
