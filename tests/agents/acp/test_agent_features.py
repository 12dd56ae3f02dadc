"""Tools, questions, plans, commands, models and usage on the real OpenCode. Each test tells a whole story."""

import json
import subprocess
from contextlib import suppress

import psutil
import pytest
import trio

from claw.agents.acp import agent, tool_server
from claw.agents.acp.prompt import KEEP_PLANNING
from claw.agents.approvals import NOBODY_ANSWERED
from claw.agents.inquiries import for_model
from claw.core.features import ModelOffer
from claw.core.inquiries import Inquiry, Option, Response
from claw.core.turns import (
    UNANSWERED,
    AgentError,
    Todo,
    Todos,
    TokenUsage,
    ToolActivity,
    TurnRequest,
    Workspace,
)
from claw.core.usage import ContextUsage, Cost
from tests.agents.acp import tools
from tests.agents.acp.chat import COLOUR, Chat, call, look_up
from tests.agents.acp.test_agent_sandbox import change_opencode_config
from tests.agents.claude.scripts import in_order
from tests.agents.codex.rig import until
from tests.agents.rig import Rig
from tests.fakes.model import MODEL, Call, Fail, ModelMock, Say
from tests.outside_tmp import folder_outside_tmp

pytestmark = [pytest.mark.agent_binary, pytest.mark.timeout(600)]

ASK = call("claw_ask_user", questions=[COLOUR | {"multiSelect": True}])


@pytest.fixture
def rig():
    with folder_outside_tmp() as scratch, ModelMock() as model:
        rig = Rig("acp", scratch, model)
        subprocess.run(["git", "init", "--quiet", rig.folder], check=True)
        yield rig
        assert not model.errors


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def test_each_chat_gets_its_own_files_at_every_level(rig):
    change_opencode_config(rig, permission={"claw_*": "ask"})
    gate = trio.Event()
    one, other = Chat(gate, Response("Red", (0,))), Chat()
    async with rig.serving():
        for access in (None, "read", "edit", "full"):
            answer = await rig.ask(call("claw_send_file", path=str(access)), access=access, **one.fields)
            assert answer == f"tool said: {access} is on its way."
        thread = rig.thread
        await rig.ask(call("claw_send_file", path="after"), access="full", **other.fields)
        await rig.ask(call("claw_send_file", path="back"), thread, access="full", **one.fields)

        async with trio.open_nursery() as nursery:
            request = TurnRequest(ASK, Workspace(rig.folder).at("full"), thread, **one.fields)
            nursery.start_soon(rig.agent.run_turn, request, lambda _: None)
            await until(lambda: one.asked)
            await rig.ask(call("claw_send_file", path="meanwhile"), access="full", **other.fields)
            gate.set()
        assert one.files == ["None", "read", "edit", "full", "back"]
        assert other.files == ["after", "meanwhile"]

        await rig.ask("hi", access="read", toolless=True, **one.fields)
        assert not [name for name in rig.model.requests[-1].tools if name.startswith(("claw", "todo"))]


async def test_the_model_hears_the_answer_or_that_nobody_answered(rig, monkeypatch):
    change_opencode_config(rig, experimental={"mcp_timeout": 10_000})  # it also limits connecting
    monkeypatch.setattr(tool_server, "PROGRESS_EVERY", 0.1)
    late, event_of = trio.Event(), tool_server._event

    def count_progress(**members):
        if members.get("params", {}).get("progress", 0) > 110:  # by then the timeout has passed
            late.set()
        return event_of(**members)

    monkeypatch.setattr(tool_server, "_event", count_progress)
    chat = Chat(late, Response("Red, Blue", (0, 1)), "timed_out", trio.Event())
    async with rig.serving():
        await rig.ask(ASK, access="edit", **chat.fields)
        options = (Option("Red", "warm"), Option("Blue", "cool"))
        assert chat.asked == [Inquiry("Which colour?", options, takes_several=True)]
        assert rig.model.requests[-1].tool_output == "Question: Which colour?\nAnswer: Red, Blue"
        await rig.ask(ASK, thread := rig.thread, access="edit", **chat.fields)
        assert rig.model.requests[-1].tool_output.endswith(for_model("timed_out"))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: rig.ask(ASK, thread, access="edit", **chat.fields))
            await until(lambda: len(chat.asked) == 3)
            nursery.cancel_scope.cancel()
        assert len(chat.withdrawn) == 1

        async def nobody(permission):
            return UNANSWERED

        answer = await rig.ask("[[shell:touch made]]", thread, access="edit", approve=nobody, **chat.fields)
        assert answer.endswith(NOBODY_ANSWERED) and not (rig.folder / "made").exists()
        assert "rejected" not in json.dumps(rig.model.requests[-1].body["messages"][1:])


