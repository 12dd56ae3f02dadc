"""`claw restart --when-idle`, with real processes."""

import json
import os

import pytest

from claw.service.when_idle import RESTART_SIGNAL
from tests.e2e.harness import CLAW, eventually
from tests.e2e.terminal import CTRL_C, open_terminal
from tests.e2e.test_init import end_daemon
from tests.fakes.systemd import FakeSystemd

HELD = "[[shell:touch began; until [ -e go ]; do sleep 0.1; done]]"


@pytest.fixture
async def node(world):
    node = world.node()
    yield node
    end_daemon(node)


def run_of(node):
    """What tells one run from the next. Empty between the two."""
    return json.loads(node.config_file.with_suffix(".pid").read_text() or "{}").get("token")


async def waiting_restart(node):
    restart = await node.spawn("restart", "--when-idle")
    await node.world.until(lambda: "Waiting" in restart.output or restart.ended, "the restart to wait")
    return restart


async def test_it_waits_for_running_and_queued_work_unless_it_is_cancelled(world, node):
    old = await node.start()
    chat = node.chat()
    await chat.say(HELD)
    await eventually((node.workspace / "began").exists, "the command")

    cancelled = await open_terminal(node, "restart", "--when-idle")
    await cancelled.expect("Waiting")
    await cancelled.type(CTRL_C)
    assert await cancelled.wait() == 1 and "keeps running" in cancelled.output
    broken = await waiting_restart(node)
    node.configure(lang="klingon")
    assert await broken.wait() == 2
    node.configure(lang="en")

    restart = await waiting_restart(node)
    assert "waiting already" in (await node.cli("restart", "--when-idle")).output
    await chat.ask("begun after the restart was asked for")
    (node.workspace / "go").touch()
    assert await restart.wait() == 0 and await old.wait() == 0
    assert "echo: begun after the restart was asked for" in chat.unread
    assert "is the installed one" in (await node.cli("doctor")).output


async def test_under_systemd_the_unit_is_restarted_once_claw_has_stopped_by_itself(node, tmp_path):
    systemd = FakeSystemd(tmp_path / "bin")
    node.env["PATH"] = f"{systemd.folder}:{node.env['PATH']}"
    old = await node.start(env={"CLAW_UNIT": "claw.service"})
    assert (await node.cli("restart", "--when-idle")).status == 0
    assert await old.wait() == 0 and systemd.calls == ["systemctl --user restart -- claw.service"]


async def test_an_agent_that_asks_for_it_finishes_its_turn_and_then_claw_restarts_itself(world, node):
    node.configure(access="full", allowDangerFullAccess=True)
    await node.start()
    first, chat = run_of(node), node.chat()
    assert "restart by itself" in await chat.ask(f"[[shell:{CLAW} restart --when-idle]]")
    await eventually(lambda: run_of(node) not in (first, None), "the next run")
    assert await chat.ask("back?") == "echo: back?"
    assert await node.stop() == 0


async def test_a_restart_by_itself_waits_for_a_config_file_that_works_and_is_vouched_for(world, node):
    """The file lies under /tmp, where an agent may write."""

    def waits_for(words):
        [status] = node.files("*-status.json")
        return any(
            each.startswith("restart:") and words in each
            for each in json.loads(status.read_text())["problems"]
        )

    (folder := node.home / "blog").mkdir()
    node.configure(projects={"blog": str(folder)})
    await node.start()
    first, chat = run_of(node), node.chat()
    folder.rmdir()
    os.kill(json.loads(node.config_file.with_suffix(".pid").read_text())["pid"], RESTART_SIGNAL)
    await eventually(lambda: waits_for("must name a folder"), "the fault")
    node.configure(projects={})
    await eventually(lambda: waits_for("claw reload"), "the wait for a person")
    assert run_of(node) == first and (await node.cli("send", "--to", "web", "hi")).status == 0
    await node.cli("reload")
    await eventually(lambda: run_of(node) not in (first, None), "the next run")
    assert await chat.ask("back?") == "echo: back?"
    assert await node.stop() == 0


async def test_an_alert_gets_through_while_the_config_file_is_broken(node):
    await node.start()
    chat = node.chat()
    await chat.ask("hello")
    node.config_file.write_text("{")
    asked = await node.cli("ask", "--wait", "still there?")
    assert asked.status == 0 and "echo: still there?" in asked.output and "last had" in asked.output
