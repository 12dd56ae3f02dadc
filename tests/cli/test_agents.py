"""`claw agents`, and what the other commands make of profiles."""

import json
import os
import sys
from pathlib import Path

import pytest

from claw.agents import check
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile, find_profile
from tests.agents.acp.binaries import OTHER_AGENTS, STAND_IN
from tests.cli.rig import claw, environment_file

ASSISTANT = {"baseUrl": "http://127.0.0.1:9/v1", "model": "m"}


@pytest.fixture
def install(systemd, monkeypatch):
    monkeypatch.delenv("CLAW_TOKEN")
    monkeypatch.setenv("CLAW_WEB_PORT", "0")
    monkeypatch.setenv("CLAW_CODEX_BIN", str(systemd.folder / "no-codex"))

    def write(name, body="echo tool 1.2", interpreter="/bin/sh"):
        path = Path(systemd.folder, name)
        path.write_text(f"#!{interpreter}\n{body}\n")
        path.chmod(0o755)
        return path

    return write


def file():
    return ProfileFile(Paths.beside().profiles)


def configure(**keys):
    file().create()
    Paths.beside().config.touch(0o600)
    Paths.beside().config.write_text(json.dumps(keys))


def test_add_offers_the_live_type_of_what_is_installed(install):
    assert "Found no claude or codex or opencode" in claw("agents", "add").stderr
    install("claude"), install("opencode")
    assert claw("agents", "add", "Open-Code", "--yes").exit_code == 0
    assert claw("agents", "add", "claude", "--type", "acp").exit_code == 2
    done = claw("agents", "add", typed="n\n")
    assert "(type claude)" in done.output and "has a profile already" in done.output
    assert {each.name: (each.type, each.args[0], each.enabled) for each in file().all()} == {
        "claude": ("cli", "-p", False),
        "codex": ("cli", "exec", False),
        "opencode": ("acp", "acp", False),
    }


