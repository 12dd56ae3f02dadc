"""A turn leaves out its settings only when its thread certainly has them."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from claw.agents.codex.settings import SettingsCache, turn_settings
from claw.agents.rpc import Rpc
from claw.core.turns import TurnRequest, Workspace

REQUEST = TurnRequest("hi", Workspace(Path("/project")))
SETTINGS = turn_settings(REQUEST, "model")


def stated(cache, request=REQUEST, model="model"):
    params = cache.turn_params(request, "thread", model)
    return {name: params[name] for name in params.keys() - {"threadId", "input", "outputSchema"}}


@pytest.fixture
def cache():
    cache = SettingsCache()
    assert stated(cache) == SETTINGS
    cache.report({**SETTINGS, "effort": None})
    assert stated(cache) == {}
    return cache


@pytest.fixture
def restated(monkeypatch):
    """For each turn, whether it stated its settings."""
    turns, request = [], Rpc.request

    def record(rpc, method, params):
        if method == "turn/start":
            turns.append("sandboxPolicy" in params)
        return request(rpc, method, params)

    monkeypatch.setattr(Rpc, "request", record)
    return turns


@pytest.mark.parametrize(
    ("change", "model"),
    [
        ({}, "other"),
        ({"approve": print}, "model"),
        ({"workspace": Workspace(Path("/other"))}, "model"),
        ({"workspace": replace(REQUEST.workspace, network=True)}, "model"),
        ({"workspace": replace(REQUEST.workspace, sandbox="danger-full-access")}, "model"),
        ({"workspace": replace(REQUEST.workspace, extra_folders=(Path("/extra"),))}, "model"),
    ],
)
def test_a_change_states_everything_and_so_does_the_way_back_before_codex_reports(cache, change, model):
    changed = replace(REQUEST, **change)
    assert stated(cache, changed, model) == turn_settings(changed, model)
    assert stated(cache) == SETTINGS


@pytest.mark.parametrize(
    "report",
    [
        None,
        {},
        {**SETTINGS, "model": "other"},
        {**SETTINGS, "sandboxPolicy": {**SETTINGS["sandboxPolicy"], "writableRoots": ["/extra"]}},
    ],
)
def test_settings_are_stated_for_as_long_as_codex_reports_others(cache, report):
    cache.report(report)
    assert stated(cache) == stated(cache) == SETTINGS


def test_a_toolless_turn_always_states_that_it_has_no_environment(cache):
    toolless = replace(REQUEST, toolless=True)
    cache.report(stated(cache, toolless))
    assert stated(cache, toolless)["environments"] == []


async def test_questions_and_an_effort_are_not_stated_again_either(rig, restated):
    async with rig.serving() as agent:
        await rig.turn(agent, "one", ask=print, effort="high")
        for effort in ("high", None, None):
            await rig.turn(agent, "again", rig.thread, ask=print, effort=effort)
    assert restated == [True, False, True, False]


async def test_the_sandbox_holds_on_turns_that_leave_it_out(rig, restated):
    port = rig.model.url.rpartition(":")[2]
    call_out = f"[[shell:touch made .git/made; echo > /dev/tcp/127.0.0.1/{port} && echo $((6*7))up]]"
    async with rig.serving() as agent:
        await rig.ask(agent, "hi", network=True)
        assert "42up" in await rig.ask(agent, call_out, rig.thread, network=True)
        await rig.ask(agent, "hi", rig.thread)
        (rig.folder / "made").unlink()
        (rig.folder / ".git").mkdir()  # after the sandbox was last stated
        assert "42up" not in await rig.ask(agent, call_out, rig.thread)
    assert restated == [True, False, True, False]
    assert [path.relative_to(rig.folder) for path in rig.folder.rglob("made")] == [Path("made")]


async def test_settings_are_stated_again_after_a_failure_a_stop_and_a_reload(rig, restated):
    async with rig.serving() as agent:
        await rig.ask(agent, "hi")
        thread = rig.thread
        await rig.failure(agent, "[[http:400]]", thread)
        await rig.ask(agent, "after a failure", thread)
        await rig.stop_when(lambda: rig.model.requests[-1].prompt == "[[hang]]", agent, "[[hang]]", thread)
        await rig.ask(agent, "after a stop", thread)
        await agent.hand_off(thread, rig.folder)
        await rig.ask(agent, "after a reload", thread)
    assert restated == [True, False, True, False, True, True]
