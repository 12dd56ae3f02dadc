"""What the desk lets in, and the lives of its discussions."""

import json
from math import inf

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.keys import ChatKey
from claw.core.turns import Workspace
from claw.discussion import router
from claw.discussion.actor import IDLE_SECONDS, MAX_TURNS
from claw.discussion.turn import Turn
from tests.discussion.rig import (
    PRIVATE,
    WORKSPACE,
    assignment,
    cancel,
    chunks,
    host_turn,
    open_rig,
    simulate,
)

DONE = "contribution_completed"
ROOM = ChatKey("clawmessenger", "room", "room")
CATALOG = {
    "msg_type": "discussion_model_catalog_request",
    "protocolVersion": 2,
    "requestId": "q",
    "timestamp": 1,
}
ROLES = {"msg_type": "discussion_role_recommendation_request", "request_id": "q", "topic": "Tea", "goal": ""}
ROLES |= {"max_roles": 2, "recommendation_prompt": "", "config_version": 0}
LONG = assignment(task="字" * 3000)
some = settings(max_examples=30)


@some
@given(st.sampled_from([assignment(), host_turn()]), st.data())
def test_a_damaged_frame_never_reaches_the_agent(frame, data):
    key = data.draw(st.sampled_from(list(frame)))
    junk = data.draw(st.recursive(st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3))

    async def story(rig):
        await rig.play(
            {k: v for k, v in frame.items() if k != key}, frame | {key: junk}, frame | {"seq": 0}, {}
        )
        assert (rig.agent.requests, rig.frames, rig.desk.live) == ([], [], 0)
        await rig.play(frame)
        assert len(rig.agent.requests) == 1

    simulate(story)


@some
@given(st.integers(0, 2000), st.booleans())
def test_a_limit_counts_utf16_units(emoji, over):
    async def story(rig):
        await rig.play(assignment(topic="😀" * emoji + "字" * (4000 - 2 * emoji + over)))
        assert rig.kinds == ([] if over else [DONE])

    simulate(story)


@some
@given(st.lists(st.sampled_from(chunks(LONG)), min_size=2, max_size=16))
def test_chunks_in_any_order_run_once_when_all_are_in(arrivals):
    async def story(rig):
        rig.give(*chunks(LONG)[1:], sender="alice")
        await rig.play(*arrivals)
        assert rig.kinds == ([DONE] if all(chunk in arrivals for chunk in chunks(LONG)) else [])

    simulate(story)


@pytest.mark.parametrize(("size", "messages"), [(9000, 1), (9001, 2)])
async def test_a_reply_is_chunked_past_9000_bytes(autojump_clock, size, messages):
    async with open_rig() as rig:
        rig.agent.will("a")
        await rig.play(assignment())
        rig.agent.will(answer := "a" * (size - len(rig.messages[0][1]) + 1))
        await rig.play(assignment(requestId="r2"))
        assert (len(rig.messages) - 1, rig.frames[1]["content"]) == (messages, answer)


async def test_a_cancel_discards_partial_messages(autojump_clock):
    first, *rest = chunks(LONG | {"stateVersion": 5})
    async with open_rig() as rig:
        await rig.play(first, cancel(), *rest)
        assert rig.kinds == []
        await rig.play(first)
        assert rig.kinds == [DONE]


async def test_work_is_taken_from_the_coordinator_for_this_node_and_answered_where_it_came(autojump_clock):
    async with open_rig() as rig:
        rig.give(assignment(), ROLES, *chunks(LONG), sender="alice")
        rig.give(assignment(), sender="alice", chat=ROOM)
        rig.give(*chunks(LONG | {"chatroomId": "elsewhere"}), chat=ROOM)
        await rig.play(assignment(targetId="node-2"), host_turn(roles={}))
        assert (rig.agent.requests, rig.frames) == ([], [])
        rig.give(assignment(), chat=ROOM)
        rig.give(cancel(), sender="alice")
        await rig.play(assignment(requestId="r2"))
        assert [chat for chat, _ in rig.messages] == [ROOM, PRIVATE]


async def test_the_catalog_waits_for_no_turn_and_chats_keep_a_slot(autojump_clock):
    async with open_rig(slots=2, models=("a",), model="a") as rig:
        rig.agent.script_for = lambda _: [inf]
        await rig.play(assignment(), assignment(discussionId="d2"))
        await rig.play(CATALOG, sender="alice", wait=0.1)
        assert [frame["defaultModel"] for frame in rig.frames] == ["codex/a"]
        assert (rig.desk.live, rig.agent.running) == (2, 1)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (json.dumps({"roles": [{"role_name": "Critic", "role_prompt": "Doubt", "speaking_order": 0}]}), None),
        ("Some prose", "role_recommendation_invalid"),
        (RuntimeError(), "role_recommendation_invalid"),
        (inf, "role_recommendation_timeout"),
    ],
)
async def test_a_role_request_gets_one_answer(autojump_clock, step, code):
    async with open_rig() as rig:
        rig.agent.will(step)
        await rig.play(ROLES, ROLES, wait=181)
        await rig.play(ROLES)
        assert [(frame.get("error_code"), "roles" in frame) for frame in rig.frames] == [(code, not code)]
        assert [request.thread for request in rig.agent.requests] == [None]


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


async def test_a_retired_discussion_finds_its_thread_until_it_is_crowded_out(autojump_clock, monkeypatch):
    monkeypatch.setattr(router, "MAX_THREADS", 2)
    async with open_rig() as rig:
        for number, name in enumerate("abacab"):
            await rig.play(assignment(discussionId=name, requestId=f"r{number}"), wait=IDLE_SECONDS + 1)
            assert rig.desk.live == 0
        threads = [request.thread for request in rig.agent.requests]
        assert threads == [None, None, "thread-1", None, "thread-1", None]


@pytest.mark.parametrize("steps", range(4))
async def test_work_that_crosses_the_retirement_still_runs(autojump_clock, steps):
    async with open_rig() as rig:
        rig.latency = 0
        await rig.play(assignment(), wait=IDLE_SECONDS)
        for _ in range(steps):
            await trio.lowlevel.checkpoint()
        await rig.play(assignment(requestId="r2"))
        assert rig.kinds == [DONE, DONE]


async def test_a_bug_ends_one_discussion_alone(autojump_clock, monkeypatch):
    run = Turn.run

    async def buggy(turn, *arguments):
        if turn.work.envelope.request_id == "bug":
            raise RuntimeError
        await run(turn, *arguments)

    monkeypatch.setattr(Turn, "run", buggy)
    async with open_rig() as rig:
        rig.agent.will(2, "Slow")
        await rig.play(assignment(discussionId="d2"), assignment(requestId="bug"))
        assert rig.desk.live == 1
        await rig.play(assignment())
        assert [frame["discussionId"] for frame in rig.frames] == ["d2", "d1"]


@pytest.mark.parametrize(
    ("frame", "key", "bound"),
    [
        (assignment(), "discussionId", router.MAX_LIVE),
        (assignment(), "requestId", MAX_TURNS),
        (CATALOG, "requestId", router.MAX_CATALOGS),
        (ROLES, "request_id", router.MAX_ROLE_REQUESTS),
    ],
)
async def test_what_is_past_a_bound_is_dropped_and_may_come_again(autojump_clock, frame, key, bound):
    async with open_rig() as rig:
        await rig.play(*(frame | {key: f"n{number}"} for number in range(bound + 1)), wait=700)
        assert len(rig.frames) == bound
        await rig.play(frame | {key: f"n{bound}"})
        assert len(rig.frames) == bound + 1
