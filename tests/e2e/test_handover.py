"""A thread moves between a terminal and a chat, on the real Codex and Claude Code."""

import json
import re
import subprocess

import trio

from claw.texts import Say
from tests.agents import binaries
from tests.phrases import says


async def in_terminal(line, env, cwd="/"):
    done = await trio.run_process(
        ["sh", "-c", line], cwd=cwd, env=env, capture_stdout=True, capture_stderr=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


async def codex_exec(node, arguments, cwd=None):
    line = f'"$CLAW_CODEX_BIN" exec --json --skip-git-repo-check {arguments}'
    output = await in_terminal(line, node.env, cwd or node.workspace)
    return json.loads(output.splitlines()[0])["thread_id"]


def printed_command(reply):
    return re.search(r"```sh\n(.+)\n```", reply)[1]


def without(env, name):
    """The printed command has to say where the agent's threads are."""
    return {key: value for key, value in env.items() if key != name} | {"HOME": env["HOME"] + "/.."}


async def history_at(world, prompt):
    return json.dumps((await world.model_call(prompt)).body)


async def test_a_thread_goes_from_codex_exec_to_chat_and_back(world, node):
    thread = await codex_exec(node, "-s danger-full-access 'the fruit is tangerine'")
    foreign = await codex_exec(node, "'another project'", cwd=node.home)
    chat = node.chat()
    listed = await chat.ask("/sessions all")
    assert any(thread[-8:] in line and "the fruit is tangerine" in line for line in listed.splitlines())
    assert foreign[-8:] not in listed
    for name in (foreign[-8:], foreign):
        assert not says(await chat.ask(f"/switch {name}"), Say.SWITCHED)

    assert says(await chat.ask(f"/switch {thread[-8:]}"), Say.SWITCHED, id=thread)
    (node.workspace / ".git").mkdir()  # read-only in claw's sandbox
    await chat.ask("on the phone [[shell:touch allowed .git/refused]]")
    assert ".git/refused" in await chat.reply()  # what was blocked
    assert says(await chat.reply(), Say.ONE_FILE_CHANGED)
    assert "tangerine" in await history_at(world, "on the phone")
    assert (node.workspace / "allowed").exists()
    assert not (node.workspace / ".git/refused").exists()

    command = printed_command(await chat.ask("/handoff"))
    headless = command.replace(" resume ", " exec --skip-git-repo-check resume ")
    await in_terminal(f"{headless} 'at the desk'", without(node.env, "CODEX_HOME"))
    assert "on the phone" in await history_at(world, "at the desk")

    assert await chat.ask("back again") == "echo: back again"
    history = await history_at(world, "back again")
    assert all(words in history for words in ("tangerine", "on the phone", "at the desk"))


async def test_a_thread_that_the_terminal_holds_waits_for_it(world, node):
    command = [node.env["CLAW_CODEX_BIN"], "exec", "--json", "--skip-git-repo-check", "busy [[hang]]"]
    chat = node.chat()
    terminal = await trio.lowlevel.open_process(
        command, cwd=node.workspace, env=node.env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    try:
        await world.model_call("busy")
        how = re.search(r"`(/switch \w+)`", await chat.ask("/sessions all"))[1]
        assert says(await chat.ask(how), Say.SWITCHED)
        assert says(await chat.ask("too early"), Say.THREAD_BUSY)
    finally:
        terminal.terminate()
        await terminal.wait()
    assert await chat.ask("now") == "echo: now"
    assert "too early" not in world.prompts


async def test_the_printed_command_resumes_claude_code(world, tmp_path):
    claude = binaries.claude(tmp_path, world.model.url)
    profile = {"name": "claude", "type": "claude", "enabled": True, "working_dir": "it's 项目"}
    node = world.node(config={"routingMode": "direct", "externalCodingProfile": "claude"})
    (node.workspace / profile["working_dir"]).mkdir()
    profiles = json.dumps({"profiles": [profile | vars(claude)]})
    node.config_file.with_name("external_coding_tools.json").write_text(profiles)
    await node.start()
    chat = node.chat()
    await chat.ask("the fruit is tangerine")

    command = printed_command(await chat.ask("/handoff"))
    await in_terminal(f"{command} -p 'at the desk'", without(claude.env, "CLAUDE_CONFIG_DIR"))
    history = await history_at(world, "at the desk")
    assert "tangerine" in history and "it's" in history

    await chat.ask("back again")
    history = await history_at(world, "back again")
    assert "tangerine" in history and "at the desk" in history
