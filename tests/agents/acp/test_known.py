"""Gemini CLI, Qwen Code, Kimi Code and Copilot CLI, each of which reads ACP in its own way.

`make test` runs these on stand-ins, and `make test-agents` on the real programs.
"""

import json
import subprocess
from contextlib import suppress

import pytest
from msgspec.structs import replace

from claw.agents.acp import files
from claw.core.turns import AgentError, Commentary, Failure, Permission, TokenUsage, TurnStarted
from tests.agents.acp import tools
from tests.agents.acp.binaries import OTHER_AGENTS, stand_in
from tests.agents.rig import Rig
from tests.agents.test_contract_approvals import Owner
from tests.fakes.model import MODEL, Call, Fail, ModelMock, Say, shell
from tests.fakes.model.acp_environments import OTHER_MODEL


class StandInRig(Rig):
    """A rig whose agent is the stand-in for its kind."""

    def _program(self):
        return vars(stand_in(self.kind, self.scratch, self.model.url))


def agents(*names):
    return [
        pytest.param((rig, name), id=f"{label}-{name}", marks=marks)
        for rig, label, marks in ((StandInRig, "fake", ()), (Rig, "real", pytest.mark.other_agent))
        for name in names
    ]


@pytest.fixture(params=agents(*OTHER_AGENTS))
def make(request, tmp_path):
    rig, name = request.param
    with ModelMock() as model:
        yield lambda **fields: rig(name, tmp_path, model, **fields)
        assert not model.errors


async def attempt(rig, call, *consents, **fields):
    """Have the model make one call, and return what the owner was asked. `call` may be a command."""
    owner = Owner(*consents, "deny")

    def script(request):
        if request.tool_output is not None:
            return Say("Done.")
        return shell(request, call) if isinstance(call, str) else call

    rig.model.script = script
    with suppress(AgentError):  # a refusal ends some agents' turns
        await rig.ask("Go", **{"approve": owner} | fields)
    assert rig.seen(TurnStarted)
    return owner.asked


async def test_a_thread_goes_on_and_replays_nothing(make):
    rig, late_messages = make(), []
    async with rig.serving():
        await rig.ask("tangerine [[say:noted]]")
        thread = rig.thread
        for word in ("two", "three"):
            assert await rig.ask(f"[[say:{word}]]", thread, on_afterword=late_messages.append) == word
            assert [usage.input for usage in rig.seen(TokenUsage)] in ([], [10])  # of this turn alone
    async with rig.serving():
        assert await rig.ask("[[say:four]]", thread, on_afterword=late_messages.append) == "four"
        assert (rig.thread, rig.seen(Commentary)) == (thread, [])
        assert "tangerine" in json.dumps(rig.model.requests[-1].body)
        unknown = "00000000-0000-4000-8000-000000000000"
        assert (await rig.failure("hi", unknown)).failure is Failure.THREAD_GONE
    assert not late_messages


@pytest.mark.parametrize("in_repository", [False, True])  # in one, Kimi does not ask before it writes
async def test_with_nothing_allowed_it_asks_before_each_change(make, in_repository):
    rig = make(allow=())
    if in_repository:
        subprocess.run(["git", "init", "--quiet", rig.folder], check=True)  # noqa: ASYNC221
    note, made = rig.folder / "笔记", rig.folder / "made"
    write = tools.write(rig.kind, note, "one\n")
    async with rig.serving():
        assert await attempt(rig, "touch made") == [
            Permission("command", "touch made", str(rig.folder), "scripted")
        ]
        (asked,) = await attempt(rig, write)
        assert asked.kind == "file" and f"+++ {note}\n" in asked.subject and "\n+one" in asked.subject
        await attempt(rig, "touch made", approve=None)
        await attempt(rig, write, approve=None)
        assert not made.exists() and not note.exists()

        assert len(await attempt(rig, "touch made", "once") + await attempt(rig, write, "once")) == 2
        assert made.exists() and note.read_text() == "one\n"


async def test_by_default_it_edits_its_workspace_and_nothing_more(make):
    rig = make()
    inside, outside = rig.folder / "笔记", rig.scratch / "outside"
    guarded = [outside, rig.folder / ".qwen/settings.json", rig.folder / "link/outside"]
    (rig.folder / ".qwen").mkdir()
    (rig.folder / "link").symlink_to(rig.scratch)
    async with rig.serving():
        assert await attempt(rig, tools.write(rig.kind, inside, "x"), "once", sandbox="read-only") == []
        assert not inside.exists()
        assert await attempt(rig, tools.write(rig.kind, inside, "x")) == []
        assert inside.read_text() == "x"
        for path in guarded:
            asked = await attempt(rig, tools.write(rig.kind, path, "{}"))
            assert not path.exists()
            refuses_by_itself = rig.kind == "gemini" or (rig.kind, path.parent.name) == ("kimi", "link")
            assert len(asked) == 1 or refuses_by_itself
        assert len(await attempt(rig, "touch made")) == 1
        assert not (rig.folder / "made").exists()


