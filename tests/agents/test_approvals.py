"""Asking for consent, on the real programs and the scripted model."""

import json

import pytest
import trio

from tests.agents.codex.rig import until
from tests.agents.rig import Rig
from tests.fakes.model import Call, ModelMock, Say


class Owner:
    """Gives these answers in turn, and then none."""

    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []
        self.pondering, self.spared = trio.Event(), trio.Event()

    async def __call__(self, permission):
        self.asked.append(permission)
        if self.answers:
            return self.answers.pop(0)
        self.pondering.set()
        try:
            await trio.sleep_forever()
        finally:
            self.spared.set()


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
        assert await outcome(owner := Owner("deny"), None) == (1, 0)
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
            await owner.pondering.wait()
            nursery.cancel_scope.cancel()
        assert owner.spared.is_set()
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
