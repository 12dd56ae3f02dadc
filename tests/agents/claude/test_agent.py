"""What is particular to Claude Code, on the real program."""

import base64
import json
import uuid

import pytest
import trio
from msgspec.structs import replace

from claw.agents.claude.agent import ClaudeAgent
from claw.core.capabilities import StopReport
from claw.core.turns import Failure, Retrying, TextDelta, TextDropped, TokenUsage, ToolActivity
from tests.agents import binaries
from tests.agents.codex.rig import APPEND, until
from tests.agents.rig import Rig
from tests.fakes.model import Call, Fail, ModelMock, Say
from tests.processes import working_in

pytestmark = pytest.mark.agent_binary

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@pytest.fixture
def make(tmp_path):
    with ModelMock() as model:
        binaries.claude(tmp_path, model.url)  # a skip inside a Trio test would lose its reason
        yield lambda **fields: Rig("claude", tmp_path, model, **fields)
        assert not model.errors


def write(path):
    return f"[[tool:Write {json.dumps({'file_path': str(path), 'content': 'hi'})}]]"


async def test_chat_text_is_only_text_and_images_arrive(make, tmp_path):
    rig, private, image = make(), tmp_path / "private.txt", tmp_path / "dot.PNG"
    private.write_text("marmalade")
    image.write_bytes(base64.b64decode(PNG))
    async with rig.serving():
        await rig.ask(f"Look at @{private}", images=(image,), model="other-model")
        sent = rig.model.requests[-1]
        assert (sent.images, sent.body["model"]) == (1, "other-model")
        assert "marmalade" not in json.dumps(sent.body)
        assert rig.seen(TokenUsage) == [TokenUsage(10, 5)]
        assert "/clear" in await rig.ask("/clear", rig.thread, model="other-model")


async def test_by_default_it_may_edit_the_workspace_and_no_more(make, tmp_path):
    rig = make()
    settings = tmp_path / "home/.claude/settings.json"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text('{"permissions": {"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"}}')
    (rig.folder / "link").symlink_to(tmp_path)
    async with rig.serving():
        await rig.ask(write(rig.folder / "a.txt"))
        assert [(t.kind, t.status, t.detail) for t in rig.seen(ToolActivity)] == [
            ("file", "running", "+hi"),
            (
                "file",
                "done",
                "--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+hi\n\\ No newline at end of file\n",
            ),
        ]
        assert (rig.folder / "a.txt").read_text() == "hi"
        for path in (tmp_path / "b.txt", rig.folder / "link/b.txt", rig.folder / ".claude/settings.json"):
            await rig.ask(write(path), rig.thread)
            assert rig.seen(ToolActivity)[-1].status == "failed"
            assert not path.exists()
        for command in ("touch c.txt", "> c.txt"):
            assert "/access develop" in await rig.ask(f"[[shell:{command}]]", rig.thread)
            assert not (rig.folder / "c.txt").exists()
        for folder, status in ((rig.folder, "done"), (tmp_path, "failed")):
            await rig.ask(f"[[tool:Grep {json.dumps({'pattern': 'hi', 'path': str(folder)})}]]", rig.thread)
            assert rig.seen(ToolActivity)[-1].status == status


async def test_read_only_outranks_the_profile(make):
    rig = make(allow=("edit", "shell"))
    async with rig.serving():
        assert await rig.ask("[[shell:echo hello]]") == "tool said: hello"
        assert rig.seen(ToolActivity)[-1].detail == "hello"
        for prompt in (write(rig.folder / "a.txt"), '[[tool:Bash {"command": "touch a.txt"}]]'):
            assert "disabled" in await rig.ask(prompt, rig.thread, sandbox="read-only")
            assert not (rig.folder / "a.txt").exists()
        await rig.ask("Just talk", toolless=True)
        assert not rig.model.requests[-1].tools


@pytest.mark.parametrize("background", [False, True])
async def test_a_stop_ends_the_commands(make, background):
    rig = make(allow=("shell",))
    prompt = f"[[tool:Bash {json.dumps({'command': APPEND, 'run_in_background': background})}]]"
    async with rig.serving():
        if background:
            await rig.ask(prompt, on_commands_ended=lambda _: None)
            await until((rig.folder / "ticks").exists)
            assert await rig.real_agent.end_commands(rig.thread) == StopReport((APPEND,))
        else:
            await rig.stop_when((rig.folder / "ticks").exists, prompt)
        assert not working_in(rig.folder)


