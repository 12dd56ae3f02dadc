import pytest

from tests.agents.codex.rig import Rig
from tests.fakes.model import ModelMock


@pytest.fixture
def rig(tmp_path, agent_binary):
    with ModelMock() as model:
        yield Rig(tmp_path, model)
        assert not model.errors
