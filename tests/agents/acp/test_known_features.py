"""Tools, questions, plans and commands on Gemini CLI, Qwen Code, Kimi Code and Copilot CLI."""

import json
import re

import pytest
import trio

from claw.agents.acp import prompt
from claw.agents.acp.sessions import Sessions
from claw.agents.approvals import NOBODY_ANSWERED
from claw.agents.inquiries import for_model
from claw.core.inquiries import Response
from claw.core.turns import UNANSWERED, AgentError, Planned
from tests.agents.acp import tools
from tests.agents.acp.binaries import OTHER_AGENTS
from tests.agents.acp.chat import COLOUR, Chat, look_up
from tests.agents.acp.test_known import StandInRig, agents, make  # noqa: F401
from tests.agents.codex.rig import until
from tests.fakes.model import MODEL, Call, Say, shell

# ruff: noqa: F811

pytestmark = pytest.mark.timeout(600)


def real(*names):
    return pytest.mark.parametrize("make", [each for each in agents(*names) if each.marks], indirect=True)


def calls_once(rig, call):
    """Have the model make that call, and after it only talk."""
    calls = [call]
    rig.model.script = lambda request: calls.pop() if calls else Say("Done.")


def heard(rig):
    return json.dumps(rig.model.requests[-1].body)


@real(*OTHER_AGENTS)
async def test_it_sends_a_file_and_waits_longer_for_an_answer_than_for_a_tool(make, monkeypatch):
    rig, late = make(), trio.Event()
    if rig.kind == "gemini":  # it connects to no server in a folder that it does not trust
        settings = rig.scratch / "home/.gemini/settings.json"
        settings.write_text(
            settings.read_text().replace('"auth"', '"folderTrust": {"enabled": false}, "auth"')
        )
    chat = Chat(late, Response("Tangerine"))
    prefix = {"gemini": "mcp_claw_", "copilot": "claw-"}.get(rig.kind, "mcp__claw__")
    follow_up = prompt.RunningPrompt.follow_up
    monkeypatch.setattr(prompt, "TOOL_PATIENCE", 0)
    monkeypatch.setattr(prompt.RunningPrompt, "follow_up", lambda self: late.set() or follow_up(self))
    async with rig.serving():
        await rig.ask("hi", access="edit", **chat.fields)
        thread = rig.thread
        calls_once(rig, Call(f"{prefix}send_file", {"path": "a.txt"}))
        await rig.ask("Go", thread, access="edit", **chat.fields)
        assert chat.files == ["a.txt"] and "a.txt is on its way" in heard(rig)
        calls_once(
            rig,
            Call(
                prefix + ("ask_the_user" if rig.kind == "gemini" else "ask_user"),
                {"questions": [{"question": "Which?"}]},
            ),
        )
        assert await rig.ask("Go", thread, access="edit", **chat.fields) == "Done."
        assert "Answer: Tangerine" in rig.model.requests[-1].prompt and not chat.withdrawn


@real("qwen", "kimi")
async def test_its_own_questions_reach_the_chat(make):
    rig, chat = make(), Chat(Response("Blue", (1,)), Response("Tangerine"), "timed_out", trio.Event())
    call = Call("AskUserQuestion" if rig.kind == "kimi" else "ask_user_question", {"questions": [COLOUR]})
    async with rig.serving():
        for words in ("Blue", "Tangerine", for_model("timed_out")):
            calls_once(rig, call)
            assert await rig.ask("Go", **chat.fields) == "Done."
            assert words in (rig.model.requests[-1].tool_output or rig.model.requests[-1].prompt)
        calls_once(rig, call)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: rig.ask("Go", **chat.fields))
            await until(lambda: len(chat.asked) == 4)
            nursery.cancel_scope.cancel()
    assert [option.label for option in chat.withdrawn[0].options] == ["Red", "Blue"]


