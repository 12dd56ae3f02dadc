from pathlib import Path

import pytest

from tests.outside_tmp import folder_outside_tmp
from tests.system.sandbox.rig import Machine, web_server


@pytest.fixture
def machine():
    with folder_outside_tmp() as root:
        yield Machine(Path(root).resolve())


@pytest.fixture
def server():
    with web_server() as running:
        yield running
