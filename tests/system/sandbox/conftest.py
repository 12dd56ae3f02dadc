import tempfile
from pathlib import Path

import pytest

from tests.system.sandbox.rig import Machine, web_server


@pytest.fixture
def machine():
    with tempfile.TemporaryDirectory(prefix="claw-test-", dir="/var/tmp") as root:
        yield Machine(Path(root).resolve())


@pytest.fixture
def server():
    with web_server() as running:
        yield running
