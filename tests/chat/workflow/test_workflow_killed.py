import subprocess
import sys

import pytest

from tests.chat.workflow.killed import OPERATIONS


@pytest.mark.skipif(sys.platform != "linux", reason="it adopts the killed claw's orphans")
@pytest.mark.timeout(600)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_kill_at_any_step_leaves_the_repository_intact_and_the_command_can_be_repeated(shop, operation):
    run = subprocess.run(
        [sys.executable, "-m", "tests.chat.workflow.killed", operation], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) > 0  # kills
