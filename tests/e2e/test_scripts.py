"""Scripts and webhooks reach a chat through the installed command, and a sandboxed agent does not."""

import json
import os
import re
import shutil
import signal
import socket

import pytest
import trio
from codex_cli_bin import bundled_codex_path

from tests.agents import binaries
from tests.e2e.harness import CLAW
from tests.manual import example

PATH = f"{CLAW.parent}:{os.defpath}"
TOKEN = "a-decoy-token-for-the-page"
FULL = {"access": "full", "allowDangerFullAccess": True}
needs_curl = pytest.mark.skipif(not shutil.which("curl", path=PATH), reason="curl is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def run(node, *command, folder=None, **variables):
    """In a terminal of claw's user. Returns the exit status and the standard output."""
    env = {**node.env, "PATH": PATH, "CLAW_SERVER_URL": node.world.im.server_url, **variables}
    done = await trio.run_process(command, env=env, cwd=folder or node.home, capture_stdout=True, check=False)
    return done.returncode, done.stdout.decode()


def route_to_claude(node):
    """Claude Code shares the user's home, and so the user's hooks."""
    binary = binaries.claude(node.home.parent, node.world.model.url)
    profile = {"name": "claude", "type": "claude", "enabled": True, **vars(binary)}
    profile["env"] = {**binary.env, "PATH": PATH}
    node.configure(routingMode="direct", externalCodingProfile="claude")
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": [profile]}))
    return binary


async def test_requests_outlast_downtime_and_a_crash_and_run_once(world):
    node = world.node()
    chat, ask = node.chat(), ("ask", "--wait", "--id", "1", "hello")
    assert await run(node, CLAW, "send", "while down") == (0, "")
    waiting = await node.spawn(*ask)
    await world.until(lambda: "not running" in waiting.output, "the ask to be stored")
    await node.start()
    assert await waiting.wait() == 0
    assert await chat.reply() == "while down" and (await chat.reply()).endswith("echo: hello")
    assert await run(node, CLAW, *ask) == (0, "echo: hello\n")

    waiting = await node.spawn("ask", "--wait", "a private word [[hang]]")
    await world.model_call("[[hang]]")
    await node.stop(signal.SIGKILL)
    await node.start()
    assert await waiting.wait() == 6
    assert await node.stop() == 0
    assert world.prompts == ["hello", "a private word [[hang]]"]
    assert not any(b"a private word" in path.read_bytes() for path in node.files())


@pytest.mark.parametrize("agent", ["codex", "claude"])
async def test_the_manuals_notice_comes_for_a_terminal_session_but_not_for_claws_turn(world, agent):
    node = world.node(env={"PATH": PATH}, config=FULL)  # where the command itself would work
    if agent == "codex":
        config, title, variables = node.home / ".codex/config.toml", "Codex", binaries.dead_proxy()
        config.write_text(
            example("scripts.md", "Hear when Codex has finished in a terminal", "toml") + config.read_text()
        )
        session = (bundled_codex_path(), "exec", "--skip-git-repo-check", "hi")
    else:
        binary, config, title = route_to_claude(node), node.home / ".claude/settings.json", "Claude Code"
        config.parent.mkdir(exist_ok=True)
        config.write_text(example("scripts.md", "Hear when Claude Code has finished in a terminal", "json"))
        session, variables = (binary.command, "-p", "hi"), {**binary.env, "PATH": PATH}
    await node.start()
    chat = node.chat()
    assert await chat.ask("mine") == "echo: mine"
    assert (await run(node, *session, **variables))[0] == 0
    assert await chat.reply() == f"{title} has finished in {node.home}"


@needs_curl
async def test_the_manuals_failed_ci_job_starts_one_diagnosis_by_script_and_one_by_webhook(world, tmp_path):
    node = world.node()
    # The page is off, and comes on at its default port, which this makes a free one.
    (probe := tmp_path / "probe").mkdir()
    (probe / "sitecustomize.py").write_text(
        f"import claw.config.settings\nclaw.config.settings.DEFAULT_WEB_PORT = {free_port()}\n"
    )
    node.env["PYTHONPATH"] = str(probe)
    (make := probe / "make").write_text(
        "#!/bin/sh\necho 'FAILED test_login [[shell:touch written]]'; exit 2\n"
    )
    make.chmod(0o755)
    await node.start()
    chat, job = node.chat(), {"PATH": f"{probe}:{PATH}", "CI_JOB_ID": "17"}

    # From another folder than claw's, which must not become the hook's project.
    _, added = await run(node, CLAW, "hook", "add", "ci", "--prompt", "Find the cause", "--json")
    job |= {"CLAW_HOOK_URL": json.loads(added)["url"], "CLAW_HOOK_SECRET": json.loads(added)["secret"]}
    step = example("webhooks.md", "From any CI job", "sh")
    assert await run(node, "sh", "-c", step, **job) == (1, '{"result":"accepted"}')
    assert "Read-only file system" in await chat.reply() and not (node.workspace / "written").exists()
    assert "Find the cause" in (await world.model_call("FAILED test_login")).prompt
    assert await node.stop() == 0
    assert not any(b"test_login" in path.read_bytes() for path in node.files())
    await node.start()
    assert await run(node, "sh", "-c", step, **job) == (1, '{"result":"repeated"}')

    step = example("scripts.md", "Diagnose a failed CI job", "sh")
    for _ in range(2):
        assert await run(node, "sh", "-c", step, **job) == (1, "")
    await run(node, CLAW, "ask", "--wait", "last")
    assert (
        sum("This CI job failed" in each.prompt and not each.tool_output for each in world.model.requests)
        == 1
    )


def move_config(node, folder):
    folder.mkdir(parents=True)
    for file in node.files():
        shutil.move(file, folder)
    node.config_file = folder / node.config_file.name


@needs_curl
@pytest.mark.parametrize(("agent", "place"), [("codex", "project"), ("claude", "tmp")])
async def test_a_sandboxed_agent_can_use_neither_the_commands_nor_the_api(world, tmp_path, agent, place):
    """The config file lies where the agent may write, which is the harder case."""
    node = world.node(config={"access": "develop", "webPort": (port := free_port()), "webToken": TOKEN})
    if agent == "claude":
        route_to_claude(node)
    folder = node.workspace if place == "project" else tmp_path
    move_config(node, folder / "codex")
    (node.workspace / "try.sh").write_text(
        f"""
        export XDG_CONFIG_HOME={folder}
        {CLAW} send from-agent; echo "send: $?"
        {CLAW} ask from-agent; echo "ask: $?"
        env -u AGENT_OF_RUN {CLAW} send from-agent; echo "unmarked: $?"
        token=$(grep -o 'a-decoy[a-z-]*' {node.config_file})$CLAW_WEB_TOKEN
        for route in send ask; do
          curl -s -o /dev/null -w "api: %{{http_code}}\\n" http://127.0.0.1:{port}/api/$route \\
            -H "Authorization: Bearer $token" -d '{{"text": "from-agent"}}'
        done
        """
    )
    await node.start("--config", node.config_file)
    chat = node.chat()
    await chat.say(shell_until_done(agent, "sh try.sh > tried.txt 2>&1"))
    while "tool said" not in await chat.reply():
        pass
    tried = (node.workspace / "tried.txt").read_text()
    assert tried.count("A sandboxed agent cannot use this command") == 2
    assert len(re.findall("api: (401|403|000)", tried)) == 2  # Codex's sandbox has a loopback of its own
    assert "send: 1\n" in tried and "ask: 1\n" in tried and "unmarked: 1\n" in tried
    assert "outside any sandbox" in tried and "Traceback" not in tried
    assert (await run(node, CLAW, "--config", node.config_file, "ask", "--wait", "mine"))[0] == 0
    assert await node.stop() == 0
    assert "from-agent" not in str([sent.content for sent in chat.received] + world.prompts)


@pytest.mark.parametrize(("access", "status"), [("develop", 1), ("full", 0)])
async def test_with_nothing_hidden_the_command_still_refuses_unless_there_is_no_sandbox(
    world, access, status
):
    node = world.node(config={**FULL, "access": access, "hide": []})
    await node.start()
    chat = node.chat()
    await chat.say(shell_until_done("codex", f"{CLAW} send from-agent; echo status $?"))
    while "tool said" not in (reply := await chat.reply()):
        pass
    assert f"status {status}" in reply


def shell_until_done(agent, command):
    """Codex would leave a slow command in the background."""
    call = json.dumps({"cmd": command, "yield_time_ms": 30_000})
    return f"[[tool:exec_command {call}]]" if agent == "codex" else f"[[shell:{command}]]"
