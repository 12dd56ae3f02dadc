"""What `/status` says that the chat's agent can do."""

from pathlib import Path

import pytest

from claw.agents.registry import Registry
from claw.config.profiles import Profile
from claw.core.access import Obstacle
from claw.core.inbound import AppRequest
from claw.core.outbound import AppResponse
from claw.core.turns import BUILTIN, Workspace
from claw.texts import Say
from tests.chat.rig import sent
from tests.fakes.world import FakeAgents, open_world
from tests.phrases import says

pytestmark = pytest.mark.usefixtures("obstacles")

PLAIN = Workspace(Path("/project"))
WITH_GIT = Workspace(PLAIN.folder, extra_folders=(PLAIN.folder / ".git",))
SHELL = {"type": "claude", "allow": ("edit", "shell")}
CLAIMS = (
    *(Say.READS_UNHIDDEN, Say.READS_ALL_BY_CHOICE, Say.WRITES_NOTHING, Say.WRITES_ANYWHERE, Say.NOT_IN_GIT),
    *(Say.NETWORK_ON, Say.NETWORK_OFF, Say.NETWORK_LISTED, Say.NO_COMMANDS, Say.FULL_ACCESS, Say.OWN_LIMITS),
    *(Say.LEVEL_WOULD_CONFINE, Say.HAS_NO_SANDBOX, Say.NOT_HELD, Say.WILL_NOT_RUN),
    *(Say.CODEX_HAS_NO_SANDBOX, Say.NO_SHELL, Say.DEVELOP_GIVES_SHELL),
)


def claims_in(status):
    return {claim for claim in CLAIMS if says(status, claim)}


def named(names):
    return {Say[name] for name in names.split()}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "READS_UNHIDDEN NOT_IN_GIT NETWORK_OFF"),
        ({"hide": ()}, "READS_ALL_BY_CHOICE NOT_IN_GIT NETWORK_OFF"),
        ({"workspace": Workspace(PLAIN.folder, network=True)}, "READS_UNHIDDEN NOT_IN_GIT NETWORK_ON"),
        ({"workspace": PLAIN.at("read")}, "READS_UNHIDDEN WRITES_NOTHING NETWORK_OFF"),
        (
            {"workspace": PLAIN.at("edit"), "allow_hosts": ("a.test",)},
            "READS_UNHIDDEN NOT_IN_GIT NETWORK_OFF",
        ),
        ({"workspace": PLAIN.at("develop")}, "READS_UNHIDDEN NOT_IN_GIT NETWORK_ON"),
        ({"workspace": WITH_GIT.at("develop")}, "READS_UNHIDDEN NETWORK_ON"),
        (
            {"workspace": PLAIN.at("develop"), "allow_hosts": ("a.test",)},
            "READS_UNHIDDEN NOT_IN_GIT NETWORK_LISTED",
        ),
        ({"workspace": PLAIN.at("develop"), "allow_hosts": ()}, "READS_UNHIDDEN NOT_IN_GIT NETWORK_OFF"),
        ({"workspace": PLAIN.at("full")}, "FULL_ACCESS"),
    ],
)
async def test_codex(settings, expected, autojump_clock):
    async with open_world(**settings) as world:
        assert claims_in(*await world.ask("/status")) == named(expected)


