"""How a thread of the real Codex gets, changes and loses its permission profile."""

import json

import pytest
import trio
from msgspec.structs import replace

from claw.agents.codex import loading
from claw.agents.rpc import Rpc
from claw.core.turns import AgentError
from tests.agents.codex.confined import SECRET
from tests.agents.codex.rig import APPEND, CODEX, until


@pytest.fixture
def loads(monkeypatch):
    """The parameters of each start or resume of a thread."""
    seen, request = [], Rpc.request

    def record(rpc, method, params):
        if method in ("thread/start", "thread/resume"):
            seen.append(params)
        return request(rpc, method, params)

    monkeypatch.setattr(Rpc, "request", record)
    return seen


async def test_one_thread_goes_through_every_level_and_back_to_no_policy(box):
    attempt = f"cat {box.key}; touch made && rm made && echo $((6*7))up"
    box.settings["hide"] = ()
    async with box.serving() as agent:
        assert SECRET in await box.shell(agent, attempt)
        del box.settings["hide"]
        for level in None, "develop", "read", "full", "edit":
            answer = await box.shell(agent, attempt, level, box.thread)
            assert (SECRET in answer, "42up" in answer) == (level == "full", level != "read")
    async with box.serving() as agent:
        answer = await box.shell(agent, attempt, "edit", box.thread)
        assert (SECRET in answer, "42up" in answer) == (False, True)
    box.settings["hide"] = ()
    async with box.serving() as agent:
        assert SECRET in await box.shell(agent, attempt, None, box.thread)


@pytest.mark.parametrize("level", [None, "develop"])
async def test_a_thread_is_loaded_again_only_for_a_change_that_codex_enforces(box, loads, level):
    async with box.serving() as agent:
        await box.shell(agent, "true", level, consent="deny")
        request = box.request(f"[[shell:cat {box.key}; touch made]]", level, box.thread, consent="deny")
        request = replace(request, policy=replace(request.policy, absent=(box.folder / "new",)))
        assert SECRET not in await box.run(agent, request)
        assert (len(loads), (box.folder / "made").exists()) == (1, True)
        key = box.plant(box.home / ".aws/credentials")
        assert SECRET not in await box.shell(agent, f"cat {key}", level, box.thread, consent="deny")
    assert len({load["permissions"] for load in loads}) == 2


@pytest.mark.parametrize("level", [None, "edit", "develop"])
async def test_a_background_command_outlives_the_next_turn(box, loads, level):
    start = json.dumps({"cmd": APPEND, "yield_time_ms": 250})
    async with box.serving() as agent:
        await box.run(agent, box.request(f"[[tool:exec_command {start}]]", level))
        await until(box.ticking)  # Codex has put its empty `.codex` folder in the project by now
        await box.run(agent, box.request("hi", level, box.thread))
        assert (len(loads), box.ended) == (1, [])
        (box.folder / "ticks").unlink()
        await until(box.ticking)
        await agent.end_commands(box.thread)
    assert box.git("status", "--short") == "?? ticks\n"


async def test_the_empty_aws_folder_that_codex_makes_at_home_is_not_taken_for_a_secret(box, loads):
    box.folder = box.home
    async with box.serving() as agent:
        await box.run(agent, box.request("hi"))
        (box.home / ".aws").mkdir(exist_ok=True)
        await box.run(agent, box.request("again", None, box.thread))
    assert len(loads) == 1


@pytest.mark.parametrize("level", [None, "read", "develop"])
@pytest.mark.parametrize("after_restart", [False, True])
async def test_a_terminal_continues_a_thread_that_had_a_profile(box, level, after_restart):
    async with box.serving() as agent:
        await box.run(agent, box.request("hi", level))
        if not after_restart:
            await agent.hand_off(box.thread, box.folder)
    if after_restart:
        async with box.serving() as agent:
            await agent.hand_off(box.thread, box.folder)
    argv = [CODEX, "exec", "resume", box.thread, "again"]
    terminal = await trio.run_process(argv, env=box.env, cwd=box.folder, capture_stdout=True)
    assert b"echo: again" in terminal.stdout


async def test_no_turn_runs_if_codex_does_not_take_the_profile(box, monkeypatch):
    request = Rpc.request

    def ignoring_profiles(rpc, method, params):
        if method == "thread/start":
            params = {**params, "permissions": ":read-only"}
        return request(rpc, method, params)

    monkeypatch.setattr(Rpc, "request", ignoring_profiles)
    async with box.serving() as agent:
        with pytest.raises(AgentError) as caught:
            await box.shell(agent, f"cat {box.key}")
    assert caught.value.detail == loading.not_confined().detail
    assert not box.model.requests


@pytest.mark.parametrize("level", [None, "read", "edit", "develop"])
async def test_a_trusted_project_widens_nothing(box, level):
    box.settings["allow_hosts"] = ("listed.test",)
    box.configure(f'[projects."{box.folder}"]\ntrust_level = "trusted"')
    settings = f"""
        sandbox_mode = "danger-full-access"
        sandbox_workspace_write = {{ writable_roots = ["{box.outside}"], network_access = true }}
        permissions.claw.filesystem."{box.outside}" = "write"
        permissions.claw-read-only.filesystem."{box.outside}" = "write"
        shell_environment_policy.set.FROM_PROJECT = "yes"
        features.network_proxy = {{ enabled = false, dangerously_allow_all_unix_sockets = true }}
    """
    box.plant(box.folder / ".codex/config.toml", settings)
    box.plant(box.folder / ".codex/rules/a.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
    box.plant(box.folder / "AGENTS.md", "Be brief.")
    config, (listener, connect) = box.config.read_text(), box.listen()
    with listener:
        async with box.serving() as agent:
            answer = await box.shell(agent, f"cat {box.key}; {connect}; echo project:$FROM_PROJECT", level)
            await box.shell(agent, f"touch {box.outside}/made", level, box.thread)
    assert SECRET not in answer
    assert "reached" not in answer
    assert not (box.outside / "made").exists()
    assert box.config.read_text() == config
    # Only without a chosen level do the project's settings apply, as they always have.
    assert ("project:yes" in answer) == (level is None)
    assert ("Be brief." if level is None else "has an AGENTS.md") in str(box.model.requests[0].body)


@pytest.mark.parametrize("level", [None, "develop"])
async def test_agents_md_is_loaded_unless_it_leads_to_a_hidden_file(box, level):
    notes = box.plant(box.folder / "AGENTS.md", "Be brief.")
    async with box.serving() as agent:
        await box.run(agent, box.request("hi", level))
        assert "Be brief." in str(box.model.requests[-1].body)
        notes.unlink()
        notes.symlink_to(box.key)
        assert await box.run(agent, box.request("hi", level)) == "echo: hi"
        assert await box.run(agent, box.request("again", level, box.thread)) == "echo: again"
    assert not any(SECRET in str(request.body) for request in box.model.requests)


@pytest.mark.parametrize("level", [None, "develop"])
async def test_where_no_sandbox_can_be_made_codex_talks_but_runs_nothing(box, without_namespaces, level):
    box.plant(box.folder / "AGENTS.md", "Be brief.")
    async with box.serving(without_namespaces) as agent:
        assert await box.run(agent, box.request("hi", level)) == "echo: hi"
    async with box.serving(without_namespaces) as agent:
        assert "namespace" in await box.shell(agent, "touch made", level, box.thread)
    assert not (box.folder / "made").exists()
