"""Questions, plans and claw's tools, on the real Claude Code."""

import json
import sys
from pathlib import Path

import pytest
import trio
import trio.testing
from msgspec.structs import replace

from claw.agents.approvals import NOBODY_ANSWERED
from claw.agents.claude import wire
from claw.agents.claude.arguments import command_line_for
from claw.agents.claude.requests import RequestHandler
from claw.agents.claude.turn import TurnMachine
from claw.agents.inquiries import WHY_NO_RESPONSE
from claw.core.inquiries import Inquiry, Option, Response
from claw.core.turns import UNANSWERED, Planned, Tool, ToolActivity, ToolResult, TurnRequest, Workspace
from tests.agents.claude.scripts import PLAN, heard, in_order, planning, put, question
from tests.agents.test_contract_approvals import Owner, tool
from tests.fakes import mcp_forms
from tests.fakes.model import Call

real = pytest.mark.agent_binary


class Person:
    def __init__(self, *responses):
        self.responses, self.asked = list(responses), []

    async def __call__(self, inquiry):
        self.asked.append(inquiry)
        return self.responses.pop(0)


def in_chat():
    return {"ask": Person(), "on_afterword": print}


@real
@pytest.mark.parametrize("fields", [{}, {"access": "read", "purpose": "plan"}])
async def test_the_model_gets_each_answer_or_why_there_is_none(rig, fields):
    person = Person(Response("红, Blue", (0, 1)), "skipped", "timed_out")
    questions = [question("Colours?", "红", "Blue", several=True), *(question(q, "a", "b") for q in "XYZ")]
    rig.model.script = in_order(Call("AskUserQuestion", {"questions": questions}))
    async with rig.serving():
        answer = await rig.ask("Paint it", ask=person, **fields)
    options = (Option("红", "About 红"), Option("Blue", "About Blue"))
    assert person.asked[0] == Inquiry("Colours?", options, takes_several=True)
    assert len(person.asked) == 3 and '"Colours?"="红, Blue"' in answer
    for name, why in (("X", "skipped"), ("Y", "timed_out"), ("Z", "timed_out")):
        assert f'"{name}"="[No answer. {WHY_NO_RESPONSE[why]}]"' in answer


@real
async def test_an_approval_that_times_out_is_no_refusal(rig):
    async with rig.serving():
        assert NOBODY_ANSWERED in await rig.ask("[[shell:touch made]]", approve=Owner(UNANSWERED))
    assert not (rig.folder / "made").exists()


@real
async def test_an_mcp_server_gets_its_form_filled_in(rig):
    servers = {"forms": {"command": sys.executable, "args": [mcp_forms.__file__]}}
    put(rig.home / ".claude/.claude.json", json.dumps({"mcpServers": servers}))
    rig.settings, order = {"allow_tools": ("forms/*",)}, tool("mcp__forms__order")
    person = Person(Response("large", (1,)), "timed_out")
    async with rig.serving():
        assert '"content": {"size": "large"}' in await rig.ask(order, ask=person)
        assert '"cancel"' in await rig.ask(order, rig.thread, ask=person)
    assert (person.asked[0].text, person.asked[0].server) == ("What shall I order?\n\nSize", "forms")


async def test_a_question_that_is_withdrawn_is_no_longer_asked():
    waiting, sent = set(), []

    async def ask(inquiry):
        waiting.add(inquiry.text)
        try:
            await trio.sleep_forever()
        finally:
            waiting.remove(inquiry.text)

    request = TurnRequest("", Workspace(Path("/nonexistent")), ask=ask)
    async with trio.open_nursery() as nursery:
        handler = RequestHandler(request, TurnMachine("", ""), None, None, nursery, sent.append)
        for name in ("a", "b"):
            asked = wire.ControlRequest("can_use_tool", "AskUserQuestion", {"questions": [question(name)]})
            handler.take(wire.Line("control_request", request_id=name, request=asked))
        await trio.testing.wait_all_tasks_blocked()
        handler.withdraw("a")
        await trio.testing.wait_all_tasks_blocked()
        assert waiting == {"b"}
        handler.close()
    assert [each["response"]["response"]["behavior"] for each in sent] == ["deny", "deny"]


