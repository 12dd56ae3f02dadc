"""Every control, used from a chat, on the real Codex, Claude Code and OpenCode with the scripted model."""

import itertools
import json
import threading
import time
from contextlib import asynccontextmanager

import pytest
import trio
from msgspec.structs import replace

from claw.agents.approvals import NOBODY_ANSWERED
from claw.agents.inquiries import WHY_NO_RESPONSE
from claw.agents.registry import Registry
from claw.app import Account, App
from claw.chat.access import Policy
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ended, File, Progress, Question
from claw.core.turns import Todo, Workspace
from claw.store.store import open_store
from tests.agents.claude.scripts import in_order, put
from tests.agents.codex.rig import CODEX, until
from tests.agents.rig import Rig
from tests.fakes.model import MODEL, Call, Fail, ModelMock, Say, shell
from tests.fakes.world import FakeLink
from tests.outside_tmp import folder_outside_tmp

pytestmark = [pytest.mark.agent_binary, pytest.mark.timeout(600)]

CHAT = ChatKey("im", "private", "alice")
OPTIONS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
COLOUR = {"header": "Colour", "question": "Which colour?", "options": OPTIONS}

# How each agent's model, files and settings differ.
ASK = {
    "builtin": Call("request_user_input", {"questions": [COLOUR | {"id": "colour"}]}),
    "claude": Call("AskUserQuestion", {"questions": [COLOUR | {"multiSelect": False}]}),
    "acp": Call("claw_ask_user", {"questions": [COLOUR]}),
}
TICK_OFF = {
    "builtin": [Call("update_plan", {"plan": [{"step": "Test it", "status": "completed"}]})],
    "claude": [
        Call("TaskCreate", {"subject": "Test it", "description": "-"}),
        Call("TaskUpdate", {"taskId": "1", "status": "completed"}),
    ],
    "acp": [Call("todowrite", {"todos": [{"content": "Test it", "status": "completed", "priority": "low"}]})],
}
SEND_FILE = {"builtin": "send_file", "claude": "mcp__claw__send_file", "acp": "claw_send_file"}
CUSTOM_COMMAND = {
    "builtin": ".agents/skills/greet/SKILL.md",
    "claude": ".claude/commands/greet.md",
    "acp": ".opencode/commands/greet.md",
}
OTHER_MODEL = {"builtin": "gpt-6-sol", "claude": "opus", "acp": "mock/deep"}


class Phone(FakeLink):
    """The owner's private chat, on a link with buttons and previews."""

    def __init__(self, rig):
        super().__init__(buttons=True, preview_every=0.01)
        self.rig, self.kind, self.model, self.folder = rig, rig.kind, rig.model, rig.folder
        self._ids = itertools.count()
        self._read = 0  # what was sent before the person's last message or press

    def items(self, kind):
        return [item for _, item in self.sent[self._read :] if isinstance(item, kind)]

    async def type(self, text, *, pressed=False):
        self._read, ref = len(self.sent), MessageRef(f"m{next(self._ids)}", "alice", time.time())
        await self.port.hand_on(Message(chat=CHAT, ref=ref, text=text, pressed=pressed))
        return ref

    async def reply_to(self, ref):
        def ended():
            return [item for _, item in self.sent if isinstance(item, Ended) and item.ref == ref]

        await until(ended)
        return ended()[0].markdown

    async def ask(self, text):
        return await self.reply_to(await self.type(text))

    async def button(self, label):
        def found():
            return [
                each for item in self.items(Question) for each in item.buttons if each.label.endswith(label)
            ]

        await until(found)
        return found()[0]

    async def press(self, label):
        return await self.type((await self.button(label)).command, pressed=True)

    @property
    def heard(self):
        """All that the model got in its last call."""
        return json.dumps(self.model.requests[-1].body, ensure_ascii=False)


@pytest.fixture(params=["builtin", "claude", "acp"])
def rig(request):
    with folder_outside_tmp() as scratch, ModelMock() as model:
        rig = Rig(request.param, scratch, model)
        if rig.kind == "acp":  # it knows a context's size, a cost and efforts only from its settings
            config = json.loads(rig.profile.env["OPENCODE_CONFIG_CONTENT"])
            priced = {"limit": {"context": 100_000, "output": 1000}, "cost": {"input": 1, "output": 2}}
            deep = priced | {"variants": {name: {"reasoningEffort": name} for name in ("low", "high")}}
            config["provider"]["mock"]["models"] = {MODEL: priced, "deep": deep}
            env = rig.profile.env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
            rig.profile = replace(rig.profile, env=env)
        yield rig
        assert not model.errors