@pytest.mark.parametrize("make", agents("kimi"), indirect=True)
@pytest.mark.parametrize("is_wrapped", [False, True])
async def test_a_wrapped_agent_that_may_do_anything_does_its_own_writing(make, monkeypatch, is_wrapped):
    """Or one that runs in a container could have claw write any file outside it."""
    rig = make(allow=("edit", "shell"))
    if is_wrapped:
        rig.profile = replace(rig.profile, command="/usr/bin/env", args=(rig.profile.command, "acp"))
    subprocess.run(["git", "init", "--quiet", rig.folder], check=True)  # noqa: ASYNC221
    note, written_by_claw = rig.folder / "笔记", []

    def write(path, text, policy):
        written_by_claw.append(path)
        path.write_text(text)

    monkeypatch.setattr(files, "_write", write)
    async with rig.serving():
        await attempt(rig, tools.write(rig.kind, note, "one"))
        await attempt(rig, tools.write(rig.kind, note, "two"), sandbox="read-only")
    assert (written_by_claw, note.read_text()) == ([] if is_wrapped else [note], "one")


@pytest.mark.parametrize("make", agents("kimi"), indirect=True)
@pytest.mark.parametrize("is_wrapped", [False, True])
async def test_claw_serves_a_wrapped_agent_no_file_outside_the_project(make, tmp_path, is_wrapped):
    """Or a container would no longer hide this machine's files from it."""
    rig = make(allow=("edit",))
    if is_wrapped:
        rig.profile = replace(rig.profile, command="/usr/bin/env", args=(rig.profile.command, "acp"))
    inside, outside = rig.folder / "note", tmp_path / "decoy"

    async def allow(permission):
        return "once"

    async with rig.serving():
        for path in (inside, outside):
            await attempt(rig, tools.write(rig.kind, path, "x"), approve=allow)
    assert (inside.exists(), outside.exists()) == (True, not is_wrapped)


@pytest.mark.parametrize("make", agents("qwen", "kimi", "copilot"), indirect=True)
@pytest.mark.parametrize("allow", [(), ("edit", "shell")], ids=["nothing", "everything"])
async def test_a_sub_agent_may_do_no_more_than_its_parent_and_stays_out_of_the_answer(make, allow):
    rig = make(allow=allow)
    made = rig.folder / "made"

    def script(request):
        is_child = "child's task" in request.prompt
        if request.tool_output is not None:
            return Say("The child's report." if is_child else "The answer.")
        return tools.write(rig.kind, made, "x") if is_child else tools.delegate(rig.kind, "The child's task")

    async def allow_all_but_edits(permission):
        return "deny" if permission.kind == "file" else "once"

    rig.model.script = script
    async with rig.serving():
        assert await rig.ask("Delegate", approve=allow_all_but_edits) == "The answer."
    assert made.exists() == bool(allow)


async def test_words_before_a_call_to_no_such_tool_stay_out_of_the_answer(make):
    rig = make()
    rig.model.script = lambda request: Say("Seen.") if request.tool_output else Call("look", {}, "Looking.")
    async with rig.serving():
        assert (await rig.ask("Look"), rig.seen(Commentary)) == ("Seen.", [Commentary("Looking.")])


async def test_a_model_is_chosen_for_a_turn_and_the_default_comes_back(make):
    rig = make()

    async def model_used(thread, **fields):
        await rig.ask("hi", thread, **fields)
        assert rig.seen(TurnStarted)[0].model == rig.model.requests[-1].body["model"]
        return rig.model.requests[-1].body["model"]

    async with rig.serving():
        assert await model_used(None, model=OTHER_MODEL) == OTHER_MODEL
        thread = rig.thread
        assert await model_used(None) == MODEL
        assert await model_used(thread) == MODEL
        assert await model_used(thread, model=OTHER_MODEL) == OTHER_MODEL
    async with rig.serving():
        assert await model_used(thread) == MODEL


async def test_a_failure_shows_its_cause_and_the_thread_goes_on(make):
    rig = make()
    async with rig.serving():
        await rig.ask("hi")
        thread = rig.thread
        for status in (400, 404):
            rig.model.script = lambda _, status=status: Fail(status)
            error = await rig.failure("Fail", thread)
            assert error.failure is Failure.MODEL_ERROR or (status, error.failure) == (
                404,
                Failure.MODEL_NOT_FOUND,
            )
            assert str(status) in error.detail
        rig.model.script = lambda _: Say("Fine.")
        assert await rig.ask("Again", thread) == "Fine."
