"""An agent that cannot start says why, in the chat and in `claw agents check`."""

import sys
from functools import partial

import pytest

from claw.agents.check import check_profile
from claw.core.turns import Failure, Workspace
from tests.agents.rig import Rig
from tests.cli.rig import claw
from tests.fakes.model import ModelMock

# Prints more than a pipe holds, and then what matters.
COMPLAINER = r"""
import sys
if "--version" in sys.argv:
    sys.exit(print("1.0"))
print("noise\n" * 50_000, file=sys.stderr)
sys.exit("\x1b[31mno such file: mcp.json\x1b[0m, with key=hush\n    at main (cli.js:1:2)")
"""


@pytest.fixture
def model():
    with ModelMock() as mock:
        yield mock


async def check(rig):
    return await check_profile(rig.profile, rig.environ, saved=True, workspace=Workspace(rig.folder))


@pytest.mark.parametrize("kind", ["codex", "claude", "acp"])
async def test_a_failed_start_shows_the_end_of_stderr_without_secrets(kind, tmp_path, model, monkeypatch):
    program = tmp_path / "agent"
    program.write_text(f"#!{sys.executable}\n{COMPLAINER}")
    program.chmod(0o755)
    monkeypatch.setattr(Rig, "_program", lambda _: {"command": str(program)})
    rig = Rig(kind, tmp_path, model)
    async with rig.serving():
        error = await rig.failure("hi")
    result = await check(rig)
    assert (error.failure, result.success) == (Failure.CANNOT_START, False)
    for said in (error.detail, result.message):
        assert said.endswith("\nno such file: mcp.json, with …") and len(said) < 500


@pytest.mark.agent_binary
async def test_claude_code_names_a_missing_mcp_config_until_it_is_there(tmp_path, model):
    rig = Rig("claude", tmp_path, model, args=("--mcp-config", "servers.json"))
    async with rig.serving():
        assert "servers.json" in (await rig.failure("hi")).detail
    result = await check(rig)
    assert not result.success and "servers.json" in result.message
    (rig.folder / "servers.json").write_text('{"mcpServers": {}}')
    assert (await check(rig)).success


@pytest.mark.agent_binary
@pytest.mark.parametrize("kind", ["codex", "acp"])
async def test_a_sound_agent_passes_without_a_model_call_and_is_closed(kind, tmp_path, model):
    rig = Rig(kind, tmp_path, model)
    assert (await check(rig)).success
    assert not model.requests and not rig.processes()


@pytest.mark.parametrize("kind", ["claude", "acp"])
def test_the_check_starts_an_agent_in_its_sandbox(kind, tmp_path):
    program, key = tmp_path / "agent", tmp_path / ".ssh/key"
    program.write_text(f'#!/bin/sh\n[ "$1" = --version ] || {{ echo "read: $(cat {key})." >&2; exit 1; }}')
    program.chmod(0o755)
    key.parent.mkdir()
    key.write_text("decoy")
    (tmp_path / "work").mkdir()
    config = tmp_path / "claw.json"
    run = partial(
        claw, "--config", config, "agents", HOME=str(tmp_path), CLAW_CODEX_DIR=str(tmp_path / "work")
    )
    assert run("add", "--type", kind, "mine", "--", program).exit_code == 0
    assert "read: ." in (said := run("check", "mine").stdout) and "It ran in the sandbox" in said
    config.write_text('{"hide": []}')
    assert "read: decoy." in run("check", "mine").stdout
