"""An agent that cannot start says why, in the chat and in `claw agents check`."""

import os
import sys
from functools import partial

import pytest

from claw.agents.check import check_profile
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import Project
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


@pytest.mark.parametrize(
    ("fields", "verdict", "said"),
    [
        ({"args": ("agent.py", "{task}")}, "good", "Version"),
        ({"args": ("-c", "print('~/a.py')", "{task}")}, "good", "Version"),
        ({"args": ("agent.py", "--out", "new.py", "{task}")}, "good", "Version"),
        ({"args": ("~/agent.py", "{task}")}, "bad", "~/agent.py"),
        ({"args": ("-u", "$HOME/agent.py", "{task}")}, "bad", "$HOME/agent.py"),
        ({"command": "cat", "args": ("~/agent", "{task}")}, "bad", "~/agent"),
        ({"args": ("agnet.py", "{task}")}, "bad", "agnet.py"),
        ({"args": ("agent.py", "{task}"), "working_dir": "empty"}, "bad", "empty/agent.py"),
        ({"working_dir": "gone"}, "bad", "gone"),
        ({"working_dir": ".."}, "bad", ".."),
        ({"type": "http"}, "bad", "http"),
        ({"args": ("agent.py", "--config=~/x", "{task}")}, "doubtful", "--config=~/x"),
        ({"args": ("agent.py", "--model big", "{task}")}, "doubtful", "--model big"),
        ({"args": ("agent.py",)}, "doubtful", "{prompt}"),
    ],
)
async def test_a_check_is_good_only_if_a_task_could_start(tmp_path, fields, verdict, said):
    (tmp_path / "agent.py").touch()
    (tmp_path / "empty").mkdir()
    profile = Profile(**{"name": "mine", "command": sys.executable, **fields})
    run = partial(check_profile, profile, {"PATH": os.defpath}, workspace=Workspace(tmp_path))
    english, chinese = await run(saved=True), await run(saved=False, language="zh")
    for result in english, chinese:
        assert verdict == ("bad" if not result.success else "doubtful" if result.has_warnings else "good")
    assert said in english.message and chinese.message.endswith("。")


async def test_a_folder_is_looked_for_in_every_project_and_needed_in_the_profiles_own(tmp_path):
    (tmp_path / "shop/api").mkdir(parents=True)
    profile = Profile(name="mine", command="echo", args=("{task}",), working_dir="api")
    run = partial(check_profile, profile, {"PATH": os.defpath}, saved=True, workspace=Workspace(tmp_path))
    shop = Project("shop", Workspace(tmp_path / "shop"))
    partly = await run(projects=[shop])
    assert partly.success and "cannot start in these projects: default" in partly.message
    assert not (await run(projects=[shop, Project("blog", Workspace(tmp_path), profile="mine")])).success


def test_a_plain_command_that_its_sandbox_hides_does_not_pass(tmp_path):
    program = tmp_path / ".ssh/agent"
    for folder in program.parent, tmp_path / "work":
        folder.mkdir()
    program.write_text("#!/bin/sh\necho 1.0")
    program.chmod(0o755)
    (launcher := tmp_path / "work/launch").write_text(f"#!/bin/sh\n{program}")
    launcher.chmod(0o755)
    environ = {"HOME": str(tmp_path), "CLAW_CODEX_DIR": str(tmp_path / "work")}
    run = partial(claw, "--config", tmp_path / "claw.json", "agents", "check", "mine", **environ)
    for sandbox in False, True:
        profile = Profile(name="mine", command=str(launcher), args=("{task}",), sandbox=sandbox)
        ProfileFile(tmp_path / "external_coding_tools.json").save([profile])
        assert (done := run()).exit_code == sandbox and ("ran in the sandbox" in done.stdout) == sandbox