def test_add_finds_the_other_acp_agents_and_check_starts_them(install, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GEMINI_", "GOOGLE_", "OPENAI_", "DASHSCOPE_", "QWEN_", "KIMI_", "COPILOT_")):
            monkeypatch.delenv(name)
    assert "NAME --type acp -- COMMAND" in claw("agents", "add", "kimi-code").stderr
    for name in OTHER_AGENTS:
        install(name, STAND_IN.read_text(), sys.executable)
    assert claw("agents", "add", "gemini", "--type", "cli").exit_code == 2
    done = claw("agents", "add", GEMINI_API_KEY="hush", COPILOT_PROVIDER_TYPE="x", COPILOT_ALLOW_ALL="1")
    assert done.exit_code == 0 and "GEMINI_API_KEY" in done.output and "hush" not in done.output
    added = [each for each in file().all() if each.type == "acp"]
    assert {each.name: each.args for each in added} == {
        name: args for name, (args, _) in OTHER_AGENTS.items()
    }
    assert [each.inherit_env for each in added] == [("GEMINI_API_KEY",), (), (), ("COPILOT_PROVIDER_TYPE",)]
    assert {(each.enabled, each.allow) for each in added} == {(False, ("edit",))}
    assert claw("agents", "add").output.count("has a profile already") == len(added)
    for name in OTHER_AGENTS:
        assert claw("agents", "enable", name).exit_code == 0
    checked = claw("agents", "check")
    assert checked.exit_code == 0 and checked.output.count("can refuse only what it asks") == len(added)


@pytest.mark.parametrize("words", ["--type acp -- {}", "-- {} --acp"])
def test_a_known_acp_agent_can_be_added_by_its_path(install, words):
    program = str(install("qwen"))
    assert claw("agents", "add", "mine", *(word.format(program) for word in words.split())).exit_code == 0
    added = find_profile(file().all(), "mine", disabled_too=True)
    assert (added.type, added.command, added.args) == ("acp", program, ("--acp",))


def test_a_command_is_added_checked_enabled_and_disabled(install):
    tool = install("tool", 'echo "tool 1.2$OTHER"')
    assert claw("agents", "add", "我的", "--", os.path.relpath(tool), "--quiet").exit_code == 0
    assert claw("agents", "add", "我的", "--", "other").exit_code == 2
    assert "Version: tool 1.2." in claw("agents", "check", "我的", OTHER="secret").stdout
    assert "outside the sandbox" in claw("agents", "enable", " 我的").stdout
    added = find_profile(file().all(), "我的")
    assert (Path(added.command).is_absolute(), added.stdin_template) == (True, "{prompt}")
    configure(routingMode="direct", externalCodingProfile="我的")
    assert "Account clawmessenger: direct, profile 我的" in claw("agents", "list").stdout
    assert "depends on" in claw("agents", "disable", "我的").stderr and file().enabled()
    configure(projects={"shop": {"folder": str(tool.parent), "profile": "我的"}})
    assert 'project "shop" depends on' in claw("agents", "disable", "我的").stderr and file().enabled()
    tool.unlink()
    assert claw("agents", "check").exit_code == 1
    configure()
    assert claw("agents", "disable", "我的").exit_code == 0 and not file().enabled()


@pytest.mark.parametrize("args", ["agents list", "agents enable a", "agents add b -- b", "run", "doctor"])
def test_a_broken_file_is_reported_and_never_overwritten(install, args):
    configure(routingMode="direct", externalCodingProfile="a")
    file().path.write_text(broken := '{"profiles": [{"name": "a", "timeout": "9"}]}')
    done = claw(*args.split())
    assert done.exit_code == 2 and 'Profile "a": timeout' in done.output
    assert file().path.read_text() == broken


@pytest.mark.parametrize("command", ["run", "start", "service install", "doctor"])
@pytest.mark.parametrize(("name", "said"), [("", "Name a"), ("x", "no profile"), ("claude", "is disabled")])
def test_direct_routing_needs_an_enabled_profile(install, command, name, said):
    configure(channels={"web": {"routingMode": "direct", "externalCodingProfile": name}})
    done = claw(*command.split())
    assert done.exit_code == 2 and 'Account "web"' in done.output and said in done.output


def test_doctor_needs_no_codex_beside_an_assistant_and_spots_what_has_no_effect(install):
    configure(assistant=ASSISTANT, models=["good", "org/model"])
    Path("external_coding_tools.json").write_text("{}")
    done = claw("doctor")
    assert done.exit_code == 0, done.output
    assert "Codex is not needed" in done.output and f"Move it to {file().path}" in done.output
    assert "cannot publish 'org/model'." in done.output


def test_the_service_gets_the_variables_that_agents_need(install):
    configure(assistant=ASSISTANT | {"apiKeyEnv": "MAIN"})
    on = Profile(name="on", enabled=True, inherit_env=("ON", "UNSET"))
    file().save([on, Profile(name="off", inherit_env=("OFF",))])
    assert claw("service", "install", MAIN="1", ON="2", OFF="3").exit_code == 0
    text = environment_file().read_text()
    assert 'MAIN="1"' in text and 'ON="2"' in text and "OFF=" not in text


async def test_only_a_saved_profile_is_started(install, tmp_path):
    tool = install("tool", f": > {tmp_path}/ran")
    fields = {"session_mode": "native", "inherit_env": ("KEY",), "args": ("{promt}",)}
    profile = Profile(name="a", command="tool", **fields)
    result = await check.check_profile(profile, os.environ, saved=False)
    assert (result.success, result.resolved_command, result.missing_env) == (True, str(tool), ("KEY",))
    assert "falls back to history" in result.message and "{promt}" in result.message
    assert not (tmp_path / "ran").exists()
    await check.check_profile(profile, os.environ, saved=True)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("body", "interpreter", "success", "said"),
    [
        ("echo what >&2; exit 2", "/bin/sh", True, "status 2: what"),
        ("while :; do echo more; done", "/bin/sh", True, "did not answer"),
        ("", "/absent/sh", False, "cannot be started"),
        ("", "/usr/bin/env absent", False, "cannot run"),
    ],
)
async def test_a_version_that_goes_wrong_is_explained(install, monkeypatch, body, interpreter, success, said):
    if "while" in body:
        monkeypatch.setattr(check, "VERSION_DEADLINE", 0.1)
    install("tool", body, interpreter)
    result = await check.check_profile(Profile(name="a", command="tool"), os.environ, saved=True)
    assert result.success == success and said in result.message


def test_a_check_says_that_the_assistants_key_is_withheld(install, monkeypatch):
    monkeypatch.setenv("MAIN", "hush")
    configure(assistant=ASSISTANT | {"apiKeyEnv": "MAIN"})
    tool = install("tool", 'echo "tool $MAIN"')
    file().save([Profile(name="tool", command=str(tool), inherit_env=("MAIN",))])
    said = claw("agents", "check", "tool").output
    assert "MAIN is the assistant's key" in said and "hush" not in said
