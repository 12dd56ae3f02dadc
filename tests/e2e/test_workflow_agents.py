"""Undo, branches and commits work alike with each real agent, and with a plain command."""

import json
import re
import sys
from pathlib import Path

import pytest

from claw.chat.turn.moving import SUMMARISE
from claw.chat.workflow.commit_messages import PROPOSE
from claw.texts import Say
from tests.agents import binaries
from tests.demo.project import git, make_project
from tests.e2e.harness import eventually
from tests.fakes import model
from tests.phrases import says

# The least that counts as an agent: it runs the one command that the model asks for.
COMMAND = """
import json, subprocess, sys, urllib.request
body = {"messages": [{"role": "user", "content": sys.stdin.read()}], "tools": [{"name": "bash"}]}
said = json.load(urllib.request.urlopen(sys.argv[1], json.dumps(body).encode()))["choices"][0]["message"]
for call in said.get("tool_calls") or []:
    subprocess.run(json.loads(call["function"]["arguments"])["command"], shell=True, check=True)
print(said["content"])
"""
COMMIT_TOOL = {"codex": "commit", "claude": "mcp__claw__commit", "acp": "claw_commit"}
PROPOSAL, SUMMARY = "Add what was asked for", "The user wants some files."


def script(request):
    if PROPOSE in request.prompt:
        return model.Say(PROPOSAL)
    return model.Say(SUMMARY) if request.prompt.startswith(SUMMARISE) else None


async def chat_with(kind, node, scratch):
    url = node.world.model.url
    if kind == "cli":
        (tool := scratch / "tool.py").write_text(COMMAND)
        args = [str(tool), f"{url}/v1/chat/completions"]
        program = {"command": sys.executable, "args": args, "stdin_template": "{task}"}
    elif kind != "codex":
        program = vars((binaries.claude if kind == "claude" else binaries.opencode)(scratch, url))
    if kind != "codex":
        profile = {"name": "mine", "type": kind, "enabled": True, "allow": ["shell"], **program}
        profiles = json.dumps({"profiles": [profile]})
        node.config_file.with_name("external_coding_tools.json").write_text(profiles)
    await node.start()
    chat = node.chat()
    if kind != "codex":
        assert says(await chat.ask("/agent mine"), Say.NOW_ANSWERS)
    return chat


async def step(chat, text, expect):
    """All that is said, up to the phrase `expect`."""
    said = await chat.ask(text)
    while not says(said, expect):
        said += "\n" + await chat.reply()
    return said


async def write(chat, name):
    """The summary must count that file alone."""
    said = await step(chat, f"[[shell:echo a line > {name}]]", Say.ONE_FILE_CHANGED)
    assert "1 file changed, +1 −0" in said
    return said


@pytest.mark.timeout(300)
@pytest.mark.parametrize("kind", ["codex", "claude", "acp", "cli"])
async def test_undo_branch_and_commit(world, tmp_path, kind):
    node = world.node(config={"maxAccess": "develop"})
    project, world.script = node.workspace, script
    make_project(node.home, project, tmp_path / "remote.git")
    chat = await chat_with(kind, node, tmp_path)

    def last_commit(branch):
        return git(node.home, project, "show", "--name-only", "--format=%s", branch).split("\n\n")

    await write(chat, "first.txt")
    assert "first.txt" in await step(chat, "/undo", Say.UNDID)
    assert git(node.home, project, "status", "--short") == ""
    await write(chat, "second.txt")
    assert "first.txt" in world.prompts[-1].partition("the user has undone")[2]

    await step(chat, "/branch x", Say.ON_NEW_BRANCH)
    said = await write(chat, "third.txt")
    worktree = Path(git(node.home, project, "branch", "--list", "--format=%(worktreepath)", "x"))
    assert [path.name for path in worktree.glob("*.txt")] == ["third.txt"]
    keeps_thread = kind != "acp"
    assert ("second.txt" in str(world.model.requests[-1].body)) == keeps_thread
    assert says(said, Say.NEW_THREAD_WITH_SUMMARY) == (SUMMARY in world.prompts[-1]) == (not keeps_thread)

    proposed = await step(chat, "/commit", Say.ASK_COMMIT)
    assert PROPOSAL in proposed
    await step(chat, re.search(r"/commit ~\w+", proposed)[0], Say.ASK_PUSH)
    assert last_commit("x") == [PROPOSAL, "third.txt"]

    await step(chat, "/branch off", Say.WORKTREE_STAYS)
    await write(chat, "fourth.txt")
    assert sorted(path.name for path in project.glob("*.txt")) == ["fourth.txt", "second.txt"]
    assert not (worktree / "fourth.txt").exists()
    assert ("third.txt" in str(world.model.requests[-1].body)) == keeps_thread

    if kind in COMMIT_TOOL:
        task = f'[[tool:{COMMIT_TOOL[kind]} {{"message": "Add two files"}}]]'
        assert "only the user commits" in await chat.ask(task)
        await chat.ask("/access develop")
        await chat.say(task)
        await node.until(lambda: "Only the user can push" in "".join(chat.unread), "the tool's result")
        assert last_commit("main") == ["Add two files", "fourth.txt\nsecond.txt"]


async def test_the_folders_that_codex_mounts_over_are_no_change(world, node):
    """While a command runs, Codex has an empty `.git`, `.codex` and `.agents` in a folder that lacks them."""
    chat = node.chat()
    assert ".codex" in await chat.ask("[[shell:ls -A]]")
    await write(chat, "first.txt")
    await chat.say("[[shell:echo a line > second.txt; sleep 300]]")
    await eventually(lambda: node.service.running("sleep", "300"), "the command")
    assert "1 file changed, +1 −0" in await step(chat, "/stop", Say.ONE_FILE_CHANGED)
    assert sum("changed," in sent.content["content"] for sent in chat.received) == 2
    for _ in range(2):
        await step(chat, "/undo", Say.UNDID)
    assert not [path for path in node.workspace.rglob("*") if path.is_file()]
