"""Asking for consent, on the real programs and the scripted model."""

import json

import pytest
import trio

from tests.agents.codex.rig import until
from tests.agents.rig import Rig
from tests.fakes.model import Call, ModelMock, Say, shell

pytestmark = pytest.mark.agent_binary

WAIT = "until test -e go; do sleep 0.02; done"


class Owner:
    """Gives these answers in turn, and then none."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []
        self.waiting, self.withdrawn = trio.Event(), trio.Event()

    async def __call__(self, permission):
        self.asked.append(permission)
        if self.answers:
            return self.answers.pop(0)
        self.waiting.set()
        try:
            await trio.sleep_forever()
        finally:
            self.withdrawn.set()


@pytest.fixture
def rig(request, tmp_path):
    with ModelMock() as model:
        yield Rig(request.param, tmp_path, model)
        assert not model.errors


def tool(name, **arguments):
    return f"[[tool:{name} {json.dumps(arguments)}]]"


@pytest.mark.parametrize("rig", ["builtin", "claude"], indirect=True)
async def test_a_command_runs_only_with_consent(rig):
    log = rig.scratch / "home/日志"
    command = f"echo x >> {log}"
    prompt = f"[[escalate:{command}]]"
    log.touch()

    async def outcome(owner, thread, **fields):
        """How often it asked, and how often the command ran."""
        log.write_text("")
        await rig.ask(prompt, thread, approve=owner, **fields)
        return len(owner.asked if owner else ()), log.read_text().count("x")

    async with rig.serving():
        owner = Owner("deny")
        assert await outcome(owner, None) == (1, 0)
        thread, (asked,) = rig.thread, owner.asked
        assert (asked.kind, asked.folder, asked.reason) == ("command", str(rig.folder), "scripted")
        assert command in asked.subject
        assert await outcome(Owner("once"), thread) == (1, 1)
        assert await outcome(Owner("thread"), thread) == (1, 1)
        assert await outcome(Owner("deny"), thread) == (0, 1)
        assert await outcome(None, thread) == (0, 0)
        assert await outcome(Owner("once"), thread, sandbox="read-only") == (0, 0)
        assert await outcome(Owner("deny"), None) == (1, 0)

        owner = Owner()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(outcome, owner, rig.thread)
            await owner.waiting.wait()
            nursery.cancel_scope.cancel()
        assert owner.withdrawn.is_set()
    assert not log.read_text()
    assert not [*rig.scratch.rglob("*.rules"), *rig.scratch.rglob("settings*.json")]


@pytest.mark.parametrize("rig", ["builtin", "claude", "acp"], indirect=True)
async def test_an_edit_is_shown_as_a_diff(rig):
    path = rig.folder / ".git/笔记"
    path.parent.mkdir()
    patch = f"*** Begin Patch\n*** Add File: {path}\n+one\n+two\n*** End Patch"
    prompt = {
        "builtin": f"[[shell:apply_patch <<'EOF'\n{patch}\nEOF]]",
        "claude": tool("Write", file_path=str(path), content="one\ntwo\n"),
        "acp": tool("write", filePath=str(path), content="one\ntwo\n"),
    }[rig.kind]
    owner = Owner("deny", "once")
    async with rig.serving():
        await rig.ask(prompt, approve=owner)
        assert not path.exists()
        await rig.ask(prompt, rig.thread, approve=owner)
    assert path.read_text() == "one\ntwo\n"
    assert [asked.kind for asked in owner.asked] == ["file", "file"]
    assert f"+++ {path}\n" in owner.asked[0].subject
    assert "\n+one\n+two" in owner.asked[0].subject


@pytest.mark.parametrize("rig", ["builtin", "claude"], indirect=True)
async def test_a_sub_agent_asks_in_the_turn_of_its_parent(rig):
    made, owner = rig.scratch / "made", Owner("once")
    task = f"[[escalate:touch {made}]]"
    spawn = {
        "builtin": Call("multi_agent_v1.spawn_agent", {"message": task}),
        "claude": Call("Agent", {"description": "help", "prompt": task, "run_in_background": False}),
    }[rig.kind]

    def script(request):
        if request.prompt == "delegate":
            return spawn if request.tool_output is None else Say([], end="hang")
        return None

    rig.model.script = script
    async with rig.serving(), trio.open_nursery() as nursery:
        nursery.start_soon(lambda: rig.ask("delegate", approve=owner))
        await until(made.exists)
        nursery.cancel_scope.cancel()
    assert [f"touch {made}" in asked.subject for asked in owner.asked] == [True]


async def see_withdrawn(rig, prompt):
    """The turn goes on, so only the withdrawal can have ended the question."""
    owner = Owner()
    async with rig.serving(), trio.open_nursery() as nursery:
        nursery.start_soon(lambda: rig.ask(prompt, approve=owner))
        await owner.waiting.wait()
        (rig.folder / "go").touch()
        await owner.withdrawn.wait()
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("rig", ["builtin"], indirect=True)
async def test_the_question_of_a_closed_sub_agent_is_withdrawn(rig):
    def script(request):
        if request.prompt == "[[escalate:touch made]]":
            return None
        if request.tool_output is None and request.prompt == "delegate":
            return Call("multi_agent_v1.spawn_agent", {"message": "[[escalate:touch made]]"})
        if "agent_id" in (request.tool_output or ""):
            child.append(json.loads(request.tool_output)["agent_id"])
            return shell(request, WAIT)
        if child:
            return Call("multi_agent_v1.close_agent", {"target": child.pop()})
        return Say([], end="hang")

    child, rig.model.script = [], script
    await see_withdrawn(rig, "delegate")
    assert not (rig.folder / "made").exists()


async def test_a_question_that_a_hook_of_claudes_answers_first_is_withdrawn(tmp_path):
    verdict = {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny"}}
    hook = {"type": "command", "command": f"{WAIT}; echo '{json.dumps({'hookSpecificOutput': verdict})}'"}
    with ModelMock() as model:
        rig = Rig("claude", tmp_path, model, allow=("shell",))
        (rig.folder / ".claude").mkdir()
        settings = {"hooks": {"PermissionRequest": [{"hooks": [hook]}]}}
        (rig.folder / ".claude/settings.json").write_text(json.dumps(settings))
        model.script = lambda request: request.tool_output and Say([], end="hang")
        await see_withdrawn(rig, tool("Write", file_path=str(rig.folder / "made"), content="x"))
    assert not (rig.folder / "made").exists()
