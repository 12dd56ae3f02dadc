import json

import pytest
import trio

from claw.core.roundtable import RoundBegan, RoundtableFailed, SeatFailed, SeatSpec, Speaker, Speaking, Spoke
from claw.core.turns import BUILTIN, AgentError, Failure, TextDelta, Working, Workspace
from claw.discussion.decisions import unwrapped
from claw.discussion.local.cast import cast
from claw.discussion.local.record import MAX_INTERJECTION, MAX_INTERJECTIONS
from tests.discussion.local.rig import open_rig, plays
from tests.discussion.rig import WORKSPACE, finish
from tests.fakes.model.roundtable import table_request

SIGNED_OUT = AgentError(Failure.SIGNED_OUT, "401")


async def test_seats_speak_in_order_and_hear_what_came_before(autojump_clock):
    async with open_rig() as rig:
        table = rig.convene()
        first = await table.play_round(rig.emit)
        table.interject("Mind the cost")
        await table.play_round(rig.emit, "price")
        minutes = await table.finish(rig.emit)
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
        table = rig.convene()
        for _ in range(2):
            await table.play_round(rig.emit)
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
    assert rig.claude.swept == ["thread-1", "thread-1"]


async def test_an_agent_that_can_no_longer_be_confined_is_not_run(autojump_clock):
    async with open_rig() as rig:
        table = rig.convene()
        rig.pool.agents.reads_only = lambda name: name == BUILTIN
        await table.play_round(rig.emit)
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
        rig.codex.script_for = lambda one: ["Hm"] if "phase" in table_request(one.prompt) else plays(one)
        table = rig.convene(language="zh")
        checkpoint = await table.play_round(rig.emit)
        minutes = await table.finish(rig.emit)
    assert [(one.speaker.name, one.failure) for one in rig.seen(SeatFailed)] == [("主持人", None)] * 4
    assert "**Claude**（质疑者）：作为质疑者" in checkpoint.markdown
    assert minutes.markdown.startswith(f"# Tea\n\n## 第 1 轮\n\n{checkpoint.markdown}\n\n## 综合方案")


async def test_a_silent_first_round_fails_but_a_later_one_keeps_the_table(autojump_clock):
    async with open_rig() as rig:
        table = rig.convene()
        await table.play_round(rig.emit)
        rig.codex.script_for = rig.claude.script_for = lambda _request: [SIGNED_OUT]
        assert (await table.play_round(rig.emit)).markdown == "Nobody could speak in this round."
        assert "Start small." in (await table.finish(rig.emit)).markdown
        with pytest.raises(RoundtableFailed):
            await rig.convene().play_round(rig.emit)


async def test_long_minutes_arrive_whole_and_only_once(autojump_clock):
    content = "# Tea\n" + "茶 \n" * 20_000
    async with open_rig() as rig:
        table = rig.convene()
        await table.play_round(rig.emit)
        rig.codex.will(finish(content))
        assert (await table.finish(rig.emit)).markdown == content
        for again in (table, rig.tables.resume(table.save(), WORKSPACE)):
            with pytest.raises(RoundtableFailed):
                await again.finish(rig.emit)


async def test_a_stop_ends_the_agent_and_the_last_checkpoint_can_be_resumed(autojump_clock):
    async with open_rig() as rig:
        table = rig.convene(rounds=2)
        await table.play_round(rig.emit)
        table.interject("Green")
        rig.claude.will(50, "Never")
        with trio.move_on_after(10):
            await table.play_round(rig.emit)
        assert rig.claude.running == 0
        resumed = rig.tables.resume(table.save(), WORKSPACE)
        checkpoint = await resumed.play_round(rig.emit)
    assert resumed.speakers == table.speakers
    assert (checkpoint.round, checkpoint.may_continue) == (2, False)
    assert rig.seen(Spoke)[-3].markdown.endswith("heard 3 contributions. Noted: Green")


async def test_a_record_that_is_damaged_or_newer_is_refused():
    async with open_rig() as rig:
        saved = rig.convene().save()
        for bad in (b"", b"\xff", saved[:-5], saved.replace(b'"version":1', b'"version":2')):
            with pytest.raises(RoundtableFailed):
                rig.tables.resume(bad, WORKSPACE)


async def test_the_fullest_table_still_fits_its_prompts_and_its_record(autojump_clock):
    async with open_rig() as rig:
        rig.codex.script_for = lambda one: plays(one) if one.output_schema else ["茶" * 40_000]
        table = rig.convene([SeatSpec(BUILTIN)] * 6, rounds=99)
        assert not table.interject("x" * (MAX_INTERJECTION + 1))
        while (await table.play_round(rig.emit)).round < 9:
            pass
        taken = [table.interject("茶" * MAX_INTERJECTION) for _ in range(MAX_INTERJECTIONS + 1)]
        assert not (await table.play_round(rig.emit)).may_continue
    assert taken == [True] * MAX_INTERJECTIONS + [False]
    assert not rig.seen(SeatFailed)
    assert len(table.save()) < 2**21


def test_names_and_roles_are_distinct():
    wishes = [
        SeatSpec("Host"),
        SeatSpec(BUILTIN),
        SeatSpec("codex", role="ARCHITECT"),
        SeatSpec("Codex 1", role="质疑者"),
    ]
    members, host = cast(wishes, "en")
    assert [one.speaker.name for one in (*members, host)] == [
        "Host 1",
        "Codex 2",
        "Codex 3",
        "Codex 1",
        "Host",
    ]
    assert [one.speaker.role for one in members] == ["Pragmatist", "Tester", "ARCHITECT", "质疑者"]


@pytest.mark.parametrize(
    "form", ["%s", "Here:\n```json\n%s\n```\nDone {ok}", 'Not {"action": "x"} or {"a": b}, but %s {"n": 1}']
)
def test_a_decision_is_found_among_prose(form):
    answer = form % '{"action": "finish", "inner": {"action": "no"}, "text": "a\n```"}'
    assert json.loads(unwrapped(answer)) == {"action": "finish", "inner": {"action": "no"}, "text": "a\n```"}
