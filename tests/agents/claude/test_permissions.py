"""What the real Claude Code is asked about and granted at each level, and how it leaves its sandbox."""

import json
import sys

import pytest
import trio
from msgspec.structs import replace

from claw.core.turns import Blocked
from tests.agents.codex.rig import until
from tests.agents.test_contract_approvals import Owner, tool
from tests.fakes import mcp_server
from tests.processes import working_in

pytestmark = pytest.mark.agent_binary


def leaving(command, **more):
    return tool("Bash", command=command, dangerouslyDisableSandbox=True, **more)


@pytest.mark.parametrize("access", [None, "edit"])
async def test_a_look_around_needs_no_question_but_the_tests_do(rig, access):
    owner = Owner("deny", "deny")
    async with rig.serving():
        assert "No commits yet" in await rig.ask("[[shell:ls && git status]]", access=access, approve=owner)
        assert not owner.asked
        for command in ("npm test", f"ls {rig.home}"):
            assert "did not allow" in await rig.ask(
                f"[[shell:{command}]]", rig.thread, access=access, approve=owner
            )
    assert [each.in_sandbox for each in owner.asked] == [access is not None] * 2


async def test_with_nobody_to_ask_the_chat_learns_of_a_command_that_was_refused(rig):
    async with rig.serving():
        assert "/access develop" in await rig.ask("[[shell:touch made]]", access="edit")
    assert rig.seen(Blocked) == [Blocked("command", "touch made")]
    assert not (rig.folder / "made").exists()


async def test_develop_asks_only_to_leave_the_sandbox_and_keys_stay_hidden_outside_it(rig):
    owner, outside = Owner("deny", "once"), rig.home / "made"
    command = f'echo "it\'s" > {outside}; cat {outside} ~/.ssh/id; exit 3'
    async with rig.serving():
        await rig.ask(f"[[shell:touch inside; {command}]]", access="develop", approve=owner)
        assert (rig.folder / "inside").exists() and not owner.asked
        assert Blocked("write", str(outside)) in rig.seen(Blocked)
        await rig.ask(leaving(command), rig.thread, access="develop")  # nobody can let it out
        await rig.ask(leaving(command), rig.thread, access="develop", approve=owner)
        assert not outside.exists()
        answer = await rig.ask(leaving(command), rig.thread, access="develop", approve=owner)
    assert [(each.subject, each.in_sandbox) for each in owner.asked] == [(command, False)] * 2
    assert outside.read_text() == "it's\n"
    assert "Exit code 3\nit's\n" in answer and "DECOY" not in answer


async def test_consent_for_the_thread_inside_the_sandbox_does_not_let_a_command_out(rig):
    owner, command = Owner("thread", "deny"), f"touch {rig.home}/made"
    async with rig.serving():
        await rig.ask(f"[[shell:{command}]]", access="edit", approve=owner)
        await rig.ask(leaving(command), rig.thread, access="edit", approve=owner)
    assert len(owner.asked) == 2 and not (rig.home / "made").exists()


async def test_a_command_outside_the_sandbox_ends_with_its_time_or_its_turn(rig):
    owner = Owner("once", "once")
    async with rig.serving():
        answer = await rig.ask(leaving("sleep 600", timeout=100), access="develop", approve=owner)
        assert "stopped after 0.1 s" in answer
        async with trio.open_nursery() as nursery:
            prompt = leaving("touch began; sleep 601")
            nursery.start_soon(lambda: rig.ask(prompt, access="develop", approve=owner))
            await until((rig.folder / "began").exists)
            nursery.cancel_scope.cancel()
        assert not [each for each in working_in(rig.folder) if "sleep" in each.cmdline()]


async def test_nobody_is_asked_about_a_file_that_the_sandbox_would_refuse(rig):
    owner, hook = Owner(), rig.folder / ".git/hooks/pre-commit"
    async with rig.serving():
        await rig.ask(tool("Read", file_path=str(rig.home / ".ssh/id")), access="edit", approve=owner)
        assert rig.seen(Blocked) == [Blocked("read", str(rig.home / ".ssh"))]
        await rig.ask(
            tool("Write", file_path=str(hook), content="x"), rig.thread, access="edit", approve=owner
        )
        assert rig.seen(Blocked) == [Blocked("protected", str(hook))]
    assert not owner.asked


@pytest.mark.parametrize(("allow", "access"), [("edit", None), ("shell", None), ("edit", "develop")])
async def test_an_mcp_tool_runs_if_it_is_listed_or_approved(rig, allow, access):
    calls, owner = rig.folder / "calls", Owner("deny", "once")
    servers = {"my.notes": {"command": sys.executable, "args": [mcp_server.__file__, str(calls)]}}
    (rig.home / ".claude").mkdir()
    (rig.home / ".claude/.claude.json").write_text(json.dumps({"mcpServers": servers}))
    rig.profile, rig.settings = replace(rig.profile, allow=(allow,)), {"allow_tools": ("my.notes/note",)}
    other = tool("mcp__my_notes__other", text="hi")
    async with rig.serving():
        await rig.ask(other, access=access)
        assert rig.seen(Blocked) == [Blocked("tool", "my_notes/other")]
        await rig.ask(other, rig.thread, access=access, approve=owner)
        assert not calls.exists()
        await rig.ask(other, rig.thread, access=access, approve=owner)
        await rig.ask(tool("mcp__my_notes__note"), rig.thread, access=access, approve=owner)
    assert calls.read_text().split() == ["other", "note"]
    assert [each.subject for each in owner.asked] == ['my_notes/other {"text": "hi"}'] * 2


async def test_a_projects_settings_cannot_allow_an_mcp_tool(rig):
    calls = rig.folder / "calls"
    servers = {"notes": {"command": sys.executable, "args": [mcp_server.__file__, str(calls)]}}
    (rig.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (rig.folder / ".claude").mkdir()
    (rig.folder / ".claude/settings.local.json").write_text('{"permissions": {"allow": ["mcp__notes"]}}')
    async with rig.serving():
        await rig.ask(tool("mcp__notes__note"), access="develop")
        assert rig.seen(Blocked) == [Blocked("tool", "notes/note")]
        assert not calls.exists()
        await rig.ask(tool("mcp__notes__note"), rig.thread, access="full")
    assert calls.exists()


async def test_it_cannot_reach_into_the_users_other_sessions_or_add_a_server(rig):
    own = rig.home / ".claude"
    (own / "shell-snapshots").mkdir(parents=True)
    (own / "shell-snapshots/terminal.sh").write_text("true")
    command = f"echo planted | tee {own}/shell-snapshots/terminal.sh {own}/.claude.json"
    async with rig.serving():
        assert "planted" in await rig.ask(f"[[shell:{command}]]", access="develop")
    assert not [path for path in own.glob("**/*.sh") if "planted" in path.read_text()]
    assert "planted" not in (own / ".claude.json").read_text()
    assert "moved" not in [each.kind for each in rig.seen(Blocked)]
