"""What the registry says of each agent, and profiles that change while the real Codex runs."""

import sys
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest
import trio
from msgspec.structs import replace
from trio.testing import wait_all_tasks_blocked

from claw.agents.registry import Registry
from claw.config.paths import Paths
from claw.config.profiles import TYPES, Profile, ProfileFile
from claw.config.settings import AssistantSettings, Settings
from claw.core.capabilities import EndsCommands, HandsOff, ListsThreads, end_commands
from claw.core.turns import ASSISTANT, BUILTIN, AgentError, Failure, TurnRequest, Workspace
from tests.agents.codex.rig import CODEX, Rig, until
from tests.fakes.model import ModelMock


@pytest.fixture
def rig(tmp_path, agent_binary):
    with ModelMock() as model:
        rig = Rig(tmp_path, model)
        rig.profile = Profile(name="work", type="codex", enabled=True, command=str(CODEX), env=rig.env)
        rig.profiles = ProfileFile(tmp_path / "profiles.json")
        rig.profiles.save([rig.profile])
        yield rig


@asynccontextmanager
async def serving(rig):
    paths, absent = Paths(rig.scratch / "claw.json"), rig.scratch / "no-codex"
    settings = Settings(paths=paths, workspace=Workspace(rig.folder), codex_bin=absent)
    registry = Registry(settings, rig.profiles, {}, history=None)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(registry.serve)
        yield registry
        nursery.cancel_scope.cancel()


async def test_an_edit_takes_effect_on_the_next_turn_of_the_same_thread(rig):
    async with serving(rig) as registry:
        agent = registry.named("work")
        assert await rig.ask(agent, "one") == "echo: one"
        (old,) = rig.servers()
        rig.profiles.save([replace(rig.profile, env=rig.env | {"MOCK_API_KEY": "second"})])
        assert await rig.ask(agent, "two", rig.thread) == "echo: two"
        assert rig.model.requests[-1].headers["authorization"] == "Bearer second"
        assert "echo: one" in str(rig.model.requests[-1].body)
        assert not old.is_running()


@pytest.mark.parametrize("removed", [False, True], ids=["disabled", "removed"])
async def test_a_profile_that_goes_finishes_its_turn_and_takes_no_more(rig, removed):
    released = trio.Event()
    token = trio.lowlevel.current_trio_token()
    rig.model.script = lambda _: trio.from_thread.run(released.wait, trio_token=token)

    async def withdraw():
        await until(lambda: rig.model.requests)
        rig.profiles.save([] if removed else [replace(rig.profile, enabled=False)])
        assert list(registry.troubles()) == [BUILTIN]
        released.set()

    async with serving(rig) as registry, trio.open_nursery() as nursery:
        agent = registry.named("work")
        nursery.start_soon(withdraw)
        assert await rig.ask(agent, "one") == "echo: one"
        assert (await rig.failure(agent, "two")).failure is Failure.NO_SUCH_AGENT
        with pytest.raises(AgentError):
            registry.named("work")
        await until(lambda: not rig.servers())


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"command": "no-such-program"}, Failure.NOT_INSTALLED),
        ({"type": "acp", "command": "no-such-program"}, Failure.NOT_INSTALLED),
        ({"type": "acp", "command": "true"}, Failure.CANNOT_START),
        ({"working_dir": ".."}, Failure.BAD_FOLDER),
        ({"timeout": 1}, Failure.TIMED_OUT),
    ],
)
async def test_a_profile_that_fails_says_why_and_works_once_mended(rig, change, failure):
    rig.profiles.save([replace(rig.profile, **change)])
    async with serving(rig) as registry:
        assert (await rig.failure(registry.named("work"), "[[hang]]")).failure is failure
        rig.profiles.save([rig.profile])
        assert await rig.ask(registry.named("work"), "hi") == "echo: hi"


def registry_of(folder, *saved, **settings):
    profiles = ProfileFile(folder / "profiles.json")
    profiles.save(list(saved))
    settings = Settings(paths=Paths(folder / "config.json"), workspace=Workspace(folder), **settings)
    return Registry(settings, profiles, {}, history=None)


def test_what_claw_cannot_confine_does_not_count(tmp_path):
    registry = registry_of(
        tmp_path,
        Profile(name="tool", type="cli", command="opencode", enabled=True),
        Profile(name="opencode", type="acp", command="gemini", enabled=True),
        Profile(name="off", type="claude", command="claude"),
    )
    assert not any(map(registry.reads_only, ["tool", "opencode", "off", "unknown"]))


def test_each_agent_has_just_the_capabilities_that_it_implements(tmp_path):
    assistant = AssistantSettings(base_url="http://127.0.0.1:1/v1", model="m", api_key="")
    profiles = [Profile(name=kind, type=kind, command=sys.executable, enabled=True) for kind in TYPES]
    registry, found = registry_of(tmp_path, *profiles, assistant=assistant), {}
    for name in (BUILTIN, ASSISTANT, *TYPES):
        with registry.using(name) as agent:
            found[name] = {one for one in (EndsCommands, HandsOff, ListsThreads) if isinstance(agent, one)}
        assert registry.traits(name).lists_threads == (ListsThreads in found[name])
    assert [name for name in found if not registry.reads_only(name)] == ["cli", "acp"]
    assert (
        found.pop(BUILTIN)
        == found.pop("codex")
        == found.pop("claude")
        == {EndsCommands, HandsOff, ListsThreads}
    )
    assert found.pop("cli") == found.pop("acp") == {EndsCommands}
    assert found == {ASSISTANT: set()}
    assert [registry.traits(name).title for name in (BUILTIN, "claude", "gone")] == [
        "Codex",
        "claude",
        "gone",
    ]


@pytest.mark.parametrize("kind", ["codex", "claude"])
async def test_a_stop_or_a_hand_off_starts_no_process_and_knows_the_profiles_folder(tmp_path, nursery, kind):
    (tmp_path / "sub").mkdir()
    profile = Profile(name="work", type=kind, command="false", working_dir="sub", enabled=True)
    registry = registry_of(tmp_path, profile, codex_bin=tmp_path / "absent")
    nursery.start_soon(registry.serve)
    with patch("trio.lowlevel.open_process", side_effect=OSError) as start:
        await end_commands(registry, "work", "thread")
        with registry.using("work") as agent:
            assert (await agent.hand_off("thread", tmp_path)).folder == (tmp_path / "sub").resolve()
        await wait_all_tasks_blocked()
    assert not start.called


@pytest.mark.parametrize("name", [BUILTIN, *TYPES])
async def test_an_agents_health_is_reported_after_a_turn_but_not_after_a_stop(tmp_path, name):
    assistant = AssistantSettings(base_url="http://127.0.0.1:1/v1", model="m", api_key="")
    profiles = [Profile(name=kind, type=kind, command="false", enabled=True) for kind in TYPES]
    registry = registry_of(tmp_path, *profiles, assistant=assistant)
    await end_commands(registry, name, "a thread from before the restart")
    assert list(registry.troubles()) == [ASSISTANT]
    with pytest.raises(AgentError):
        await registry.named(name).run_turn(TurnRequest("hi", Workspace(tmp_path / "gone")), print)
    assert list(registry.troubles()) == [ASSISTANT, name]
