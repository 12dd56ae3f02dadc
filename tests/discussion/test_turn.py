"""What a turn sends, seen from the coordinator's side."""

import json
from math import inf

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.log import log
from claw.core.turns import AgentError, Failure, TextDelta
from claw.discussion.turn import TURN_TIMEOUT
from tests.discussion.rig import DONE, kind, open_rig, simulate
from tests.discussion.samples import (
    ack_for,
    assignment,
    cancel,
    final_synthesis,
    finish,
    host_turn,
    round_summary,
)

some = settings(max_examples=20)


@some
@given(st.lists(st.text(" \n字😀a", max_size=4).map(lambda text: TextDelta("m", text)) | st.floats(0, 0.6)))
def test_deltas_count_up_and_are_never_blank(steps):
    async def story(rig):
        rig.agent.will(*steps, TextDelta("m", "."), "Whole")
        await rig.play(assignment(), wait=50)
        *deltas, last = rig.frames
        assert [delta["seq"] for delta in deltas] == list(range(len(deltas)))
        assert all(delta["content"].strip() for delta in deltas)
        written = "".join(step.text for step in steps if isinstance(step, TextDelta)) + "."
        assert "".join(delta["content"] for delta in deltas) == written
        assert (kind(last), last["content"]) == (DONE, "Whole")

    simulate(story)


@some
@given(st.text('字😀a"\n', min_size=1, max_size=9), st.integers(1, 3000), st.floats(0, 14))
def test_minutes_go_piece_by_piece_and_hold_no_slot(unit, times, delay):
    async def story(rig):
        content = "#" + unit * times
        rig.agent.will(finish(content))
        await rig.play(host_turn(), wait=0.5)
        pieces = []
        while kind(piece := rig.frames[-1]) == "artifact_update":
            pieces.append(piece)
            rig.give(ack_for(piece), sender="other", coordinator=True)
            await rig.play(ack_for(piece, artifactVersion=999), ack_for(piece, round=9), wait=delay)
            assert rig.frames == pieces
            assert rig.pool.statistics().active == 0
            await rig.play(ack_for(piece), ack_for(piece), wait=0.5)
        assert "".join(one["content"] for one in pieces) == content
        assert [one["baseVersion"] for one in pieces] == list(range(len(pieces)))
        assert [one["operation"] for one in pieces] == ["replace"] + ["append"] * (len(pieces) - 1)
        assert [one["isFinal"] for one in pieces] == [False] * (len(pieces) - 1) + [True]
        assert (piece["decision"], piece["artifactVersion"]) == ("finish", len(pieces))

    simulate(story)


@some
@given(
    st.text()
    | st.dictionaries(
        st.sampled_from(["action", "reason", "task"]), st.sampled_from(["fail", "assign", "", 1]), min_size=2
    ).map(json.dumps)
    | st.just('```json\n{"action": "fail", "reason": "No"}\n```')
)
def test_a_host_sends_an_allowed_decision_or_one_error(text):
    async def story(rig):
        rig.agent.will(text)
        await rig.play(host_turn(allowedDecisions=["finish", "fail"]))
        [frame] = rig.frames
        assert frame.get("category") == "invalid_response" or (
            frame["decision"] == "fail" and frame["reason"]
        )
        assert len(rig.agent.requests) == 1

    simulate(story)


@pytest.mark.parametrize(
    ("step", "category"),
    [
        (AgentError(Failure.CANNOT_START, "SECRET"), "model_error"),
        (RuntimeError("SECRET"), "model_error"),
        (" \n", "model_error"),
        (inf, "timeout"),
    ],
)
async def test_a_failed_turn_says_so_quotes_nothing_and_spares_the_next(autojump_clock, step, category):
    lines = []
    sink = log.add(lambda line: lines.append(f"{line.record['message']} {line.record['extra']}"))
    try:
        async with open_rig() as rig:
            rig.agent.will(step)
            await rig.play(assignment(task="SECRET"), assignment(requestId="r2"), wait=TURN_TIMEOUT + 5)
    finally:
        log.remove(sink)
    assert rig.kinds == [category, DONE]
    assert rig.frames[0]["assignmentId"] == "a1"
    assert any(category in line for line in lines)
    assert "SECRET" not in str(lines) + str(rig.frames)


async def test_a_missing_ack_times_out_with_no_resend(autojump_clock):
    async with open_rig() as rig:
        rig.agent.will(finish("# Tea"))
        await rig.play(host_turn(), wait=14.9)
        assert rig.kinds == ["artifact_update"]
        await trio.sleep(0.2)
        await rig.play(ack_for(rig.frames[0]))
        assert rig.kinds == ["artifact_update", "timeout"]


async def test_an_ack_may_beat_the_confirmation_of_its_piece(autojump_clock):
    async with open_rig() as rig:
        rig.acknowledge_all()
        rig.agent.will(finish("字" * 4000))
        await rig.play(host_turn())
        assert rig.kinds == ["artifact_update", "artifact_update", "host_decision"]


async def test_only_a_checkpoint_gets_a_schema(autojump_clock):
    async with open_rig() as rig:
        await rig.play(round_summary())
        await rig.play(final_synthesis(requestId="r2"))
        assert [bool(request.output_schema) for request in rig.agent.requests] == [True, False]


async def test_a_dead_link_holds_no_slot_and_a_cancel_revokes_what_waits(autojump_clock):
    async with open_rig() as rig:
        rig.latency = 100
        rig.agent.will(TextDelta("m", "One"), 1, "One")
        await rig.play(assignment())
        assert rig.pool.statistics().active == 0
        await rig.play(cancel(), wait=500)
        assert rig.messages == []


async def test_words_that_the_service_refuses_become_an_error(autojump_clock):
    async with open_rig() as rig:
        rig.refuses = lambda frame: "Rude" in frame.get("content", "")
        rig.agent.will(TextDelta("m", "Rude"), 1, TextDelta("m", " words"), 1, "Rude words")
        await rig.play(assignment())
        assert rig.kinds == ["model_error"]
