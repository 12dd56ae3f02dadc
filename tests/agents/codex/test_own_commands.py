"""Reviews, compaction and skills on the real Codex, each within the turn's access."""

import json

import pytest
import trio
from msgspec.structs import replace

from claw.agents.codex import wire
from claw.agents.codex.own_commands import list_own_commands, review_target
from claw.agents.rpc import Rpc
from claw.core.features import OwnCommand
from claw.core.turns import AgentError, Commentary, Failure, TurnRequest, Workspace
from claw.core.usage import ContextUsage
from tests.agents.codex.confined import SECRET
from tests.agents.codex.rig import APPEND, until
from tests.agents.codex.test_questions import COLOUR, Person
from tests.fakes.model import Call, Fail, Say, shell


@pytest.mark.parametrize(
    ("words", "kind", "part"),
    [
        (" ", "uncommittedChanges", ""),
        ("ａ1b2c3d", "commit", "a1b2c3d"),
        ("origin/main", "custom", "`origin/main`. If that is a branch"),
        ("HEAD~3..HEAD", "custom", "`HEAD~3..HEAD`"),
        ("检查并发，安全", "custom", '"检查并发，安全"'),
        ("the {error} handling", "custom", '"the {error} handling"'),
    ],
)
def test_what_to_review(words, kind, part):
    target = review_target(words)
    assert target["type"] == kind
    assert part in json.dumps(target, ensure_ascii=False)


async def test_a_review_can_begin_a_thread_which_then_remembers_it(rig):
    place = {"absolute_file_path": "/a.py", "line_range": {"start": 1, "end": 2}}
    finding = {
        "title": "Off by one",
        "body": "",
        "confidence_score": 1,
        "priority": 1,
        "code_location": place,
    }
    verdict = {"overall_correctness": "", "overall_explanation": "One bug.", "overall_confidence_score": 1}
    rig.model.script = lambda _: Say(json.dumps({"findings": [finding], **verdict}))
    async with rig.serving() as agent:
        answer = await rig.turn(agent, "main", purpose="review", model="other-model", effort="high")
    assert answer.startswith("One bug.") and "Off by one" in answer
    [asked] = rig.model.requests
    assert "`main`" in asked.prompt
    assert (asked.body["model"], asked.body["reasoning"]["effort"]) == ("other-model", "high")
    rig.model.script = None
    async with rig.serving() as agent:
        await rig.turn(agent, "fix it", rig.thread)
        assert "Off by one" in rig.heard()
        rig.model.script = lambda _: Fail(400)
        with pytest.raises(AgentError):
            await rig.turn(agent, "", rig.thread, purpose="review")
    assert not rig.seen(Commentary)


@pytest.mark.parametrize(
    ("options", "writes"),
    [({}, True), ({"level": "read"}, False), ({"level": "edit"}, True), ({"level": "develop"}, True)],
)
async def test_a_review_has_the_turns_access_and_not_that_of_the_turn_before(box, options, writes):
    listener, connect = box.listen()
    command = f"cat {box.key}; touch inside {box.outside}/made; {connect}; echo r''an"
    async with box.serving() as agent:
        await box.run(agent, box.request("hi", sandbox="danger-full-access"))
        box.model.script = lambda request: shell(request, command) if request.tool_output is None else None
        with listener:
            answer = await box.run(
                agent, replace(box.request("", thread=box.thread, **options), purpose="review")
            )
    assert "\nran" in answer
    assert SECRET not in answer and "reached" not in answer
    assert (box.folder / "inside").exists() == writes
    assert not (box.outside / "made").exists()


async def test_a_review_is_narrowed_even_on_a_thread_that_stays_loaded(box):
    box.model.script = lambda request: (
        shell(request, f"touch {box.outside}/made") if request.tool_output is None else None
    )
    async with box.serving() as agent:
        await box.turn(agent, "hi", level="full")
        (box.outside / "made").unlink()
        assert "Read-only file system" in await box.turn(agent, "", box.thread, purpose="review")
    assert not (box.outside / "made").exists()


async def test_a_reviewer_that_asks_a_question_is_not_left_waiting(rig):
    question = Call("request_user_input", {"questions": [COLOUR]})
    rig.model.script = lambda request: question if request.tool_output is None else None
    async with rig.serving() as agent:
        with trio.fail_after(30):
            assert "tool said" in await rig.turn(agent, "", purpose="review", ask=Person("skipped"))


async def test_compacting_replaces_the_history_and_keeps_the_sandbox(box):
    async with box.serving() as agent:
        await box.run(agent, box.request("[[say:a long" + " answer]]", "edit"))
        box.model.script = lambda _: Say("The summary")
        await box.run(agent, replace(box.request("keep the 数字", "edit", box.thread), purpose="compact"))
        assert "keep the 数字" in box.heard()
        assert not box.model.requests[-1].tools
        context = box.seen(ContextUsage)[-1]
        assert 15 < context.used < context.size  # Codex's own estimate, where the model counts 15
        box.model.script = None
        answer = await box.shell(agent, f"cat {box.key}; touch inside {box.outside}/made", "edit", box.thread)
    assert "The summary" in box.heard() and '"a long answer"' not in box.heard()
    assert SECRET not in answer
    assert (box.folder / "inside").exists() and not (box.outside / "made").exists()


