import sys
from pathlib import Path

import pytest

from claw.system.sandbox.bubblewrap import find_bubblewrap
from tests.agents.codex.confined import ConfinedRig
from tests.agents.codex.rig import CODEX, Rig
from tests.fakes import mcp_server
from tests.fakes.model import ModelMock
from tests.outside_tmp import folder_outside_tmp


@pytest.fixture
def rig(tmp_path, agent_binary):
    with ModelMock() as model:
        yield Rig(tmp_path, model)
        assert not model.errors


@pytest.fixture
def box(agent_binary):
    with folder_outside_tmp() as scratch, ModelMock() as model:
        yield ConfinedRig(Path(scratch).resolve(), model)
        assert not model.errors


@pytest.fixture
def calls(box):
    """The file in which the user's MCP server notes each call."""
    path = box.outside / "calls"
    server = f'command = "{sys.executable}"\nargs = ["{mcp_server.__file__}", "{path}"]\nrequired = true'
    box.configure(f"[mcp_servers.my-notes]\n{server}")
    return path


@pytest.fixture
def without_namespaces(box):
    """A Codex that runs where no user namespace can be made, as on a system that forbids them."""
    if not (bubblewrap := find_bubblewrap()):
        pytest.skip("bubblewrap is not installed")
    options = "--unshare-user --disable-userns --cap-drop ALL --dev-bind / /"
    program = box.plant(box.scratch / "codex", f'#!/bin/sh\nexec {bubblewrap} {options} -- {CODEX} "$@"\n')
    program.chmod(0o700)
    return program
