import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz.excess import CASES


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on a process's data")
@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused_within_capped_memory_and_cpu_time(name):
    command = [sys.executable, "-m", "tests.fuzz.excess", name]
    child = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (child.returncode, child.stderr) == (0, "")
