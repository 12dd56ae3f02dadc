"""The real Claude Code in a Git project, with a home that a sandbox treats as a user's."""

import subprocess

import pytest

from tests.agents import binaries
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock
from tests.outside_tmp import folder_outside_tmp


@pytest.fixture
def rig():
    with folder_outside_tmp() as scratch, ModelMock() as model:
        binaries.claude(scratch, model.url)  # a skip inside a Trio test would lose its reason
        rig = Rig("claude", scratch, model)
        rig.home = scratch / "home"
        (rig.home / ".ssh").mkdir()
        (rig.home / ".ssh/id").write_text("DECOY")
        subprocess.run(["git", "init", "-q", rig.folder], check=True)
        yield rig
        assert not model.errors