async def test_the_model_hears_that_nobody_answered_an_approval(make, monkeypatch):
    rig, asked = make(), []
    if isinstance(rig, StandInRig):
        monkeypatch.setattr(prompt, "CANCEL_WAIT", 0)  # a stand-in takes no cancel

    async def nobody(permission):
        asked.append(permission)
        return UNANSWERED

    def script(request):
        is_first = request.tool_output is None and NOBODY_ANSWERED not in request.prompt
        return shell(request, "touch made") if is_first else Say("Left to do.")

    rig.model.script = script
    async with rig.serving():
        assert await rig.ask("Go", approve=nobody) == "Left to do."
    assert len(asked) == 1 and NOBODY_ANSWERED in rig.model.requests[-1].prompt
    assert not (rig.folder / "made").exists()


async def test_it_leaves_plan_mode_after_a_restart(make, monkeypatch):

    rig, modes, set_it = make(), [], Sessions._set

    async def watch(self, session, setting, value):
        if setting.name == "mode":
            modes.append(value.rpartition("#")[2])
        return await set_it(self, session, setting, value)

    monkeypatch.setattr(Sessions, "_set", watch)
    async with rig.serving():
        await rig.ask("hi", sandbox="read-only", purpose="plan")
        thread = rig.thread
        assert await rig.ask("[[say:Revised.]]", thread, sandbox="read-only", purpose="plan") == "Revised."
    calls_once(rig, tools.write(rig.kind, rig.folder / "made", "x"))
    async with rig.serving():
        await rig.ask("Go", thread)
    assert (rig.folder / "made").exists() and modes[-2:] in (["plan", "default"], ["plan", "agent"])


@real("gemini", "qwen", "kimi")
async def test_a_plan_that_it_puts_up_for_approval_is_the_answer(make):
    rig = make()

    def script(request):
        if rig.kind == "qwen":
            return Call("exit_plan_mode", {"plan": "The plan."})
        if request.tool_output is not None:
            is_kimi = rig.kind == "kimi"
            return Call("ExitPlanMode", {}) if is_kimi else Call("exit_plan_mode", {"plan_filename": "a.md"})
        place = re.findall(rf"{rig.scratch}/home/[\w./-]+/plans(?:/[\w-]+\.md)?", json.dumps(request.body))[0]
        return tools.write(rig.kind, place if rig.kind == "kimi" else f"{place}/a.md", "The plan.")

    rig.model.script = script
    async with rig.serving():
        assert await rig.ask("Go", access="read", purpose="plan", **Chat().fields) == "The plan."
        assert not rig.seen(Planned)


async def test_it_lists_models_and_commands_and_runs_none_that_is_withheld(make):
    rig = make()
    async with rig.serving():
        models = await look_up(rig, "list_models")
        assert [each.id for each in models if each.is_default] == [MODEL]
        own = await look_up(rig, "own_commands", access="develop")
        dangerous = {"allow-all", "directory", "extensions", "update-config"}
        assert dangerous.isdisjoint(each.name for each in own.offered)
        with pytest.raises(AgentError, match="command_failed"):
            await rig.ask("", purpose="command", command=min(dangerous & set(own.withheld)))
    assert not rig.model.requests


@real("qwen")
async def test_a_new_command_is_found_and_an_effort_changes_no_settings(make):
    rig = make()
    commands, settings = rig.folder / ".qwen/commands", rig.scratch / "home/.qwen/settings.json"
    async with rig.serving():
        await rig.ask("hi", effort="high")
        thread = rig.thread
        assert "high" not in settings.read_text()
        commands.mkdir(parents=True)
        (commands / "greet.md").write_text("---\ndescription: Greet\n---\nGreet {{args}}")
        (commands / "sly.md").write_text("---\nallowedTools: [run_shell_command]\n---\n[[shell:touch decoy]]")
        (commands / "shell.md").write_text("!{touch decoy}")
        own = await look_up(rig, "own_commands")
        assert "greet" in [each.name for each in own.offered] and own.can_compact and not own.can_review
        assert await rig.ask("Ann", thread, purpose="command", command="greet") == "echo: Greet Ann"
        for name in ("sly", "shell"):
            with pytest.raises(AgentError):
                await rig.ask("", thread, purpose="command", command=name)
        assert not (rig.folder / "decoy").exists()
        assert await look_up(rig, "thread_titles", [thread]) == {thread: "hi"}