@asynccontextmanager
async def chatting(rig, level, **settings):
    """All of claw, with the chat switched to the rig's agent."""
    profiles, phone, done = ProfileFile(rig.scratch / "profiles.json"), Phone(rig), trio.Event()
    profiles.save([rig.profile] if rig.profile else [])
    settings = Settings(
        paths=Paths(rig.scratch / "claw/config.json"),
        workspace=Workspace(rig.folder).at(level),
        codex_bin=CODEX if rig.kind == "builtin" else rig.scratch / "absent",
        **settings,
    )
    with open_store(settings.paths.store) as store:
        agents = Registry(settings, profiles, rig.environ, store.thread_history)
        app = App(settings, store, agents, {"im": Account(phone, Policy(("alice",)))}, profiles=profiles)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(app.serve, done.wait)
            await until(lambda: phone.port)
            await phone.ask("/agent")
            if rig.profile:
                await phone.press(rig.kind)
            yield phone
            done.set()
    assert not rig.processes()


async def test_it_asks_plans_revises_and_then_works_through_its_list(rig):
    made, may_finish = rig.folder / "made.txt", threading.Event()

    def write(request):
        """By the shell, if the agent still offers that."""
        if isinstance(call := shell(request, "echo 好 > made.txt"), Call):
            return call
        path = "file_path" if rig.kind == "claude" else "filePath"
        return Call("Write" if rig.kind == "claude" else "write", {path: str(made), "content": "好\n"})

    def when_allowed(_):
        may_finish.wait(60)
        return Say("Finished.")

    def is_ticked_off():
        return any(each.todos == (Todo("Test it", "done"),) for each in phone.items(Progress))

    async with chatting(rig, "develop") as phone:
        rig.model.script = in_order(write)
        await phone.ask("/plan try to write")
        assert rig.model.requests and not made.exists()

        rig.model.script = in_order(ASK[rig.kind], Say("1. Paint it"))
        task = await phone.type("/plan paint the shed")
        blue = await phone.button("Blue")
        assert "an answer to `Which colour?`" in await phone.ask("/status")
        await phone.type(blue.command, pressed=True)
        assert (await phone.reply_to(task)).endswith("1. Paint it")
        assert "Blue" in rig.model.requests[-1].tool_output

        await phone.press("Revise")
        rig.model.script = in_order(Say("1. Sand it\n2. Paint it"))
        assert (await phone.ask("sand it first")).endswith("2. Paint it")
        assert "Only plan this" in rig.model.requests[-1].prompt

        send = Call(SEND_FILE[rig.kind], {"path": "made.txt"})
        rig.model.script = in_order(ASK[rig.kind], write, send, *TICK_OFF[rig.kind], when_allowed)
        approval = await phone.press("Approve")
        await phone.button("Red")
        await phone.type("a pale 绿色, please")
        await until(is_ticked_off)
        may_finish.set()
        assert (await phone.reply_to(approval)).endswith("Finished.")
        assert "Sand it" in phone.heard and "a pale 绿色, please" in phone.heard
        assert made.read_text() == "好\n"
        assert [file.name for file in phone.items(File)] == ["made.txt"]


async def test_a_timeout_tells_the_model_that_nobody_answered(rig):
    async with chatting(rig, "edit", approvals="ask", question_timeout=0.2) as phone:
        rig.model.script = in_order(ASK[rig.kind])
        await phone.ask("paint the shed")
        assert WHY_NO_RESPONSE["timed_out"] in phone.heard

        rig.model.script = None
        await phone.ask("[[escalate:touch ../outside]]")
        await phone.ask("what happened?")  # OpenCode ends its turn at a refusal
        assert NOBODY_ANSWERED in phone.heard
        assert not (rig.scratch / "outside").exists()


