"""What a turn is given where its agent can be sandboxed, and where it cannot."""

import pytest
import trio

from claw.agents.confinement import Confinement
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import Settings
from claw.core.access import Obstacle
from claw.core.turns import AgentError, Blocked, Failure, LevelRefused, TurnRequest, TurnStarted, Workspace
from claw.system.sandbox import bubblewrap

CLAUDE = Profile(name="claude", type="claude", command="claude")
STARTED = TurnStarted("thread", "model")


class Machine:
    """Runs turns on an agent that only notes what it was given."""

    def __init__(self, scratch):
        self.folder, self.key = scratch / "project", scratch / "home/.ssh"
        self.folder.mkdir()
        self.key.mkdir(parents=True)
        self.obstacle, self.hide = None, ("default",)
        self.requests, self.events = [], []
        self._scratch = scratch

    async def run(self, profile, access, work=trio.lowlevel.checkpoint):
        async def agent(request, emit):
            self.requests.append(request)
            emit(STARTED)
            await work()
            return "done"

        workspace = Workspace(self.folder).at(access) if access else Workspace(self.folder)
        settings = Settings(paths=Paths(self._scratch / "claw.json"), workspace=workspace, hide=self.hide)
        profiles, environ = ProfileFile(self._scratch / "profiles.json"), {"HOME": str(self.key.parent)}
        confinement = Confinement(settings, profiles, environ)
        await confinement.run_turn(profile, agent, TurnRequest("hi", workspace), self.events.append)
        return self.requests[-1]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    async def find_obstacle():
        return machine.obstacle

    machine = Machine(tmp_path.resolve())
    monkeypatch.setattr(bubblewrap, "find_obstacle", find_obstacle)
    return machine


async def test_without_a_level_the_sandbox_only_hides_and_with_nothing_to_hide_there_is_none(machine):
    policy = (await machine.run(CLAUDE, None)).policy
    assert policy.only_hides and machine.key in policy.hidden
    assert (await machine.run(CLAUDE, "full")).policy is None
    machine.hide = ()
    assert (await machine.run(CLAUDE, None)).policy is None
    assert (await machine.run(CLAUDE, "edit")).policy.hosts == ()


@pytest.mark.parametrize(
    ("profile", "found", "obstacle"),
    [
        (CLAUDE, Obstacle.NO_BUBBLEWRAP, Obstacle.NO_BUBBLEWRAP),
        (Profile(name="a", type="claude", command="claude", sandbox=False), None, Obstacle.SANDBOX_OFF),
        (Profile(name="a", type="cli", command="mine"), None, Obstacle.SANDBOX_OFF),
        (Profile(name="a", type="acp", command="/usr/bin/docker"), None, Obstacle.RUNS_ELSEWHERE),
    ],
)
async def test_develop_is_refused_where_it_cannot_be_enforced(machine, profile, found, obstacle):
    machine.obstacle = found
    request = await machine.run(profile, "develop")
    assert (request.workspace, request.policy) == (Workspace(machine.folder), None)
    assert machine.events == [STARTED, LevelRefused("develop", obstacle)]


async def test_a_config_from_before_the_sandbox_runs_as_it_did_without_bubblewrap(machine):
    machine.obstacle = Obstacle.UNSUPPORTED_SYSTEM
    assert (await machine.run(CLAUDE, None)).policy is None
    assert machine.events == [STARTED]


@pytest.mark.parametrize(
    ("profile", "access"),
    [
        (Profile(name="a", type="cli", command="mine", sandbox=True), None),
        (Profile(name="a", type="acp", command="gemini"), "read"),
    ],
)
async def test_a_turn_that_only_a_sandbox_could_hold_does_not_run_without_one(machine, profile, access):
    machine.obstacle = Obstacle.NO_NAMESPACES
    with pytest.raises(AgentError) as caught:
        await machine.run(profile, access)
    assert (caught.value.failure, caught.value.detail) == (Failure.CANNOT_CONFINE, Obstacle.NO_NAMESPACES)
    assert not machine.requests


async def test_settings_that_a_turn_plants_are_moved_aside_even_if_it_is_stopped(machine):
    planted = machine.folder / "opencode.json"

    async def plant():
        planted.write_text("{}")
        stop.cancel()
        await trio.sleep_forever()

    with trio.CancelScope() as stop:
        await machine.run(CLAUDE, "develop", plant)
    assert [path.name for path in machine.folder.iterdir()] == ["opencode.json.blocked"]
    assert machine.events == [STARTED, Blocked("moved", str(planted))]


@pytest.mark.parametrize(("is_untrusted", "allowed"), [(False, ("github/*",)), (True, ())])
async def test_a_turn_with_a_strangers_data_gets_no_tool_without_consent(machine, is_untrusted, allowed):
    workspace = Workspace(machine.folder).at("edit")
    settings = Settings(
        paths=Paths(machine.key / "claw.json"), workspace=workspace, allow_tools=("github/*",)
    )
    confinement = Confinement(
        settings, ProfileFile(settings.profiles_file), {"HOME": str(machine.key.parent)}
    )
    request, _ = await confinement.prepare(CLAUDE, TurnRequest("hi", workspace, is_untrusted=is_untrusted))
    assert request.allow_tools == allowed
