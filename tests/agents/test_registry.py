"""Profiles that change while claw runs, on the real Codex."""

from contextlib import asynccontextmanager

import pytest
import trio
from msgspec.structs import replace

from claw.agents.registry import Registry
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import Settings
from claw.core.turns import BUILTIN, AgentError, Failure, Workspace
from tests.agents.codex.rig import CODEX, Rig, until
from tests.fakes.model import ModelMock


@pytest.fixture
def rig(tmp_path):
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
    registry = Registry(settings, rig.profiles, {}, memories=None)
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