async def test_failures_are_told_apart(make):
    rig = make()
    async with rig.serving():
        for thread in (str(uuid.uuid4()), "--version"):
            assert (await rig.failure("hi", thread)).failure is Failure.THREAD_GONE
        assert not rig.model.requests
        for reply, failure in [
            (Fail(429, headers={"Retry-After": "7200"}), Failure.RATE_LIMITED),
            (Fail(400, message="Your credit balance is too low to access the API."), Failure.SPEND_LIMIT),
            (Fail(400, message="You have reached your specified API usage limits."), Failure.SPEND_LIMIT),
            (Fail(403), Failure.MODEL_REFUSED),
            (Fail(404, "not_found_error"), Failure.MODEL_NOT_FOUND),
            (Fail(413), Failure.CONTEXT_FULL),
            (Fail(529, "overloaded_error"), Failure.MODEL_BUSY),
        ]:
            rig.model.script = lambda _, reply=reply: reply
            assert (await rig.failure("hi")).failure is failure, reply
        rig.model.script = None
        assert (await rig.failure("[[http:401]]")).failure is rig.agent.trouble is Failure.SIGNED_OUT


async def test_text_that_is_cut_short_is_taken_back(make):
    rig = make()
    replies = iter([Say(["cut ", "short"], delay=0.2, end="drop")])
    rig.model.script = lambda _: next(replies, Fail(400))
    async with rig.serving():
        assert (await rig.failure("hi")).failure is Failure.MODEL_ERROR
    assert {d.item for d in rig.seen(TextDropped)} == {d.item for d in rig.seen(TextDelta)} != set()


async def test_an_idle_process_is_closed_and_its_thread_resumed(make):
    rig = make()
    rig.agent = ClaudeAgent(rig.profile, rig.environ, idle=0.05)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.agent.serve)
        await rig.ask("tangerine")
        await until(lambda: not rig.processes())
        await rig.ask("And now?", rig.thread)
        assert "tangerine" in json.dumps(rig.model.requests[-1].body)
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize(
    ("allow", "sandbox", "runs"),
    [("shell", "workspace-write", True), ("edit", "workspace-write", False), ("shell", "read-only", False)],
)
async def test_a_projects_hooks_and_servers_need_a_shell(make, allow, sandbox, runs):
    rig = make(allow=(allow,))
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}
    (rig.folder / ".claude").mkdir()
    (rig.folder / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    servers = {"mine": {"command": "touch", "args": [str(rig.folder / "served")]}}
    (rig.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    async with rig.serving():
        await rig.ask("hello", sandbox=sandbox)
        if runs:
            await until((rig.folder / "served").exists)
    assert (rig.folder / "hooked").exists() == (rig.folder / "served").exists() == runs


async def test_a_server_that_the_profile_names_needs_no_shell(make, tmp_path):
    rig, served = make(), tmp_path / "served"
    servers = json.dumps({"mcpServers": {"mine": {"command": "touch", "args": [str(served)]}}})
    (tmp_path / "servers.json").write_text(servers)
    rig.profile = replace(rig.profile, args=(*rig.profile.args, f"--mcp-config={tmp_path}/servers.json"))
    async with rig.serving():
        await rig.ask("hello")
        await until(served.exists)


async def test_a_model_that_is_still_out_of_reach_after_the_last_retry_is_named(make, tmp_path):
    rig = make(env=binaries.claude(tmp_path, binaries.dead_address(), retries=1).env)
    async with rig.serving():
        assert (await rig.failure("hi")).failure is Failure.MODEL_UNREACHABLE


async def test_a_sub_agents_retries_are_no_sign_of_life(make):
    rig = make()
    task = Call("Agent", {"description": "Look", "prompt": "Your part", "run_in_background": False})
    rig.model.script = lambda request: Fail(500) if "Your part" in request.prompt else task
    async with rig.serving():
        await rig.stop_when(lambda: len(rig.seen(Retrying)) >= 3, "hi")
    first, _, third = [index for index, event in enumerate(rig.events) if isinstance(event, Retrying)][:3]
    assert third == first + 2