@pytest.mark.parametrize("purpose", ["review", "compact"])
async def test_a_stop_at_any_moment_ends_it_and_spares_codex(rig, purpose):
    async def stop_when(condition):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: rig.turn(agent, "", thread, purpose=purpose))
            await until(condition)
            nursery.cancel_scope.cancel()

    async with rig.serving() as agent:
        await rig.turn(agent, "hi")
        thread, servers = rig.thread, rig.servers()
        rig.model.script = lambda request: None if request.prompt == "next" else Say([], end="hang")
        await stop_when(lambda: len(rig.model.requests) == 2)
        await until(rig.model.requests[-1].abandoned.is_set)
        rig.events = []
        await stop_when(lambda: rig.events)
        assert await rig.turn(agent, "next", thread) == "echo: next"
        assert rig.servers() == servers


@pytest.mark.parametrize("level", [None, "full"])
async def test_a_stop_ends_the_commands_of_a_review(rig, level):
    rig.model.script = lambda request: shell(request, APPEND)
    async with rig.serving() as agent:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: rig.turn(agent, "", level=level, purpose="review"))
            await until(rig.ticking)
            nursery.cancel_scope.cancel()
        assert not rig.commands()


async def test_the_projects_and_the_users_skills_run_by_name_but_a_hidden_one_does_not(box):
    def skill(folder, name, body):
        box.plant(folder / name / "SKILL.md", f"---\nname: {name}\ndescription: About {name}\n---\n{body}\n")

    async def run(name, words=""):
        await box.run(agent, replace(box.request(words, "edit"), purpose="command", command=name))

    skill(box.folder / ".agents/skills", "deploy", "The project's way")
    skill(box.home / ".codex/skills", "deploy", "The user's way")
    skill(box.home / ".codex/skills", "diary", "Dear diary")
    skill(box.key.parent, "private", SECRET)
    (box.folder / ".agents/skills/link").symlink_to(box.key.parent / "private")
    async with box.serving() as agent:
        found = await agent.own_commands(box.request("", "edit"))
        assert {OwnCommand("deploy", "About deploy"), OwnCommand("diary", "About diary")} < {*found.offered}
        assert found.can_compact and found.can_review and "permissions" in found.withheld
        assert "private" not in str(found)
        with pytest.raises(AgentError) as caught:
            await run("private")
        assert (caught.value.failure, box.model.requests) == (Failure.COMMAND_FAILED, [])
        await run("deploy", "to 测试")
        assert "$deploy to 测试" in box.heard()
        assert "The project's way" in box.heard() and "The user's way" not in box.heard()
        await run("diary")
        assert "Dear diary" in box.heard()
        await run("init", "in Chinese")
        assert "AGENTS.md" in box.model.requests[-1].prompt and "in Chinese" in box.heard()


async def test_skills_are_read_again_only_after_a_change_and_titles_show_what_was_typed(box, monkeypatch):
    reloads, call = [], Rpc.call

    async def noting(rpc, method, params, *rest):
        if method == "skills/list":
            reloads.append(params["forceReload"])
        return await call(rpc, method, params, *rest)

    async def title_after(words, **fields):
        box.events.clear()
        await box.run(agent, replace(box.request(words, "edit"), **fields))
        return (await agent.thread_titles(request, [box.thread]))[box.thread]

    monkeypatch.setattr(Rpc, "call", noting)
    request, note = box.request("", "edit"), "\n\n[The user attached these files.]\n- a.txt"
    async with box.serving() as agent:
        assert await title_after(f"$HOME is wrong{note}") == "$HOME is wrong"
        assert await title_after("briefly", purpose="command", command="init") == "/init briefly"
        await agent.own_commands(request)
        assert reloads == [False, False]
        box.plant(
            box.folder / ".agents/skills/greet/SKILL.md", "---\nname: greet\ndescription: Hi\n---\nWave"
        )
        assert OwnCommand("greet", "Hi") in (await agent.own_commands(request)).offered
        assert await title_after(f"Bob{note}", purpose="command", command="greet") == "/greet Bob"
        assert "Wave" in box.heard() and reloads[2:] == [True, False]


@pytest.mark.parametrize(("level", "needs_edit"), [("read", ("plug:wide",)), ("edit", ())])
async def test_a_plugins_skill_needs_more_than_reading(tmp_path, level, needs_edit):
    class Installed:  # with plugins on, the real Codex would fetch their catalogue
        async def enabled_in(self, request):
            return [wire.Skill("/a", "plain"), wire.Skill("/b", "plug:wide", plugin_id="plug@market")]

    own = await list_own_commands(Installed(), TurnRequest("", Workspace(tmp_path).at(level)))
    assert own.needs_edit == needs_edit
    assert {each.name for each in own.offered} == {"init", "plain", "plug:wide"} - set(needs_edit)
