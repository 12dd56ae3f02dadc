"""Whole roundtables of scripted agents."""

import json
from contextlib import suppress

import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.roundtable import (
    Checkpoint,
    Minutes,
    RoundBegan,
    RoundtableFailed,
    SeatFailed,
    SeatSpec,
    Speaker,
    Speaking,
    Spoke,
)
from claw.core.turns import BUILTIN, AgentError, Failure, TextDelta, Working, Workspace
from claw.discussion.local.record import MAX_INTERJECTION_LENGTH, MAX_INTERJECTIONS
from tests.discussion.local.rig import open_rig, plays
from tests.discussion.rig import WORKSPACE, run_on_mock_clock
from tests.discussion.samples import finish
from tests.fakes.model.roundtable import roundtable_request

SIGNED_OUT = AgentError(Failure.SIGNED_OUT, "401")
TURNS = {
    "answer": plays,
    "slow": lambda request: [TextDelta("a", "So"), 3, *plays(request)],
    "prose": lambda _request: ["No JSON"],
    "blank": lambda _request: [" "],
    "error": lambda _request: [1, AgentError(Failure.MODEL_ERROR)],
    "hang": lambda _request: [10**6],
}


async def test_seats_speak_in_order_and_hear_what_came_before(autojump_clock):
    async with open_rig() as rig:
        roundtable = rig.convene()
        first = await roundtable.play_round(rig.emit)
        roundtable.interject("Mind the cost")
        await roundtable.play_round(rig.emit, "price")
        minutes = await roundtable.finish(rig.emit)
    assert rig.seen(RoundBegan) == [RoundBegan(1), RoundBegan(2, "price")]
    assert [(one.speaker.name, one.markdown) for one in rig.seen(Spoke)][1:4] == [
        ("Claude", "As Skeptic, in round 1 I have heard 1 contributions."),
        ("Codex 2", "As poet, in round 1 I have heard 2 contributions."),
        ("Codex 1", "As Architect, in round 2 I have heard 3 contributions. Noted: price; Mind the cost"),
    ]
    assert "- **Claude** (Skeptic): As Skeptic" in first.markdown
    assert "**Disputes**\n\n- Whether a cache is needed." in first.markdown
    assert minutes.markdown.startswith("# Tea\n\n## Round 1")
    assert minutes.markdown.endswith("then measure.\n")


async def test_seats_only_read_and_each_has_its_own_thread_and_model(autojump_clock):
    async with open_rig() as rig:
        roundtable = rig.convene()
        for _ in range(2):
            await roundtable.play_round(rig.emit)
    for request in rig.codex.requests + rig.claude.requests:
        assert request.workspace == Workspace(WORKSPACE.folder, "read-only")
        assert (request.toolless, request.tools, request.approve) == (False, (), None)
        assert "You may read and search its files" in request.prompt
    assert [(one.thread, one.model) for one in rig.codex.requests[3:]] == [
        ("thread-1", "big"),
        ("thread-2", "small"),
        ("thread-3", "big"),
    ]
    assert [one.model for one in rig.claude.requests] == [None, None]
    assert rig.claude.commands_ended == ["thread-1", "thread-1"]


async def test_an_agent_that_can_no_longer_be_confined_is_not_run(autojump_clock):
    async with open_rig() as rig:
        roundtable = rig.convene()
        rig.pool.agents.reads_only = lambda name: name == BUILTIN
        await roundtable.play_round(rig.emit)
    assert not rig.claude.requests
    assert [one.failure for one in rig.seen(SeatFailed)] == [Failure.NO_SUCH_AGENT] * 2


async def test_a_failing_seat_is_retried_then_skipped_and_another_agent_hosts(autojump_clock):
    async with open_rig() as rig:
        rig.codex.script_for = lambda _request: [SIGNED_OUT]
        checkpoint = await rig.convene([SeatSpec(BUILTIN), SeatSpec("claude")]).play_round(rig.emit)
    assert rig.seen(SeatFailed) == [
        SeatFailed(1, Speaker("Codex", "Architect"), BUILTIN, Failure.SIGNED_OUT, "401", skipped)
        for skipped in (False, True)
    ]
    assert "Start small." in checkpoint.markdown


async def test_silence_fails_a_seat_but_long_work_does_not(autojump_clock):
    async with open_rig() as rig:
        rig.claude.will(TextDelta("a", "Lost"), 101, "Too late")
        rig.claude.will(90, Working(), 90, TextDelta("b", "Slow"), 90, "Slow but sure")
        await rig.convene().play_round(rig.emit)
    assert [(one.failure, one.skipped) for one in rig.seen(SeatFailed)] == [(Failure.SILENT, False)]
    assert [one.text for one in rig.seen(Speaking) if one.text] == ["Lost", "Slow"]
    assert rig.seen(Spoke)[1].markdown == "Slow but sure"


async def test_without_a_host_checkpoints_and_minutes_are_still_made(autojump_clock):
    async with open_rig() as rig:
        rig.codex.script_for = lambda one: ["Hm"] if "phase" in roundtable_request(one.prompt) else plays(one)
        roundtable = rig.convene(language="zh")
        checkpoint = await roundtable.play_round(rig.emit)
        minutes = await roundtable.finish(rig.emit)
    assert [(one.speaker.name, one.failure) for one in rig.seen(SeatFailed)] == [("主持人", None)] * 4
    assert "**Claude**（质疑者）：作为质疑者" in checkpoint.markdown
    assert minutes.markdown.startswith(f"# Tea\n\n## 第 1 轮\n\n{checkpoint.markdown}\n\n## 综合方案")