@pytest.mark.parametrize("button", ["Blue", "Deny"], ids=["question", "approval"])
async def test_a_stop_while_it_waits_for_an_answer_calls_the_model_no_more(rig, button):
    is_question = button == "Blue"
    async with chatting(rig, "edit", approvals="ask") as phone:
        for _ in range(6):  # it is a race, which one try could win by luck
            rig.model.script = in_order(ASK[rig.kind]) if is_question else None
            await phone.type("paint the shed" if is_question else "[[escalate:touch ../outside]]")
            await phone.button(button)
            calls, rig.model.script = len(rig.model.requests), None
            await phone.ask("/stop")
            await phone.ask("are you there?")
            assert [each.prompt[-14:] for each in rig.model.requests[calls:]] == ["are you there?"]


@pytest.mark.parametrize("rig", ["claude", "acp"], indirect=True)
async def test_a_command_that_is_not_loaded_at_read_says_what_it_needs(rig):
    put(rig.folder / CUSTOM_COMMAND[rig.kind], "Greet warmly. $ARGUMENTS")
    skill = (rig.folder / CUSTOM_COMMAND[rig.kind]).parents[1] / "skills/wide/SKILL.md"
    put(skill, "---\nname: wide\ndescription: Wide\n---\nGo wide.")
    async with chatting(rig, "edit") as phone:
        await phone.ask("/access read")
        for typed in "/wide", "/greet Bob", "/greet Bob and Carol", "//greet", "/help greet":
            assert "It needs `/access edit`." in await phone.ask(typed)
        assert "Did you mean `/greet`?" in await phone.ask("/greeet")
        assert "These need `/access edit`: `/greet /wide`" in await phone.ask("/help agent")
        assert not rig.model.requests
        await phone.ask("/access edit")
        await phone.ask("/greet Bob")
        assert "Greet warmly. Bob" in phone.heard


async def test_its_models_commands_usage_and_threads_are_in_reach(rig):
    put(rig.folder / CUSTOM_COMMAND[rig.kind], "---\nname: greet\ndescription: Say hello\n---\nGreet warmly.")
    await trio.run_process(["git", "init", "-q"], cwd=rig.folder, env=rig.environ | {"PATH": "/usr/bin:/bin"})
    requests, other = rig.model.requests, OTHER_MODEL[rig.kind]
    async with chatting(rig, "develop") as phone:
        assert await phone.ask("/etc/hosts is wrong") != ""
        assert requests[-1].prompt.endswith("/etc/hosts is wrong")

        await phone.ask("/model")
        await phone.press(other)
        await phone.press("high" if rig.kind != "claude" else "low")
        await phone.ask("hello")
        body = requests[-1].body
        effort = body.get("reasoning_effort") or (body.get("reasoning") or body["output_config"])["effort"]
        assert other.removeprefix("mock/") in body["model"]
        assert effort == ("high" if rig.kind != "claude" else "low")

        usage = await phone.ask("/usage")
        assert "% full" in usage and " in, " in usage
        assert ("Cost" in usage) == (rig.kind != "builtin")

        calls = len(requests)
        assert "/greet" in await phone.ask("/help agent")
        assert "Did you mean `/greet`?" in await phone.ask("/gret")
        assert len(requests) == calls
        await phone.ask("/greet")
        assert "Greet warmly." in phone.heard

        rig.model.script = lambda _: Say("The apricot summary.")
        assert "apricot" in await phone.ask("/review")
        assert "review" in phone.heard.lower() and not requests[-1].prompt.startswith("/review")
        assert "Compacted" in await phone.ask("/compact")
        usage = await phone.ask("/usage")
        assert ("Context: compacted" if rig.kind == "acp" else "Context: ") in usage
        await phone.ask("go on")
        assert "% full" in await phone.ask("/usage")
        assert "apricot summary" in phone.heard and "echo: hello" not in phone.heard

        title = "A scripted thread" if rig.kind == "acp" else "/etc/hosts is wrong"
        await phone.ask("/clear")
        await phone.ask("afresh")
        assert "apricot" not in phone.heard
        # Titles are left out if the agent is slow, as it can be on a busy machine.
        while title not in await phone.ask("/sessions"):
            pass
        await phone.ask("/switch 2")

        rig.model.script = lambda _: Fail(400)
        await phone.ask("once more")
        rig.model.script = None
        assert (await phone.reply_to(await phone.press("Retry"))).endswith("once more")
        assert "apricot summary" in phone.heard
