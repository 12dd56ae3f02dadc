"""The pure parts: a turn's life, families of threads, and errors."""

import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.agents import details
from claw.agents.codex import failures
from claw.agents.codex.family import Families
from claw.agents.codex.turn import MAX_DETAIL, MAX_EVENTS, TurnMachine
from claw.agents.codex.wire import Item, Notice, Turn, TurnError
from claw.core.turns import Failure, Remark, TextDelta, TextDropped, TurnStarted, Working

VECTORS = Path(__file__).parents[2] / "vectors/agents"


def message(stage, name, text="", thread="t", turn="1", **fields):
    return f"item/{stage}", Notice(thread, turn, item=Item("agentMessage", name, text=text, **fields))


def delta(name, text):
    return "item/agentMessage/delta", Notice("t", "1", item_id=name, delta=text)


def started(thread, turn, root=None):
    return "turn/started", Notice(thread, turn=Turn(turn, root_turn_id=root))


def completed(thread="t", turn="1"):
    return "turn/completed", Notice(thread, turn=Turn(turn, "completed"))


def fed(*notifications):
    machine = TurnMachine("t", "m")
    machine.accepted("1")
    assert machine.take_events() == [TurnStarted("t", "m")]
    for notification in notifications:
        machine.receive(*notification)
    return machine


@given(st.lists(st.lists(st.text("a字 ", min_size=1)), min_size=1), st.booleans(), st.data())
def test_a_reader_at_any_pace_sees_only_the_last_attempt(attempts, announced, data):
    machine, shown = fed(), {}
    whole = "".join(attempts[-1])
    script = []
    for name, chunks in enumerate(attempts):
        script += [("error", Notice("t", "1"))] if announced and name else []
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
    output = "item/commandExecution/outputDelta", Notice("t", "1", item_id="c", delta="y\n" * 999)
    [activity] = fed(("item/started", Notice("t", "1", item=item)), *[output] * 99).take_events()
    assert (activity.status, len(activity.detail)) == ("running", MAX_DETAIL)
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


def test_a_family_holds_sub_agents_however_they_become_known():
    def activity(parent, child):
        return "item/completed", Notice(parent, item=Item("subAgentActivity", "i", agent_thread_id=child))

    families = Families()
    for notification in (
        *(started("t", "1"), started("stranger", "2")),
        *(started("early", "3"), activity("t", "early"), activity("early", "t")),
        *(started("unnamed", "4", root="1"), activity("early", "grandchild"), completed()),
    ):
        families.receive(*notification)
    assert families.running("t") == {"early": "3", "unnamed": "4"}
    assert families.expects_more("t")
    families.forget("t")
    assert families.members("t") == ["t"]
    assert families.running("stranger") == {"stranger": "2"}


@pytest.mark.parametrize(
    ("info", "failure"),
    [
        ("unauthorized", Failure.SIGNED_OUT),
        ("usageLimitExceeded", Failure.RATE_LIMITED),
        ("contextWindowExceeded", Failure.CONTEXT_FULL),
        ({"httpConnectionFailed": {"httpStatusCode": None}}, Failure.MODEL_ERROR),
        (None, Failure.MODEL_ERROR),
    ],
)
def test_errors_are_named(info, failure):
    assert failures.from_turn(TurnError("", info)).failure is failure


@pytest.mark.parametrize(
    "secret", ["https://hush.example/v1", "Bearer hush", "api_key=hush", "密钥sk-hush", "hush" * 8]
)
def test_a_detail_is_short_and_holds_no_address_or_key(secret):
    detail = failures.from_turn(TurnError(f"Bad\ngateway {secret} " + "so " * 200)).detail
    assert detail.startswith("Bad gateway")
    assert "hush" not in detail
    assert len(detail) <= details.MAX_DETAIL


@pytest.mark.skipif(not VECTORS.is_dir(), reason="no recorded transcripts")
@pytest.mark.parametrize("name", ["plain", "tool", "steer", "approval", "error", "interrupt"])
def test_recorded_turns_end_as_codex_says(name):
    machines, ended = {}, 0
    for line in (VECTORS / f"codex-app-server-{name}.jsonl").read_text().splitlines():
        said = json.loads(line).get("msg")
        if not isinstance(said, dict) or "id" in said or not said.get("params", {}).get("threadId"):
            continue
        notice = msgspec.convert(said["params"], Notice)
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
