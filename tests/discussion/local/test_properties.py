"""Whatever agents and the user do, a table ends, keeps to its cap, and gives its minutes at most once."""

from collections import Counter
from contextlib import suppress

import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.roundtable import Checkpoint, Minutes, RoundBegan, RoundtableFailed, SeatSpec, Spoke
from claw.core.turns import BUILTIN, AgentError, Failure, TextDelta
from claw.discussion.local.cast import cast
from claw.discussion.local.orders import Order
from claw.discussion.local.record import Record
from claw.discussion.local.rules import Rules
from claw.discussion.replies import ArtifactUpdate, Completed, Decision, Delta, NodeError
from tests.discussion.local.rig import open_rig, plays
from tests.discussion.rig import WORKSPACE

REPLIES = {
    "delta": lambda head: Delta(head, "a", "So", 0),
    "spoke": lambda head: Completed(head, "a", "So be it"),
    "summed": lambda head: Decision(head, {"decision": "checkpoint", "recommendation": "finish"}),
    "piece": lambda head: ArtifactUpdate(head, "markdown", "T", "# T", 0, is_final=True, piece=0),
    "finished": lambda head: Decision(head, {"decision": "finish"}),
    "failed": lambda head: NodeError(head, "model_error"),
}
MOVES = [*REPLIES, *REPLIES, *["spoke"] * 6, *["round"] * 4, "finish", "interject"]
TURNS = {
    "answer": plays,
    "slow": lambda request: [TextDelta("a", "So"), 3, *plays(request)],
    "prose": lambda _request: ["No JSON"],
    "blank": lambda _request: [" "],
    "error": lambda _request: [1, AgentError(Failure.MODEL_ERROR)],
    "hang": lambda _request: [10**6],
}


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    seats=st.integers(2, 4),
    cap=st.integers(1, 3),
    moves=st.lists(
        st.tuples(st.sampled_from(MOVES), st.sampled_from([1, 1, 1, 2])), min_size=20, max_size=60
    ),
    stop_at=st.integers(0, 120),
)
def test_the_rules_under_any_order_of_replies_even_stale_ones(seats, cap, moves, stop_at):
    members, host = cast([SeatSpec(BUILTIN)] * seats, "en")
    rules = Rules(Record(version=1, topic="T", language="en", cap=cap, members=members, host=host), "t")
    effects, orders = [], []

    def note(new):
        effects.extend(new)
        orders.extend(one.work.envelope for one in new if isinstance(one, Order))
        return new

    for number, (move, age) in enumerate(moves):
        if number == stop_at:
            rules.stop()
        new = []
        if move == "interject":
            rules.interject("But")
        elif move not in REPLIES:
            new = note(rules.begin_round("") if move == "round" else rules.begin_minutes())
        elif len(orders) >= age:
            new = note(rules.take(REPLIES[move](orders[-age])))
            assert age == 1 or not new
        assert number < stop_at or all(isinstance(one, RoundtableFailed) for one in new)
    for _ in range(2 * seats + 2):  # enough failures to end whatever is under way
        note(rules.take(REPLIES["failed"](orders[-1])) if orders else [])

    assert not orders or not rules.take(REPLIES["failed"](orders[-1]))
    assert len(orders) <= cap * 2 * (seats + 1) + 2
    for kind in (RoundBegan, Checkpoint):
        rounds = [one.round for one in effects if isinstance(one, kind)]
        assert rounds == list(range(1, cap + 1))[: len(rounds)]
    assert set(Counter((one.round, one.speaker) for one in effects if isinstance(one, Spoke)).values()) <= {1}
    assert sum(isinstance(one, Minutes) for one in effects) <= 1


@settings(max_examples=60, deadline=None, derandomize=True)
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

    async def heckle(table):
        await trio.sleep(0.5)
        table.interject("But")

    async def main():
        async with open_rig() as rig, trio.open_nursery() as nursery:
            rig.codex.script_for = rig.claude.script_for = lambda one: TURNS[next(script, "answer")](one)
            table = rig.convene(rounds=cap)
            for call, stop_after in [("round", None), *calls, ("finish", None)]:
                if call == "resume":
                    table = rig.tables.resume(table.save(), WORKSPACE)
                    continue
                nursery.start_soon(heckle, table)
                scope = trio.CancelScope() if stop_after is None else trio.move_on_after(stop_after)
                with suppress(RoundtableFailed), trio.fail_after(1000), scope:
                    outcomes.append(await (table.play_round if call == "round" else table.finish)(rig.emit))
                await trio.testing.wait_all_tasks_blocked()
                assert (rig.codex.running, rig.claude.running, *rig.pool.statistics()) == (0, 0, 0, 0)

    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
    checkpoints = [(one.round, one.may_continue) for one in outcomes if isinstance(one, Checkpoint)]
    assert checkpoints == [(number, number < cap) for number in range(1, cap + 1)][: len(checkpoints)]
    assert not any(isinstance(one, Minutes) for one in outcomes[:-1])
    if checkpoints and all(stop_after is None for _, stop_after in calls):
        assert isinstance(outcomes[-1], Minutes)
