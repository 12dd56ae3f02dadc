"""The life of a turn, with scripted notifications."""

import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.agents.codex.turn import MAX_EVENTS, TurnMachine
from claw.agents.codex.wire import Item, Notification, Tokens, TurnState, Usage
from claw.agents.reporting import MAX_TOOL_TEXT
from claw.core.turns import (
    Commentary,
    Failure,
    Remark,
    TextDelta,
    TextDropped,
    TokenUsage,
    TurnStarted,
    Working,
)
from claw.core.usage import ContextUsage

VECTORS = Path(__file__).parents[2] / "vectors/agents"


def message(stage, name, text="", thread="t", turn="1", **fields):
    return f"item/{stage}", Notification(thread, turn, item=Item("agentMessage", name, text=text, **fields))


def delta(name, text):
    return "item/agentMessage/delta", Notification("t", "1", item_id=name, delta=text)


def completed(thread="t", turn="1"):
    return "turn/completed", Notification(thread, turn=TurnState(turn, "completed"))


def fed(*notifications):
    machine = TurnMachine("t", "m")
    machine.accepted("1")
    assert machine.take_events() == [TurnStarted("t", "m")]
    for notification in notifications:
        machine.receive(*notification)
    return machine


@settings(max_examples=60)
@given(st.lists(st.lists(st.text("a字 ", min_size=1)), min_size=1), st.booleans(), st.data())
def test_a_reader_at_any_pace_sees_only_the_last_attempt(attempts, announced, data):
    machine, shown = fed(), {}
    whole = "".join(attempts[-1])
    script = []
    for name, chunks in enumerate(attempts):
        script += [("error", Notification("t", "1"))] if announced and name else []
        script += [message("started", str(name)), *(delta(str(name), chunk) for chunk in chunks)]
    for notification in [*script, message("completed", str(name), whole), completed()]:
        machine.receive(*notification)
        if machine.outcome is not None or data.draw(st.booleans()):
            for event in machine.take_events():
                if isinstance(event, TextDelta):
                    shown[event.item] = shown.get(event.item, "") + event.text
                elif isinstance(event, TextDropped):
                    shown.pop(event.item, None)
    assert "".join(shown.values()) == whole
    assert machine.outcome == (whole if whole.strip() else "")


def test_deltas_coalesce():
    machine = fed(delta("unknown", "x"), message("started", "a"), *[delta("a", "x")] * 5000)
    assert machine.take_events() == [Working(), TextDelta("a", "x" * 5000)]


def test_buffers_are_bounded():
    item = Item("commandExecution", "c", command="yes")
    output = "item/commandExecution/outputDelta", Notification("t", "1", item_id="c", delta="y\n" * 999)
    [activity] = fed(("item/started", Notification("t", "1", item=item)), *[output] * 99).take_events()
    assert (activity.status, len(activity.detail)) == ("running", MAX_TOOL_TEXT)
    assert len(fed(*(message("started", str(n)) for n in range(5000))).take_events()) == MAX_EVENTS


def test_a_mid_turn_message_is_a_remark_and_not_the_answer():
    aside = {"delivery": "async", "phase": "final_answer"}
    machine = fed(
        message("completed", "a", "done"),
        message("started", "b", **aside),
        delta("b", "by the way"),
        message("completed", "b", "by the way", **aside),
        completed(),
    )
    assert machine.take_events() == [Working(), Remark("by the way")]
    assert machine.outcome == "done"


@pytest.mark.parametrize(
    ("phases", "answer"),
    [
        (["commentary", "final_answer", "commentary"], "1"),
        (["partial_answer", "commentary", "final_answer"], "0\n\n2"),
        (["commentary"], "0"),
        ([None, None], "1"),
        ([], ""),
    ],
)
def test_the_answer_is_chosen_by_phase(phases, answer):
    said = (message("completed", str(n), str(n), phase=phase) for n, phase in enumerate(phases))
    assert fed(*said, completed()).outcome == answer


@pytest.mark.parametrize("origin", [{"thread": "child"}, {"turn": "0"}])
def test_sub_agents_and_earlier_turns_are_only_signs_of_life(origin):
    machine = fed(message("completed", "a", "not ours", **origin), completed(**origin))
    assert (machine.take_events(), machine.outcome) == ([Working()], None)
    machine.receive(*completed())
    assert machine.outcome == ""


def test_notifications_may_overtake_the_reply_that_names_the_turn():
    machine = TurnMachine("t", "m")
    for notification in (completed(turn="0"), message("completed", "a", "quick"), completed()):
        machine.receive(*notification)
    machine.accepted("1")
    assert (machine.take_events(), machine.outcome) == ([TurnStarted("t", "m")], "quick")


@pytest.mark.skipif(not VECTORS.is_dir(), reason="no recorded transcripts")
@pytest.mark.parametrize("name", ["plain", "tool", "steer", "approval", "error", "interrupt"])
def test_recorded_turns_end_as_codex_says(name):
    machines, ended = {}, 0
    for line in (VECTORS / f"codex-app-server-{name}.jsonl").read_text().splitlines():
        said = json.loads(line).get("msg")
        if not isinstance(said, dict) or "id" in said or not said.get("params", {}).get("threadId"):
            continue
        notice = msgspec.convert(said["params"], Notification)
        if said["method"] == "turn/started":
            machines[notice.turn.id] = TurnMachine(notice.thread_id, "m")
            machines[notice.turn.id].accepted(notice.turn.id)
        for machine in machines.values():
            machine.receive(said["method"], notice)
        if said["method"] == "turn/completed":
            turn, outcome = said["params"]["turn"], machines[notice.turn.id].outcome
            if turn["status"] == "completed":
                assert outcome == "".join(item["text"] for item in turn["items"])
            else:
                assert outcome.failure in Failure
            ended += 1
    assert ended


def test_a_plan_that_is_written_again_is_shown_once_and_the_last_is_the_answer():
    def plan(stage, text=""):
        return f"item/{stage}", Notification("t", "1", item=Item("plan", "p", text=text))

    def written(text):
        return plan("started"), ("item/plan/delta", Notification("t", "1", item_id="p", delta=text))

    retry = "error", Notification("t", "1")
    machine = fed(*written("cut"), retry, *written("old"), plan("completed", "old"), *written("new"))
    for notification in (plan("completed", "new"), message("completed", "a", "Shall I?"), completed()):
        machine.receive(*notification)
    assert [event for event in machine.take_events() if event != Working()] == [
        *(TextDelta("p", "cut"), TextDropped("p"), TextDelta("p", "old"), TextDropped("p")),
        *(TextDelta("p", "new"), Commentary("Shall I?")),
    ]
    assert machine.outcome == "new"


def test_the_tokens_of_sub_agents_count_but_their_context_does_not():
    def usage(thread, turn, total):
        counts = Usage(Tokens(total), Tokens(10, 5, 15), 100)
        return "thread/tokenUsage/updated", Notification(thread, turn, token_usage=counts)

    events = fed(usage("t", "0", 50), usage("t", "1", 60), usage("child", "7", 10)).take_events()
    assert events == [Working(), TokenUsage(10, 5), ContextUsage(15, 100), TokenUsage(20, 10)]
