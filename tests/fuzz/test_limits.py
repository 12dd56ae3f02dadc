"""Runs the cases of limits.py."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.limits import CASES


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on a process's data")
def test_input_past_a_limit_is_refused_within_capped_memory_and_cpu_time():
    command = [sys.executable, "-m", "tests.fuzz.limits"]
    child = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (child.returncode, child.stderr) == (0, "")
    assert dict(map(str.split, child.stdout.splitlines())) == dict.fromkeys(CASES, "0")