async def test_a_plan_changes_nothing_and_is_carried_out_after_a_restart(rig):
    permissive = {"*": "allow", "bash": "allow", "edit": "allow", "skill": "allow"}
    put(
        rig.scratch / "home/.config/opencode/opencode.json",
        json.dumps({"agent": {"plan": {"permission": permissive}}}),
    )
    chat, made = Chat(), rig.folder / "made"
    write = call("write", **tools.write("acp", made, "x").arguments)
    todos = [
        {"content": name, "status": name, "priority": "low"}
        for name in ("completed", "in_progress", "cancelled")
    ]
    async with rig.serving():
        await rig.ask(call("todowrite", todos=todos), access="read", purpose="plan", **chat.fields)
        assert rig.seen(Todos) == [Todos((Todo("completed", "done"), Todo("in_progress", "running")))]
        assert not rig.seen(ToolActivity)  # the list is no step
        last, thread = rig.model.requests[-1], rig.thread
        assert "Plan mode ACTIVE" in json.dumps(last.body)
        assert {"bash", "task", "skill"}.isdisjoint(last.tools) and {"read", "claw_ask_user"} <= set(
            last.tools
        )
        answer = await rig.ask(write, thread, access="read", purpose="plan", **chat.fields)
        assert answer.endswith(KEEP_PLANNING) and not made.exists()
    async with rig.serving():
        await rig.ask(write, thread, access="edit", **chat.fields)
        assert made.exists() and "Plan mode ACTIVE" not in json.dumps(rig.model.requests[-1].body)


async def test_a_compaction_that_does_not_finish_fails_and_the_next_task_runs_once(rig):
    async def compact(reply):
        rig.model.script = lambda _: reply
        return await rig.ask("", thread, access="edit", purpose="compact")

    async def hang_until(interrupt):
        calls = len(rig.model.requests)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(compact_until_it_dies)
            await until(lambda: len(rig.model.requests) > calls)
            interrupt(nursery)

    async def compact_until_it_dies():
        with pytest.raises(AgentError, match="agent_died"):
            await compact(Say("Half a summary", end="hang"))

    async def task_runs_once(words):
        rig.model.script, calls = None, len(rig.model.requests)
        assert await rig.ask(words, thread, access="edit") == f"echo: {words}"
        [asked] = rig.model.requests[calls:]
        history = json.dumps(asked.body["messages"])
        assert history.count(words) == 1 and "tangerine" in history and "Half a summary" not in history

    def kill(_):
        for process in rig.processes():
            for each in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()

    config = json.loads(rig.profile.env["OPENCODE_CONFIG_CONTENT"])
    config["provider"]["mock"]["models"] = {MODEL: {"limit": {"context": 100_000, "output": 1000}}}
    change_opencode_config(rig, **config)
    async with rig.serving():
        await rig.ask("tangerine", access="edit")
        thread = rig.thread
        with pytest.raises(AgentError) as caught:
            await compact(Fail(400))
        assert "scripted 400" in caught.value.detail
        await task_runs_once("after a failure")
        await hang_until(lambda nursery: nursery.cancel_scope.cancel())
        await task_runs_once("after a stop")
        await hang_until(kill)
    async with rig.serving():
        await task_runs_once("after a restart")
        assert await compact(Say("The summary")) == ""
        assert not any((rig.scratch / "home/.local/state/claw/compacting").iterdir())
        rig.model.script = None
        assert await rig.ask("next", thread, access="edit") == "echo: next"
        assert "The summary" in json.dumps(rig.model.requests[-1].body)


async def test_its_commands_run_within_the_chats_access(rig, monkeypatch):
    reads, read_catalog = [], agent.read_catalog
    monkeypatch.setattr(agent, "read_catalog", lambda *given: reads.append(given) or read_catalog(*given))
    commands, fields = rig.folder / ".opencode/commands", Chat().fields
    put(rig.folder / ".opencode/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\n---\nBe tidy.")
    put(rig.folder / "opencode.json", json.dumps({"agent": {"free": {"permission": {"*": "allow"}}}}))
    put(rig.folder / "changed.py", "tangerine = 1\n")

    async def run(purpose, prompt="", command=""):
        return await rig.ask(prompt, thread, access="edit", purpose=purpose, command=command, **fields)

    async with rig.serving():
        assert await rig.ask("/init", access="edit", **fields) == "echo: \N{WORD JOINER}/init"
        thread = rig.thread
        await look_up(rig, "own_commands", access="edit")
        put(commands / "greet.md", "---\ndescription: Greet\nagent: free\n---\nGreet $1 !`touch decoy` $2")
        own = await look_up(rig, "own_commands", access="edit")
        assert {each.name for each in own.offered} == {"init", "greet", "tidy"}
        assert (own.withheld, own.can_compact, own.can_review) == (("customize-opencode",), True, True)

        answer = await run("command", "Ann and !`touch decoy`", "greet")
        assert answer.startswith("echo: Greet Ann [run `touch decoy`") and not (rig.folder / "decoy").exists()
        assert "bash" not in rig.model.requests[-1].tools
        assert "Be tidy." in await run("command", command="tidy")
        await run("review")
        assert (
            "code reviewer" in rig.model.requests[-1].prompt
            and "+tangerine = 1" in rig.model.requests[-1].prompt
        )
        assert "/access develop" not in rig.model.requests[-1].prompt
        await run("review", "HEAD~1")
        assert "`/access develop` lets you run Git" in rig.model.requests[-1].prompt
        with pytest.raises(AgentError, match="command_failed"):
            await run("command", command="customize-opencode")
        assert await look_up(rig, "own_commands", access="edit") == own and len(reads) == 2

        calls = len(rig.model.requests)
        assert await run("compact") == "" and "summary" in rig.model.requests[calls].prompt
        assert await look_up(rig, "thread_titles", [thread, "unknown"], access="edit") == {
            thread: "A scripted thread"
        }
        monkeypatch.setattr(agent, "TITLES_WAIT", 0)  # as if OpenCode were slow to start
        assert await look_up(rig, "thread_titles", [thread, "unknown"]) == {thread: "A scripted thread"}


