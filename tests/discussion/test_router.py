"""What the router lets in, and the lives of its discussions."""

import json
from math import inf

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.keys import ChatKey
from claw.discussion import router
from claw.discussion.actor import IDLE_SECONDS
from claw.discussion.seen import MAX_ROLE_REQUESTS, REMEMBER_SECONDS
from claw.discussion.turn import DiscussionTurn
from tests.discussion.rig import DONE, PRIVATE, Rig, open_rig, simulate
from tests.discussion.samples import (
    ack_for,
    assignment,
    cancel,
    catalog_request,
    chunks,
    finish,
    host_turn,
    role,
    role_request,
)

ROOM = ChatKey("clawmessenger", "room", "room")
CATALOG, ROLES = catalog_request(), role_request()
LONG = assignment(task="字" * 3000)
some = settings(max_examples=20)


@some
@given(st.sampled_from([assignment(), host_turn()]), st.data())
def test_a_damaged_frame_never_reaches_the_agent(frame, data):
    key = data.draw(st.sampled_from(list(frame)))
    junk = data.draw(st.recursive(st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3))

    async def story(rig):
        await rig.play(
            {k: v for k, v in frame.items() if k != key}, frame | {key: junk}, frame | {"seq": 0}, {}
        )
        assert (rig.agent.requests, rig.frames, rig.router.live) == ([], [], 0)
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


async def test_a_cancel_stops_the_agent_and_the_queue_but_not_later_work(autojump_clock):
    async with open_rig() as rig:
        rig.agent.will(inf)
        await rig.play(assignment(), assignment(requestId="r2"), assignment(requestId="r3", stateVersion=2))
        await rig.play(cancel(chatroomId="elsewhere"))
        assert rig.agent.running == 1
        await rig.play(cancel(), assignment(requestId="late"))
        assert [frame["requestId"] for frame in rig.frames] == ["r3"]
        assert (rig.agent.running, len(rig.agent.requests)) == (0, 2)


async def test_the_catalog_waits_for_no_turn_and_chats_keep_a_slot(autojump_clock):
    async with open_rig(slots=2, models=("a",), model="a") as rig:
        rig.agent.script_for = lambda _: [inf]
        await rig.play(assignment(), assignment(discussionId="d2"))
        await rig.play(CATALOG, sender="alice", wait=0.1)
        assert [frame["defaultModel"] for frame in rig.frames] == ["codex/a"]
        assert (rig.router.live, rig.agent.running) == (2, 1)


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


async def test_a_retired_discussion_finds_its_thread_until_it_is_crowded_out(autojump_clock, monkeypatch):
    monkeypatch.setattr(router, "MAX_THREADS", 2)
    async with open_rig() as rig:
        for number, name in enumerate("abacab"):
            await rig.play(assignment(discussionId=name, requestId=f"r{number}"), wait=IDLE_SECONDS + 1)
            assert rig.router.live == 0
        threads = [request.thread for request in rig.agent.requests]
        assert threads == [None, None, "thread-1", None, "thread-1", None]


@pytest.mark.parametrize("steps", range(8))
async def test_work_that_crosses_the_retirement_still_runs(autojump_clock, steps):
    async with open_rig() as rig:
        rig.latency = 0
        await rig.play(assignment(), wait=IDLE_SECONDS)
        for _ in range(steps):
            await trio.lowlevel.checkpoint()
        await rig.play(assignment(requestId="r2"))
        assert rig.kinds == [DONE, DONE]


async def test_a_bug_ends_one_discussion_alone(autojump_clock, monkeypatch):
    run = DiscussionTurn.run

    async def buggy(turn, *arguments):
        if turn.work.envelope.request_id == "bug":
            raise RuntimeError
        await run(turn, *arguments)

    monkeypatch.setattr(DiscussionTurn, "run", buggy)
    async with open_rig() as rig:
        rig.agent.will(2, "Slow")
        await rig.play(assignment(discussionId="d2"), assignment(requestId="bug"))
        assert rig.router.live == 1
        await rig.play(assignment())
        assert [frame["discussionId"] for frame in rig.frames] == ["d2", "d1"]


async def test_the_work_of_a_crashed_discussion_may_come_again_in_time(autojump_clock, monkeypatch):
    async with open_rig() as rig:
        with monkeypatch.context() as patch:
            patch.setattr(DiscussionTurn, "run", None)
            await rig.play(assignment(), assignment(requestId="r2"), wait=REMEMBER_SECONDS + 1)
        await rig.play(assignment(), assignment(requestId="r2"))
        assert rig.kinds == [DONE, DONE]


