"""What a seat's agent may touch, and which model and thread it runs with."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.config.load import settings_from
from claw.config.paths import Paths
from claw.core.turns import AgentError, Failure, Workspace
from claw.discussion.seat import SeatFactory
from claw.links.kinds import CHANNEL_KINDS
from tests.discussion.rig import DONE, WORKSPACE, open_rig, simulate
from tests.discussion.samples import (
    assignment,
    host_turn,
    roundtable_assignment,
)


async def test_by_default_a_turn_has_no_tools_and_a_private_empty_folder(autojump_clock):
    async with open_rig() as rig:
        await rig.play(assignment(), wait=100)
        rig.agent.requests[0].workspace.folder.rmdir()
        await rig.play(assignment(requestId="r2"))
        request = rig.agent.requests[1]
        folder = request.workspace.folder
        assert (request.toolless, request.tools, request.workspace) == (
            True,
            (),
            Workspace(folder, "read-only"),
        )
        assert (list(folder.iterdir()), folder.stat().st_mode & 0o777) == ([], 0o700)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("access", "workspace"), [("read", Workspace(WORKSPACE.folder, "read-only")), ("full", WORKSPACE)]
)
async def test_access_can_be_widened(autojump_clock, access, workspace):
    async with open_rig(discussion_access=access) as rig:
        await rig.play(assignment())
        assert [(request.toolless, request.workspace) for request in rig.agent.requests] == [
            (False, workspace)
        ]


def test_a_seat_that_reads_is_confined_where_a_level_is_chosen(tmp_path):
    document = {"codexDir": str(tmp_path), "access": "develop", "discussionAccess": "read"}
    loaded = settings_from(Paths(tmp_path / "own/claw.json"), document, {}, CHANNEL_KINDS)
    assert SeatFactory(loaded, None).make("node").workspace == Workspace(tmp_path).at("read")


@pytest.mark.parametrize("access", ["read", "full"])
def test_a_seat_keeps_to_the_allowed_projects(tmp_path, access):
    home, shop = tmp_path / "home", tmp_path / "shop"
    home.mkdir()
    shop.mkdir()
    document = {"codexDir": str(home), "projects": {"shop": str(shop)}, "allowProjects": ["shop"]}
    loaded = settings_from(
        Paths(tmp_path / "own/claw.json"), document | {"discussionAccess": access}, {}, CHANNEL_KINDS
    )
    assert SeatFactory(loaded, None).make("node").workspace.folder == shop


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.sampled_from([None, "codex/a", "codex/b", "codex/c", "other/a"]), st.booleans()))
)
def test_a_route_holds_for_its_turn_alone(turns):
    async def story(rig):
        for number, (route, hosting) in enumerate(turns):
            before = len(rig.agent.requests)
            await rig.play((host_turn if hosting else roundtable_assignment)(route, requestId=f"r{number}"))
            expected = {None: ["usual"], "codex/a": ["a"], "codex/b": ["b"]}.get(route, [])
            assert [request.model for request in rig.agent.requests[before:]] == expected
            assert (rig.kinds[-1] == "model_error") == (not expected)

    simulate(story, models=("a", "b"), model="usual")


async def test_a_lost_or_full_thread_is_replaced(autojump_clock):
    async with open_rig() as rig:
        await rig.play(assignment())
        rig.agent.gone.add("thread-1")
        await rig.play(assignment(requestId="r2"))
        rig.agent.will(AgentError(Failure.CONTEXT_FULL))
        await rig.play(assignment(requestId="r3"), assignment(requestId="r4"))
        assert [request.thread for request in rig.agent.requests] == [None, None, "thread-2", None]
        assert rig.kinds == [DONE, DONE, "model_error", DONE]
