"""Whatever replies come, a roundtable keeps to its rounds, and gives its minutes at most once."""

from collections import Counter
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from claw.core.roundtable import Checkpoint, Minutes, RoundBegan, RoundtableFailed, SeatSpec, Spoke
from claw.core.turns import BUILTIN
from claw.discussion.local.record import new_record
from claw.discussion.local.rules import MemberTurn, Rules
from claw.discussion.replies import ArtifactUpdate, Completed, Decision, Delta, NodeError

REPLIES = {
    "delta": lambda head: Delta(head, "a", "So", 0),
    "spoke": lambda head: Completed(head, "a", "So be it"),
    "summed": lambda head: Decision(head, {"decision": "checkpoint", "recommendation": "finish"}),
    "piece": lambda head: ArtifactUpdate(head, "markdown", "T", "# T", 0, is_final=True, piece=0),
    "finished": lambda head: Decision(head, {"decision": "finish"}),
    "failed": lambda head: NodeError(head, "model_error"),
}
MOVES = [*REPLIES, *REPLIES, *["spoke"] * 6, *["round"] * 4, "finish", "interject"]
AGES = [1, 1, 1, 2]  # a reply is to the latest turn, or to the one before


@settings(max_examples=100)
@given(
    seats=st.integers(2, 4),
    cap=st.integers(1, 3),
    moves=st.lists(st.sampled_from(list(product(MOVES, AGES))), min_size=20, max_size=60),
    stop_at=st.integers(0, 120),
)
def test_the_rules_under_any_order_of_replies_even_stale_ones(seats, cap, moves, stop_at):
    rules = Rules(new_record("T", [SeatSpec(BUILTIN)] * seats, ["Codex"] * seats, "en", cap), "t")
    effects, turns = [], []

    def note(new):
        effects.extend(new)
        turns.extend(one.work.envelope for one in new if isinstance(one, MemberTurn))
        return new

    for number, (move, age) in enumerate(moves):
        if number == stop_at:
            rules.stop()
        new = []
        if move == "interject":
            rules.interject("But")
        elif move not in REPLIES:
            new = note(rules.begin_round("") if move == "round" else rules.begin_minutes())
        elif len(turns) >= age:
            new = note(rules.receive(REPLIES[move](turns[-age])))
            assert age == 1 or not new
        assert number < stop_at or all(isinstance(one, RoundtableFailed) for one in new)
    for _ in range(2 * seats + 2):  # enough failures to end whatever is under way
        note(rules.receive(REPLIES["failed"](turns[-1])) if turns else [])

    assert not turns or not rules.receive(REPLIES["failed"](turns[-1]))
    assert len(turns) <= cap * 2 * (seats + 1) + 2
    for kind in (RoundBegan, Checkpoint):
        rounds = [one.round for one in effects if isinstance(one, kind)]
        assert rounds == list(range(1, cap + 1))[: len(rounds)]
    assert set(Counter((one.round, one.speaker) for one in effects if isinstance(one, Spoke)).values()) <= {1}
    assert sum(isinstance(one, Minutes) for one in effects) <= 1
