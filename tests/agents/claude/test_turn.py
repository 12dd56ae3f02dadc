import msgspec

from claw.agents.claude.turn import TurnMachine
from claw.agents.claude.wire import Line
from claw.core.turns import Failure, Planned, TurnStarted

STARTED = {"type": "command_lifecycle", "command_uuid": "mine", "state": "started"}


def fed(*messages):
    turn = TurnMachine("mine", "m")
    for message in messages:
        turn.receive(msgspec.convert({"session_id": "s", **message}, Line))
    return turn


def test_the_result_of_an_unprompted_turn_is_not_the_answer():
    turn = fed({"type": "result", "result": "a task ended"}, STARTED, {"type": "result", "result": "yours"})
    assert (turn.outcome, turn.take_events()) == ("yours", [TurnStarted("s", "m")])


def test_a_bad_key_is_not_retried_for_long():
    retry = {"type": "system", "subtype": "api_retry", "error_status": 401}
    assert fed(STARTED, {**retry, "attempt": 1}).outcome is None
    assert fed(STARTED, {**retry, "attempt": 2}).outcome.failure is Failure.SIGNED_OUT


def test_a_version_that_cannot_name_its_turns_is_refused():
    assert fed({"type": "system", "subtype": "init"}).outcome.failure is Failure.CANNOT_START


def test_a_plan_without_a_file_is_what_the_model_last_said():
    turn = fed(STARTED, {"type": "assistant", "message": {"content": [{"type": "text", "text": "1. Test"}]}})
    turn.take_plan("", is_unasked=True)
    turn.receive(Line("result", is_error=True, terminal_reason="aborted_tools"))
    assert turn.outcome == "1. Test" and Planned() in turn.take_events()