async def test_a_review_without_a_shell_gets_no_hidden_file_and_runs_nothing(rig):
    def git(*arguments):
        identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.test")
        subprocess.run(["git", *identity, *arguments], cwd=rig.folder, check=True)

    rig.settings["hide"] = ("default", "notes.txt")
    put(rig.folder / "notes.txt", "DECOY\n")
    put(rig.folder / "changed.py", "tangerine = 1\n")
    git("add", ".")
    git("commit", "--quiet", "--message=First")
    put(rig.folder / "notes.txt", "DECOY again\n")
    put(rig.folder / ".env", "KEY=DECOY\n")  # only the owner may be sent this one
    put(rig.folder / "changed.py", "tangerine = 2\n")
    put(rig.folder / ".gitattributes", "*.py filter=mark\n")
    git("config", "filter.mark.clean", "touch ran; cat")
    async with rig.serving():
        await rig.ask("", sandbox="read-only", purpose="review")
    prompt = rig.model.requests[-1].prompt
    assert not (rig.folder / "ran").exists()
    assert "+tangerine = 2" in prompt and "DECOY" not in prompt


async def test_models_and_efforts_are_chosen_and_each_turn_has_its_own_cost(rig):
    config = json.loads(rig.profile.env["OPENCODE_CONFIG_CONTENT"])
    priced = {"limit": {"context": 100_000, "output": 1000}, "cost": {"input": 1000, "output": 2000}}
    efforts = {name: {"reasoningEffort": name} for name in ("low", "high")}
    config["provider"]["mock"]["models"] = {MODEL: priced, "deep": priced | {"variants": efforts}}
    change_opencode_config(rig, **config)

    async def used(thread, access="edit", **fields):
        await rig.ask("hi", thread, access=access, **fields)
        assert (rig.seen(Cost)[-1], rig.seen(ContextUsage)[-1]) == (Cost(0.02), ContextUsage(10, 100_000))
        assert rig.seen(TokenUsage) == [TokenUsage(10, 5)]
        return rig.model.requests[-1].body["model"], rig.model.requests[-1].body.get("reasoning_effort")

    async with rig.serving():
        assert set(await look_up(rig, "list_models", access="edit")) == {
            ModelOffer(f"mock/{MODEL}", MODEL, is_default=True),
            ModelOffer("mock/deep", "deep", ("low", "high")),
        }
        assert await used(None, model="mock/deep", effort="high") == ("deep", "high")
        thread = rig.thread
        assert await used(thread, model="mock/deep") == ("deep", "low")
        assert await used(thread, "develop", effort="high") == (MODEL, None)  # in another process
        listing = await trio.run_process(
            [rig.profile.command, "session", "list"], env=rig.profile.env, cwd=rig.folder, capture_stdout=True
        )
        assert listing.stdout.count(b"ses_") == 1


async def test_the_tokens_of_all_a_turns_calls_are_counted_after_its_answer(rig):
    searches, thread, counts = [Call("glob", {"pattern": f"*.{number}"}) for number in range(9)], None, []
    async with rig.serving():
        for access in None, "read", "edit":
            rig.model.script = in_order(*searches)
            await rig.ask("search", thread, access=access, on_recount=counts.append)
            assert rig.seen(TokenUsage) == [TokenUsage(10, 5, is_partial=True)]
            thread = rig.thread
        rig.model.script = in_order(*searches[:2], Fail(400))
        with pytest.raises(AgentError):
            await rig.ask("search", thread, on_recount=counts.append)
        await until(lambda: len(counts) == 4)
        assert counts == [*[TokenUsage(100, 50)] * 3, TokenUsage(20, 10)]
        assert not rig.real_agent.undercounts_tokens


async def test_tokens_that_cannot_all_be_counted_stay_a_part(rig):
    rig.profile.env["OPENCODE_DB"] = ":memory:"
    rig.model.script, counts = in_order(Call("glob", {"pattern": "*"})), []
    async with rig.serving():
        await rig.ask("search", on_recount=counts.append)
        await until(lambda: rig.real_agent.undercounts_tokens)
    assert not counts