@real
@pytest.mark.parametrize("sandbox", [None, False])
async def test_a_plan_is_the_answer_and_only_a_later_task_may_write(rig, sandbox):
    rig.profile, made = replace(rig.profile, sandbox=sandbox), rig.folder / "made"
    writes = [Call("Write", {"file_path": str(path), "content": "x"}) for path in (made, rig.home / "made")]
    writes.append(Call("Write", {"file_path": f"{rig.home}/.claude/plans/../made.md", "content": "x"}))
    async with rig.serving():
        await rig.ask("Hello", **in_chat())
        rig.model.script = planning(*writes, Call("Bash", {"command": "touch made"}))
        assert await rig.ask("Fix it", rig.thread, access="read", purpose="plan", **in_chat()) == PLAN
        assert not rig.seen(Planned) and not list(rig.scratch.glob("**/made*"))
        rig.model.script = in_order(writes[0])
        await rig.ask("Go ahead", rig.thread, **in_chat())
        assert made.exists() and "Exited Plan Mode" in heard(rig)


@real
async def test_a_plan_that_it_makes_by_itself_waits_for_approval_if_anybody_can_give_it(rig):
    write = Call("Write", {"file_path": str(rig.folder / "made"), "content": "x"})
    async with rig.serving():
        rig.model.script = planning(Call("EnterPlanMode", {}))
        assert await rig.ask("Fix it", access="edit", **in_chat()) == PLAN
        assert rig.seen(Planned) == [Planned()]
        assert "failed" not in [each.status for each in rig.seen(ToolActivity)]
        rig.model.script = in_order(write, Call("Bash", {"command": "touch more"}))
        assert "/access develop" in await rig.ask("Go ahead", rig.thread, access="edit", **in_chat())
        assert (rig.folder / "made").exists() and "Exited Plan Mode" in heard(rig)
        rig.model.script = planning(Call("EnterPlanMode", {}))
        assert "approved" in await rig.ask("A task from another agent", access="edit")
        assert not rig.seen(Planned)


@real
async def test_a_read_only_turn_reaches_the_model_that_the_users_settings_name(rig):
    moved = {name: value for name, value in rig.profile.env.items() if name.endswith("_API_KEY")}
    put(rig.home / ".claude/settings.json", json.dumps({"env": moved, "model": "fable"}))
    rig.profile = replace(rig.profile, env={k: v for k, v in rig.profile.env.items() if k not in moved})
    async with rig.serving():
        await rig.ask("Hello", access="read", purpose="plan")
    assert "fable" in rig.model.requests[-1].body["model"]


@real
async def test_a_key_in_the_users_helper_stays_out_of_the_process_list(rig):
    key = rig.profile.env["ANTHROPIC_API_KEY"]
    put(rig.home / ".claude/settings.json", json.dumps({"apiKeyHelper": f"echo '{key}'"}))
    rig.profile = replace(rig.profile, env={k: v for k, v in rig.profile.env.items() if v != key})
    request = TurnRequest("", Workspace(rig.folder).at("read"))
    assert key not in str((await command_line_for(rig.profile, rig.environ, request)).argv)
    async with rig.serving():
        assert await rig.ask("Hello", access="read") == "echo: Hello"


@real
async def test_claws_tools_need_no_consent_and_belong_to_the_running_turn(rig):
    def sending(result):
        async def send(arguments):
            return replace(result, text=f"{result.text} {arguments['path']}")

        return (Tool("send_file", "Send a file.", {"type": "object"}, send),)

    prompt = tool("mcp__claw__send_file", path="a.txt")
    async with rig.serving():
        for access in (None, "read", "develop"):
            assert await rig.ask(prompt, access=access, tools=sending(ToolResult("Sent"))) == (
                "tool said: Sent a.txt"
            )
            assert "mcp__claw__send_file" in rig.model.requests[-2].tools
        tools = sending(ToolResult("Too large:", ok=False))
        assert "Too large: a.txt" in await rig.ask(prompt, rig.thread, access="develop", tools=tools)
        assert [(each.label, each.status) for each in rig.seen(ToolActivity)][-1] == ("send_file", "failed")
        await rig.ask("Just talk", toolless=True, tools=tools)
        assert not rig.model.requests[-1].tools
        await rig.ask("Discuss", sandbox="read-only", unlisted=True)
        assert set(rig.model.requests[-1].tools) - {"DeferredToolPlaceholder"} == {"Read", "Glob", "Grep"}
