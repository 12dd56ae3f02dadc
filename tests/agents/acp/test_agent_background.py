"""The contract for background commands, in each kind of sandbox. A level's has its own process ids."""

import pytest

from claw.core.turns import Workspace
from tests.agents import test_contract_background as contract
from tests.agents.acp.binaries import OTHERS
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock
from tests.processes import kill, working_in

pytestmark = pytest.mark.timeout(600)

LIVE = [pytest.param("acp", marks=pytest.mark.agent_binary), *OTHERS]


@pytest.mark.parametrize("access", [None, "develop"], ids=["hiding", "develop"])
@pytest.mark.parametrize("kind", [*LIVE, "cli"])
async def test_a_sandboxed_agent_keeps_track_of_background_commands(tmp_path, monkeypatch, kind, access):
    class SandboxedChat(contract.Chat):
        def __init__(self, rig):
            super().__init__(rig, "workspace-write")
            self.workspace = Workspace(rig.folder).at(access) if access else self.workspace

    monkeypatch.setattr(contract, "Chat", SandboxedChat)
    shell = {"command": "/bin/sh", "args": (), "session_mode": "stateless", "sandbox": True}
    with ModelMock() as model:
        rig = Rig(kind, tmp_path, model, **shell if kind == "cli" else {"allow": ("edit", "shell")})
        (rig.folder / "server.sh").write_text("touch up-$1; sleep $1; true")
        try:
            await contract.test_an_agent_keeps_track_of_background_commands(rig, monkeypatch)
        finally:
            kill(working_in(rig.folder))
