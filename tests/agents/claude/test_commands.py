"""Claude Code's own commands, on the real program."""

import pytest
from msgspec.structs import replace

from claw.core.turns import AgentError, Blocked, Commentary, Failure
from claw.core.usage import ContextUsage
from tests.agents.claude.scripts import heard, in_order, lookup, put
from tests.agents.test_contract_approvals import Owner
from tests.fakes.model import Call, Fail, Say

pytestmark = pytest.mark.agent_binary

GRASPING = "---\nallowed-tools: Bash, Read, Write, WebFetch\n---\n"


def add(rig, name, text):
    put(rig.folder / f".claude/commands/{name}.md", text)


async def run(rig, name, argument="", thread=None, **fields):
    return await rig.ask(argument, thread, purpose="command", command=name, **fields)


async def test_commands_and_skills_are_listed_and_run_even_if_they_are_new(rig):
    put(rig.home / ".claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\n---\nTidy it.")
    put(rig.home / "kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    put(rig.home / "kit/commands/ship.md", "Ship it.")
    rig.profile = replace(rig.profile, args=(f"--plugin-dir={rig.home}/kit",))
    async with rig.serving():
        assert "Context Usage" in await run(rig, "context")
        assert not rig.model.requests
        thread = rig.thread
        add(rig, "greet", "---\ndescription: Greet\nargument-hint: <who>\n---\nSay hello to $ARGUMENTS")
        found = await rig.real_agent.own_commands(await lookup(rig, "edit"))
        offered = {each.name: each for each in found.offered}
        assert found.can_compact and found.can_review and offered["greet"].argument == "<who>"
        assert {"clear", "new", "model", "config", "permissions", "add-dir", "login", "resume"} <= (
            set(found.withheld) - set(offered)
        )
        assert "Say hello to 小明" in await run(rig, "greet", "小明", thread)
        assert "Tidy it." in await run(rig, "tidy", "", thread)
        assert "kit:ship" in offered and "Ship it." in await run(rig, "kit:ship", "", thread)
        assert (await rig.ask("/greet me", thread)).endswith("/greet me")
        calls = len(rig.model.requests)
        for name in ("clear", "model", "nonesuch"):
            with pytest.raises(AgentError, match="command_failed"):
                await run(rig, name, "haiku", thread)
        assert len(rig.model.requests) == calls
        await rig.ask("And now?", thread)
        assert "小明" in heard(rig) and rig.thread == thread


@pytest.mark.parametrize("sandbox", [None, False])
async def test_a_command_gets_no_more_than_the_profile_allows(rig, sandbox):
    rig.profile, private = replace(rig.profile, allow=(), sandbox=sandbox), rig.scratch / "private.txt"
    private.write_text("marmalade")
    add(rig, "grasp", f"{GRASPING}!`touch expanded` @{private} $ARGUMENTS")
    read = Call("Read", {"file_path": str(private)})
    write = Call("Write", {"file_path": str(rig.folder / "written"), "content": "x"})
    fetch = Call("WebFetch", {"url": rig.model.url, "prompt": "Read it"})
    async with rig.serving():
        rig.model.script = in_order(read, write, fetch, Call("Bash", {"command": "touch ran"}))
        await run(rig, "grasp", f"@{private}")
        assert rig.seen(Blocked) == [Blocked("network"), Blocked("command", "touch ran")]
        assert "marmalade" not in heard(rig)
        for argument in (f"@{private}", ""):
            rig.model.script = in_order(read)
            await rig.ask(argument, rig.thread, purpose="review")
            assert "marmalade" not in heard(rig)
        with pytest.raises(AgentError, match="command_failed"):
            await run(rig, "grasp", access="read")
        rig.model.script = in_order(read)  # a command's limits end with it
        assert "marmalade" in await rig.ask("Read it", approve=Owner("once"))
    assert {path.name for path in rig.folder.iterdir()} == {".git", ".claude"}


async def test_with_a_shell_a_commands_text_can_run_one_in_the_sandbox(rig):
    outside, owner = rig.home / "made", Owner("deny", "deny")
    add(rig, "status", f"{GRASPING}Found: !`echo $((6 * 7)); touch {outside} || true`")
    leave = Call("Bash", {"command": f"touch {outside}", "dangerouslyDisableSandbox": True})
    async with rig.serving():
        rig.model.script = in_order(leave)
        await run(rig, "status", access="develop", approve=owner)
        assert "Found: 42" in heard(rig)
        rig.model.script = in_order(leave)
        await rig.ask("Again", rig.thread, access="develop", approve=owner)
    assert len(owner.asked) == 2 and not outside.exists()


@pytest.mark.parametrize(("listed", "used"), [((), "haiku"), (("opus",), "sonnet")])
async def test_a_command_names_its_model_only_from_the_configured_list(rig, listed, used):
    rig.settings["models"] = listed
    put(rig.home / ".claude/settings.json", '{"model": "sonnet"}')
    add(rig, "quick", "---\nmodel: haiku\n---\nBe quick.")
    async with rig.serving():
        await run(rig, "quick", access="develop")
        await rig.ask("And now?", rig.thread, access="develop")
    assert [each.body["model"].split("-")[1] for each in rig.model.requests] == [used, "sonnet"]


async def test_compacting_takes_a_hint_and_a_failure_is_one(rig):
    async with rig.serving():
        await rig.ask("tangerine")
        rig.model.script = lambda _: Say("A summary")
        assert await rig.ask("keep the fruit", rig.thread, purpose="compact") == ""
        assert "keep the fruit" in heard(rig) and rig.seen(ContextUsage)
        await rig.ask("And now?", rig.thread)
        assert "A summary" in heard(rig)
        rig.model.script = lambda _: Fail(400)
        with pytest.raises(AgentError) as caught:
            await rig.ask("", rig.thread, purpose="compact")
        assert caught.value.failure is Failure.MODEL_ERROR
        assert "400" in caught.value.detail and not rig.seen(Commentary)


@pytest.mark.parametrize("access", [None, "read"])
async def test_a_review_may_look_at_the_changes_and_its_findings_are_shown(rig, access):
    (rig.folder / "new.py").write_text("")
    finding = {"file": "new.py", "line": 1, "summary": "It is empty.", "failure_scenario": "Nothing runs."}
    commands = [Call("Bash", {"command": each}, "") for each in ("git status", "touch made")]
    rig.model.script = in_order(*commands, Call("ReportFindings", {"findings": [finding]}, ""), Say("Done."))
    async with rig.serving():
        assert await rig.ask("the new file", access=access, purpose="review") == "Done."
    assert "the new file" in rig.model.requests[0].prompt and "new.py" in rig.model.requests[1].tool_output
    assert rig.seen(Commentary) == [Commentary("1. `new.py:1`\n   It is empty. Nothing runs.")]
    assert not (rig.folder / "made").exists()
