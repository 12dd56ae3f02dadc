"""The real Codex's questions and MCP forms, and what its model hears when nobody answers."""

import json
import sys

import pytest
import trio
from msgspec.structs import replace
from trio.testing import wait_all_tasks_blocked

from claw.agents.approvals import NOBODY_ANSWERED
from claw.agents.codex import wire
from claw.agents.codex.requests import RequestHandler
from claw.agents.inquiries import WHY_NO_RESPONSE
from claw.agents.rpc import IncomingRequest, Rpc
from claw.core.inquiries import Inquiry, Option, Response
from claw.core.turns import UNANSWERED, Remark, TurnRequest, Workspace
from tests.agents.codex.rig import until
from tests.agents.codex.test_requests_approvals import NOTE, removing
from tests.fakes import mcp_forms
from tests.fakes.model import Call, Say

OPTIONS = [{"label": "红", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
COLOUR = {"id": "colour", "header": "Colour", "question": "Which colour?", "options": OPTIONS}
KEY = COLOUR | {"id": "key", "question": "Your key?", "isSecret": True}
ASYNC = Call("request_user_input_async", {"questions": [{"title": "Which?", "options": ["Red", "Blue"]}]}, "")
ASYNC_MODEL = "gpt-6.2-sol"


def asking(*questions):
    return f"[[tool:request_user_input {json.dumps({'questions': questions})} ]]"


def ordering(**form):
    return f"[[tool:mcp__forms.order {json.dumps(form)} ]]"


class Person:
    """Gives these answers in order, and then none at all."""

    def __init__(self, *answers):
        self.answers, self.asked, self.withdrawn = list(answers), [], 0

    async def __call__(self, inquiry):
        self.asked.append(inquiry)
        if self.answers:
            return self.answers.pop(0)
        try:
            await trio.sleep_forever()
        finally:
            self.withdrawn += 1


@pytest.mark.parametrize("purpose", ["task", "plan"])
async def test_the_model_gets_each_answer_or_the_reason_for_none(rig, purpose):
    person = Person(Response("青色"), "secret")
    async with rig.serving() as agent:
        answer = await rig.turn(agent, asking(COLOUR, KEY), purpose=purpose, ask=person)
    first = Inquiry("Which colour?", (Option("红", "Warm"), Option("Blue", "Cool")))
    assert person.asked == [first, replace(first, text="Your key?", is_secret=True)]
    answers = json.loads(answer.removeprefix("tool said: "))["answers"]
    assert answers["colour"]["answers"] == ["青色"]
    assert WHY_NO_RESPONSE["secret"] in answers["key"]["answers"][0]


async def test_a_thread_is_loaded_again_only_to_gain_questions(rig, monkeypatch):
    sent, request = [], Rpc.request
    monkeypatch.setattr(Rpc, "request", lambda *args: sent.append(args[1]) or request(*args))
    async with rig.serving() as agent:
        assert "unavailable" in await rig.turn(agent, asking(COLOUR))
        assert "teal" in await rig.turn(agent, asking(COLOUR), rig.thread, ask=Person(Response("teal")))
        sent.clear()
        assert await rig.turn(agent, asking(COLOUR), rig.thread) == 'tool said: {"answers":{}}'
        await rig.turn(agent, "hi", rig.thread, ask=Person())
        assert sent == ["turn/start"] * 2


async def test_a_stop_withdraws_the_question_and_calls_no_model(rig):
    person = Person()
    async with rig.serving() as agent:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: rig.turn(agent, asking(COLOUR), ask=person))
            await until(lambda: person.asked)
            nursery.cancel_scope.cancel()
        assert await rig.turn(agent, "next", rig.thread, ask=person) == "echo: next"
    assert (person.withdrawn, len(rig.model.requests)) == (1, 2)


@pytest.mark.parametrize("sign", ["serverRequest/resolved", "item/completed"])
async def test_a_form_that_is_withdrawn_is_no_longer_asked(tmp_path, sign):
    person, replies = Person(), []

    def notice(call, request=None):
        return wire.Notification("t", item=wire.Item("mcpToolCall", call, server="forms"), request_id=request)

    async with trio.open_nursery() as nursery:
        handler = RequestHandler(TurnRequest("", Workspace(tmp_path), ask=person), None, nursery)
        for call in "ab":
            handler.receive("item/started", notice(call))
        incoming = IncomingRequest(wire.ELICITATION, b"", lambda result: replies.append(result), 7)
        handler.elicit(wire.Elicitation("t", "forms", message="Sure?"), incoming)
        for call, request, withdrawn in (("a", 6, 0), ("b", 7, 1)):
            await wait_all_tasks_blocked()
            handler.receive(sign, notice(call, request))
            await wait_all_tasks_blocked()
            assert person.withdrawn == withdrawn
    assert replies == [wire.CANCEL_TOOL] * (sign == "item/completed")


async def test_the_answer_to_a_question_that_does_not_wait_joins_the_turn(rig):
    def script(request):
        if request.prompt != "go":
            return None
        return ASYNC if request.tool_output is None else Say([], end="hang")

    rig.model.script, person = script, Person(Response("Blue", (1,)))
    async with rig.serving() as agent:
        assert await rig.turn(agent, "go", model=ASYNC_MODEL, ask=person) == "echo: > Which?\n\nBlue"
    assert person.asked == [Inquiry("Which?", (Option("Red"), Option("Blue")))]
    assert not rig.seen(Remark)


@pytest.mark.parametrize("ask", [Person(), None])
async def test_a_question_that_its_turn_outruns_is_left_as_text(rig, ask):
    rig.model.script = lambda request: ASYNC if request.tool_output is None else Say("Done")
    async with rig.serving() as agent:
        assert await rig.turn(agent, "go", model=ASYNC_MODEL, ask=ask) == "Done"
    assert rig.seen(Remark) == [Remark("Which?\n- Red\n- Blue")]


async def test_an_mcp_servers_form_is_filled_in_with_approvals_off(box):
    box.configure(
        f'[mcp_servers.forms]\ncommand = "{sys.executable}"\nargs = ["{mcp_forms.__file__}"]\nrequired = true'
    )
    person = Person(Response("large", (1,)), "timed_out", Response("yes"))

    async def order(level=None, ask=person, **form):
        return await box.run(agent, replace(box.request(ordering(**form), level), ask=ask))

    async with box.serving() as agent:
        assert '{"action": "accept", "content": {"size": "large"}}' in await order()
        assert '"cancel"' in await order("edit")
        assert '"accept"' in await order(mode="url", url="https://shop.test/pay", elicitationId="1")
        assert '"decline"' in await order(_meta={"codex_approval_kind": "other"})
        assert '"decline"' in await order(ask=None)
        assert "unsupported call" in await order("read")
    assert [(inquiry.server, inquiry.text.splitlines()[-1]) for inquiry in person.asked] == [
        *[("forms", "Size")] * 2,
        ("forms", "https://shop.test/pay"),
    ]


@pytest.mark.parametrize("options", [{}, {"level": "edit"}, {"sandbox": "danger-full-access"}])
async def test_a_turn_that_takes_questions_may_do_just_what_one_without_them_may(box, calls, options):
    # With this, Codex would ask about an MCP call as if its model had a question.
    config = box.config.read_text()
    box.config.write_text(config.replace("[features]", "[features]\ntool_call_mcp_elicitation = false"))
    person, outcomes = Person(*[Response("Allow", (0,))] * 3), []
    async with box.serving() as agent:
        for ask in (None, person):
            calls.unlink(missing_ok=True)
            await box.run(agent, replace(box.request(NOTE, **options), ask=ask))
            outcomes.append((calls.exists(), box.blocked))
            for prompt in (removing(box, sandbox_permissions="require_escalated"), removing(box)):
                await box.run(agent, replace(box.request(prompt, **options), ask=ask))
                assert (box.folder / "build").exists()
    assert outcomes[0] == outcomes[1]
    assert not person.asked
    assert "The user was not asked" in box.heard()


@pytest.mark.parametrize("step", ["command", "edit", "tool"])
async def test_an_approval_that_times_out_is_not_the_users_refusal(box, calls, step):
    made = box.outside / "made"
    patch = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {made}\n+hi\n*** End Patch\nEOF"
    prompt = {"command": f"[[escalate:touch {made}]]", "edit": f"[[shell:{patch}]]", "tool": NOTE}[step]
    async with box.serving() as agent:
        for consent in ("deny", UNANSWERED):
            box.model.requests.clear()
            await box.run(agent, box.request(prompt, consent=consent))
            assert (len(box.asked), len(box.model.requests)) == (1, 2)
            last = json.dumps(box.model.requests[-1].body["input"][-1])
            assert (NOBODY_ANSWERED in last) == (consent is UNANSWERED)
    assert not (made.exists() or calls.exists())