async def test_a_silent_first_round_fails_but_a_later_one_keeps_the_roundtable(autojump_clock):
    async with open_rig() as rig:
        roundtable = rig.convene()
        await roundtable.play_round(rig.emit)
        rig.codex.script_for = rig.claude.script_for = lambda _request: [SIGNED_OUT]
        assert (
            await roundtable.play_round(rig.emit)
        ).markdown == "None of the agents could answer in this round."
        assert "Start small." in (await roundtable.finish(rig.emit)).markdown
        with pytest.raises(RoundtableFailed):
            await rig.convene().play_round(rig.emit)


async def test_long_minutes_arrive_whole_and_only_once(autojump_clock):
    content = "# Tea\n" + "茶 \n" * 20_000
    async with open_rig() as rig:
        roundtable = rig.convene()
        await roundtable.play_round(rig.emit)
        rig.codex.will(finish(content))
        assert (await roundtable.finish(rig.emit)).markdown == content
        for again in (roundtable, rig.roundtables.resume(roundtable.save(), WORKSPACE)):
            with pytest.raises(RoundtableFailed):
                await again.finish(rig.emit)


async def test_a_stop_ends_the_agent_and_the_last_checkpoint_can_be_resumed(autojump_clock):
    async with open_rig() as rig:
        roundtable = rig.convene(rounds=2)
        await roundtable.play_round(rig.emit)
        roundtable.interject("Green")
        rig.claude.will(50, "Never")
        with trio.move_on_after(10):
            await roundtable.play_round(rig.emit)
        assert rig.claude.running == 0
        resumed = rig.roundtables.resume(roundtable.save(), WORKSPACE)
        checkpoint = await resumed.play_round(rig.emit)
    assert resumed.speakers == roundtable.speakers
    assert (checkpoint.round, checkpoint.may_continue) == (2, False)
    assert rig.seen(Spoke)[-3].markdown.endswith("heard 3 contributions. Noted: Green")


def stretched_to_nine_rounds(saved):
    """A record of two rounds, as if its first had been played eight times. Playing them all is slow."""
    record = json.loads(saved)
    for key in ("said", "summaries"):
        record[key] = [
            entry | {"round": number}
            for number in range(1, 10)
            for entry in record[key]
            if entry["round"] == (2 if number == 9 else 1)
        ]
    return json.dumps(record).encode()


async def test_the_fullest_roundtable_still_fits_its_prompts_and_its_record(autojump_clock):
    async with open_rig() as rig:
        rig.codex.script_for = lambda one: plays(one) if one.output_schema else ["茶" * 40_000]
        roundtable = rig.convene([SeatSpec(BUILTIN)] * 6, rounds=99)
        assert not roundtable.interject("x" * (MAX_INTERJECTION_LENGTH + 1))
        for _ in range(2):
            await roundtable.play_round(rig.emit)
        roundtable = rig.roundtables.resume(stretched_to_nine_rounds(roundtable.save()), WORKSPACE)
        taken = [roundtable.interject("茶" * MAX_INTERJECTION_LENGTH) for _ in range(MAX_INTERJECTIONS + 1)]
        assert not (await roundtable.play_round(rig.emit)).may_continue
    assert taken == [True] * MAX_INTERJECTIONS + [False]
    assert not rig.seen(SeatFailed)
    assert len(roundtable.save()) < 2**21


@settings(max_examples=30)
@given(
    cap=st.integers(1, 3),
    turns=st.lists(st.sampled_from(list(TURNS)), max_size=25),
    calls=st.lists(
        st.tuples(
            st.sampled_from(["round", "round", "finish", "resume"]), st.sampled_from([None] * 3 + [0, 2, 50])
        ),
        max_size=7,
    ),
)
def test_the_coordinator_under_any_failures_interjections_and_stops(cap, turns, calls):
    script, outcomes = iter(turns), []

    async def interject_soon(roundtable):
        await trio.sleep(0.5)
        roundtable.interject("But")

    async def main():
        async with open_rig() as rig, trio.open_nursery() as nursery:
            rig.codex.script_for = rig.claude.script_for = lambda one: TURNS[next(script, "answer")](one)
            roundtable = rig.convene(rounds=cap)
            for call, stop_after in [("round", None), *calls, ("finish", None)]:
                if call == "resume":
                    roundtable = rig.roundtables.resume(roundtable.save(), WORKSPACE)
                    continue
                nursery.start_soon(interject_soon, roundtable)
                scope = trio.CancelScope() if stop_after is None else trio.move_on_after(stop_after)
                with suppress(RoundtableFailed), trio.fail_after(1000), scope:
                    outcomes.append(
                        await (roundtable.play_round if call == "round" else roundtable.finish)(rig.emit)
                    )
                await trio.testing.wait_all_tasks_blocked()
                assert (rig.codex.running, rig.claude.running, *rig.pool.statistics()) == (0, 0, 0, 0)

    run_on_mock_clock(main)
    checkpoints = [(one.round, one.may_continue) for one in outcomes if isinstance(one, Checkpoint)]
    assert checkpoints == [(number, number < cap) for number in range(1, cap + 1)][: len(checkpoints)]
    assert not any(isinstance(one, Minutes) for one in outcomes[:-1])
    if checkpoints and all(stop_after is None for _, stop_after in calls):
        assert isinstance(outcomes[-1], Minutes)
