"""The measures under load, in miniature. Their own checks judge the work, and nothing here judges a time."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
from functools import partial
from trio.testing import MockClock
from bench import in_process, load

load.QUEUED, load.STOPS, load.TURNS, load.FEW, load.MANY = 10, 15, 100, 100, 120
load.RETIRE_SKIPS = 10
for scenario in partial(load.stopping, 1), partial(load.routing, 1), load.growing:
    print(len(in_process.run_scenario(scenario, MockClock(rate=1)).series[0].values))
"""


def test_each_scenario_does_its_work_and_gives_its_samples():
    """In a process of its own, since a scenario takes over the log."""
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], text=True, cwd=Path(__file__).parents[1]
    )
    assert printed.split() == ["15", "1", "3"]
