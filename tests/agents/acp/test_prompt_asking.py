"""Questions and plans, as agents other than OpenCode send them."""

from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
import pytest
import trio

from claw.agents.acp import wire
from claw.agents.acp.prompt import RunningPrompt
from claw.agents.acp.quirks import Quirks
from claw.agents.inquiries import for_model
from claw.config.profiles import Profile
from claw.core.inquiries import Response
from claw.core.turns import Planned, Todo, Todos, TurnRequest, Workspace
from tests.agents.acp.chat import COLOUR, Chat

CHOICE = {"properties": {"q0": {"type": "string", "enum": ["Red", "Blue"]}}, "required": ["q0"]}


@asynccontextmanager
async def running(chat, cancel=lambda: None):
    async with trio.open_nursery() as nursery:
        request = TurnRequest("", Workspace(Path("/project")), **chat.fields)
        yield RunningPrompt(request, Profile(name="a"), Quirks(), nursery, "s", cancel)
        nursery.cancel_scope.cancel()


def permission(**call):
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    return msgspec.convert({"sessionId": "s", "toolCall": call, "options": options}, wire.ApprovalRequest)


@pytest.mark.parametrize(
    ("response", "action", "told"),
    [
        (Response("Blue", (1,)), "accept", None),
        (Response("Tangerine"), "cancel", "Tangerine"),
        ("timed_out", "cancel", for_model("timed_out")),
        ("skipped", "decline", for_model("skipped")),
    ],
)
async def test_what_a_form_cannot_say_goes_in_a_further_prompt(autojump_clock, response, action, told):
    async with running(Chat(response)) as turn:
        turn.receive(wire.Update("tool_call", tool_call_id="c", raw_input={"questions": [COLOUR]}))
        reply = await turn.fill_in(wire.Elicitation("s", "Which?", tool_call_id="c", requested_schema=CHOICE))
        assert (reply["action"], turn.has_more_to_say) == (action, told is not None)
        assert (await turn.follow_up()).endswith(told) if told else reply["content"] == {"q0": "Blue"}


async def test_a_form_that_is_an_approval_is_never_put_as_a_question(autojump_clock):
    async with running(chat := Chat(Response("yes"))) as turn:
        form = wire.Elicitation("s", "Run it?", meta={"codex_approval_kind": "mcp_tool_call"})
        assert await turn.fill_in(form) == {"action": "decline"} and not chat.asked


async def test_qwens_question_gets_its_answers_with_the_permission(autojump_clock):
    meta, arguments = {"qwenInteractionKind": "user_question"}, {"questions": [COLOUR, COLOUR]}
    async with running(Chat(Response("Tangerine"), "skipped")) as turn:
        reply = await turn.decide(permission(kind="think", rawInput=arguments, _meta=meta))
    assert reply["answers"] == {"0": "Tangerine", "1": for_model("skipped")}


async def test_a_question_outlasts_the_agents_patience_with_a_tool(autojump_clock):
    cancelled, answered = trio.Event(), trio.Event()
    async with running(chat := Chat(answered, Response("Tangerine")), cancelled.set) as turn:
        assert not (await turn.call_tool("ask_user", {"questions": []})).ok
        async with trio.open_nursery() as client:
            client.start_soon(turn.call_tool, "ask_user", {"questions": [COLOUR]})
            await cancelled.wait()
            client.cancel_scope.cancel()
        await trio.sleep(3600)
        answered.set()
        assert (await turn.follow_up()).endswith("Answer: Tangerine") and not chat.withdrawn


async def test_a_task_that_ends_in_a_plan_says_so(autojump_clock):
    async with running(Chat()) as turn:
        turn.receive(wire.Update("plan", entries=[wire.PlanEntry("Look", "completed")]))
        reply = await turn.decide(permission(kind="switch_mode", rawInput={"plan": "The plan."}))
    assert (reply, turn.machine.conclude(wire.PromptReply("cancelled"))) == (wire.CANCELLED, "The plan.")
    assert turn.machine.take_events() == [Todos((Todo("Look", "done"),)), Planned()]