@pytest.mark.parametrize(
    ("fields", "level", "obstacle", "expected"),
    [
        ({"type": "claude"}, None, None, "READS_UNHIDDEN NOT_IN_GIT NO_COMMANDS"),
        (SHELL, None, None, "READS_UNHIDDEN WRITES_ANYWHERE NETWORK_ON LEVEL_WOULD_CONFINE"),
        (SHELL, "edit", None, "READS_UNHIDDEN NOT_IN_GIT NETWORK_OFF"),
        ({**SHELL, "sandbox": True}, None, None, "READS_UNHIDDEN NOT_IN_GIT NETWORK_OFF"),
        (SHELL, None, Obstacle.NO_NAMESPACES, "WRITES_ANYWHERE NETWORK_ON HAS_NO_SANDBOX"),
        (SHELL, "edit", Obstacle.NO_BUBBLEWRAP, "WRITES_ANYWHERE NETWORK_ON NOT_HELD"),
        (SHELL, "read", Obstacle.NO_BUBBLEWRAP, "WRITES_NOTHING NO_COMMANDS NOT_HELD"),
        ({"type": "claude"}, "develop", Obstacle.UNSUPPORTED_SYSTEM, "NOT_IN_GIT NO_COMMANDS NOT_HELD"),
        ({"type": "acp"}, None, None, "READS_UNHIDDEN OWN_LIMITS LEVEL_WOULD_CONFINE"),
        ({"type": "codex"}, None, None, "READS_UNHIDDEN NOT_IN_GIT NETWORK_OFF"),
        ({"type": "codex"}, "develop", Obstacle.NO_NAMESPACES, "CODEX_HAS_NO_SANDBOX"),
        ({}, None, Obstacle.SANDBOX_OFF, "WRITES_ANYWHERE NETWORK_ON HAS_NO_SANDBOX"),
        ({}, "read", Obstacle.SANDBOX_OFF, "WILL_NOT_RUN"),
        ({"sandbox": True}, None, Obstacle.RUNS_ELSEWHERE, "WILL_NOT_RUN"),
        ({}, "full", Obstacle.SANDBOX_OFF, "FULL_ACCESS"),
    ],
)
async def test_a_profile(file, obstacles, fields, level, obstacle, expected, autojump_clock):
    file.save([Profile(name="mine", command="x", enabled=True, **fields)])
    obstacles["mine"] = obstacle
    async with open_world(workspace=PLAIN.at(level) if level else PLAIN) as world:
        services = world.app.services
        services.pool.agents.reads_only = Registry(services.settings, file, {}, None).reads_only
        await world.ask("/route direct")
        await world.push(world.event(AppRequest, action="status", context="x"))
        (status,) = await world.ask("/status")
        (screen,) = sent(world, AppResponse)
    assert claims_in(status) == claims_in(dict(screen.facts)[Say.SANDBOX.english]) == named(expected)
    assert not obstacle or level == "full" or says(status, Say[obstacle.name])


async def test_codexs_status_waits_for_no_trial_of_a_sandbox(obstacles, autojump_clock):
    obstacles[BUILTIN] = "never looked at"
    async with open_world() as world:
        assert says(*await world.ask("/status"), Say.READS_UNHIDDEN)


@pytest.mark.parametrize(
    ("command", "settings"),
    [("/access", {}), ("/status", {"approvals": "ask"}), ("/status", {"workspace": PLAIN.at("develop")})],
)
async def test_a_codex_that_can_make_no_sandbox_runs_no_commands(
    obstacles, command, settings, autojump_clock
):
    obstacles[BUILTIN] = Obstacle.NO_NAMESPACES
    async with open_world(**settings) as world:
        (said,) = await world.ask(command)
    assert claims_in(said) == {Say.CODEX_HAS_NO_SANDBOX} and says(said, Say.NO_NAMESPACES)


@pytest.mark.parametrize(
    ("allow", "level", "approvals", "obstacle", "expected"),
    [
        (("edit",), None, "ask", None, "NO_SHELL RAISE_CEILING"),
        (("edit",), "edit", "never", None, "NO_SHELL DEVELOP_GIVES_SHELL"),
        (("edit",), "edit", "ask", None, ""),
        (("edit",), "develop", "never", None, ""),
        (("edit",), "develop", "ask", Obstacle.NO_BUBBLEWRAP, "NO_SHELL"),
        (("edit", "shell"), None, "never", None, ""),
        (("edit", "shell"), "read", "ask", None, "NO_SHELL DEVELOP_GIVES_SHELL"),
    ],
)
async def test_opencode_may_have_no_shell(
    file, obstacles, allow, level, approvals, obstacle, expected, autojump_clock
):
    file.save([Profile(name="mine", type="acp", command="/bin/opencode", enabled=True, allow=allow)])
    obstacles["mine"] = obstacle
    async with open_world(
        workspace=PLAIN.at(level) if level else PLAIN,
        max_access="develop" if level else None,
        approvals=approvals,
        lang="zh",
    ) as world:
        services = world.app.services
        services.pool.agents.reads_only = Registry(services.settings, file, {}, None).reads_only
        await world.ask("/route direct")
        (status,) = await world.ask("/status")
    about_commands = named("NO_SHELL DEVELOP_GIVES_SHELL RAISE_CEILING NO_COMMANDS")
    assert {each for each in about_commands if says(status, each, "zh")} == named(expected)
    assert "。 " not in status


async def test_nothing_is_promised_of_another_programs_agent(monkeypatch, autojump_clock):
    monkeypatch.delattr(FakeAgents, "obstacle")
    async with open_world() as world:
        assert not says(*await world.ask("/status"), Say.READS_UNHIDDEN)
        assert says(*await world.ask("/access read"), Say.NOT_HELD, why=Say.FOREIGN_AGENT.english)