async def test_a_crashed_discussion_keeps_its_thread(autojump_clock, monkeypatch):
    async with open_rig() as rig:
        await rig.play(assignment())
        with monkeypatch.context() as patch:
            patch.setattr(DiscussionTurn, "run", None)
            await rig.play(assignment(requestId="bug"))
        await rig.play(assignment(requestId="r2"))
        assert [request.thread for request in rig.agent.requests] == [None, "thread-1"]


async def test_a_bug_in_the_router_costs_one_frame(autojump_clock, monkeypatch):
    async with open_rig() as rig:
        rig.agent.will(8, "Slow")
        await rig.play(assignment())
        with monkeypatch.context() as patch:
            patch.setattr(router, "parse_frame", None)
            await rig.play(assignment(requestId="r2"))
        await rig.play(assignment(requestId="r3"))
        assert [frame["requestId"] for frame in rig.frames] == ["r1", "r3"]


async def test_a_frame_waits_for_the_router_to_start_and_is_dropped_after_its_end(autojump_clock):
    rig = Rig()
    rig.give(assignment())
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.pool.serve)
        await nursery.start(rig.router.serve)
        await trio.sleep(1)
        nursery.cancel_scope.cancel()
    await rig.play(assignment(requestId="r2"))
    assert (rig.kinds, rig.router.live) == ([DONE], 0)


async def test_the_node_id_is_read_for_each_frame(autojump_clock):
    async with open_rig() as rig:
        await rig.play(assignment())
        rig.node_id = "renamed"
        rig.acknowledge_all()
        rig.agent.will(finish("# Tea"))
        host = role("host", "renamed", isHost=True)
        await rig.play(assignment(requestId="r2"), host_turn(requestId="r3", roles={"host": host}))
        assert rig.kinds == [DONE, "artifact_update", "host_decision"]


@pytest.fixture
def small_mailbox(monkeypatch):
    for kind, size in (("USERS", 4), ("WORK", 8), ("CANCEL_CHUNKS", 12)):
        monkeypatch.setattr(router, f"MAX_BACKLOG_FOR_{kind}", size)
    monkeypatch.setattr(router, "MAILBOX_SIZE", 16)


async def test_no_flood_crowds_out_a_cancel_or_an_ack(autojump_clock, small_mailbox):
    async with open_rig() as rig:
        rig.agent.will(finish("# Tea"))
        await rig.play(host_turn(discussionId="hosted"))
        rig.agent.will(inf)
        await rig.play(assignment())
        rig.give(*[cancel()] * 20, sender="alice")
        rig.give(assignment(discussionId="d2"), *[assignment(targetId="other")] * 20)
        await rig.play(cancel(), ack_for(rig.frames[0]))
        assert sorted(rig.kinds) == ["artifact_update", DONE, "host_decision"]
        assert rig.agent.running == 0


@pytest.mark.parametrize("flood", [[assignment()], chunks(assignment(task="字" * 16_000))])
async def test_no_flood_of_work_crowds_out_the_longest_cancel(autojump_clock, small_mailbox, flood):
    ids = dict.fromkeys(("discussionId", "chatroomId", "requestId"), "字" * 128)
    async with open_rig() as rig:
        rig.agent.will(inf)
        await rig.play(assignment(**ids))
        rig.give(*flood * 20)
        await rig.play(*chunks(cancel(reason="\x01" * 2000, **ids)))
        assert rig.agent.running == 0


async def test_no_flood_of_chunks_crowds_out_a_whole_cancel(autojump_clock, small_mailbox):
    async with open_rig() as rig:
        rig.agent.will(inf)
        await rig.play(assignment())
        await rig.play(*chunks(LONG)[:1] * 20, cancel())
        assert rig.agent.running == 0


@pytest.mark.parametrize(
    ("frame", "key", "bound"),
    [
        (assignment(), "discussionId", router.MAX_LIVE),
        (assignment(), "requestId", router.MAX_TURNS),
        (CATALOG, "requestId", router.MAX_CATALOGS),
        (ROLES, "request_id", MAX_ROLE_REQUESTS),
    ],
)
async def test_what_is_past_a_bound_is_dropped_and_may_come_again(autojump_clock, frame, key, bound):
    async with open_rig() as rig:
        await rig.play(*(frame | {key: f"n{number}"} for number in range(bound + 1)), wait=700)
        assert len(rig.frames) == bound
        await rig.play(frame | {key: f"n{bound}"})
        assert len(rig.frames) == bound + 1
