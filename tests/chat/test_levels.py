"""Whatever the projects are, and whatever people type, only the owner ever widens a chat."""

from pathlib import Path

import trio
import trio.testing
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from claw.config.settings import Project
from claw.core.access import LEVELS, is_wider
from claw.core.keys import ChatKey
from claw.core.turns import SANDBOX_AT, Workspace
from tests.fakes.world import open_world

FOLDER = Path("/project")
PLAIN = Workspace(FOLDER)
STARTS = [PLAIN.at(level) for level in LEVELS] + [
    Workspace(FOLDER, sandbox, network) for sandbox in sorted(set(SANDBOX_AT.values())) for network in (0, 1)
]
WITH_SHELL = ("develop", "full")
COMMANDS = [f"/access {name}" for name in (*LEVELS, "default")] + ["/project shop", "/project default"]


def gains(before, after):
    """Written apart from `claw.chat.levels`, which is on trial."""
    sets_shell_free = before.access not in (None, "full") and after.access is None
    grants_shell = before.access not in WITH_SHELL and after.access in WITH_SHELL
    return is_wider(after.level, before.level) or sets_shell_free or grants_shell


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(
    st.sampled_from(STARTS),
    st.sampled_from(STARTS),
    st.lists(st.tuples(st.sampled_from(["alice", "bob"]), st.sampled_from(COMMANDS)), max_size=8),
)
@example(
    PLAIN.at("develop"),
    PLAIN.at("read"),
    [("alice", "/access read"), ("bob", "/project shop"), ("bob", "/access default")],
)
@example(PLAIN, PLAIN.at("develop"), [("bob", "/project shop"), ("bob", "/access develop")])
@example(Workspace(FOLDER, "danger-full-access"), PLAIN, [("bob", "/access full")])
@example(Workspace(FOLDER, "danger-full-access"), PLAIN, [("bob", "/access develop")])
@example(PLAIN, Workspace(FOLDER, "danger-full-access"), [("alice", "/access develop")])
def test_nobody_but_the_owner_widens_a_chat_in_any_project(obstacles, home, shop, steps):
    async def play():
        projects = (Project("shop", shop, max_access="full"),)
        async with open_world(workspace=home, max_access="full", projects=projects) as world:
            services = world.app.services
            choices = services.choices(services.chat(ChatKey("im", "group", "team")))
            for sender, command in steps:
                before, here = choices.projects, choices.project
                assert await world.ask(command, sender=sender, group="team")
                for old, new, start in zip(before, choices.projects, (home, shop), strict=True):
                    if sender == "bob" or command.startswith("/project"):
                        assert not gains(old.workspace, new.workspace)
                    elif old != here:
                        assert not gains(start, new.workspace)

    trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))
