"""Changing the settings of a running claw, with the real Codex."""

import json
import threading

import pytest

from claw.texts import Say
from tests.e2e.harness import OWNER, TIMEOUT, eventually, open_world
from tests.outside_tmp import folder_outside_tmp


@pytest.fixture
async def safe_world(agent_binary):
    """Its config files lie where no agent may write."""
    with folder_outside_tmp() as folder:
        async with open_world(folder) as world:
            try:
                yield world
            finally:
                print(world.transcript())


async def applied(node):
    """Wait for what `claw config set` waits for."""
    run = await node.cli("config", "set", "maxQueuedPerChat", str(30 + len(node.world.runs)))
    assert "has applied it" in run.output


async def test_a_running_claw_takes_changes_and_survives_a_broken_file(safe_world):
    world, release = safe_world, threading.Event()
    node = world.node()
    await node.start()
    chat, connection = node.chat(), world.im.links[node.id]

    def hold(request):
        if "slowly" in request.prompt:
            release.wait(TIMEOUT)

    world.script = hold
    await chat.say("answer slowly")
    await world.model_call("slowly")

    (shop := node.home / "code/shop/.git").mkdir(parents=True)
    node.configure(allowFrom=[OWNER, "bob"], projectRoots=["~/code"], model="another-model", logLevel="debug")
    await applied(node)
    assert await node.chat("bob").ask("hello") == "echo: hello"
    release.set()
    assert await chat.reply() == "echo: answer slowly"
    assert [request.body["model"] == "another-model" for request in world.model.requests] == [False, True]
    assert str(shop.parent) in await chat.ask("/project shop")
    assert world.im.links[node.id] is connection

    good = node.config_file.read_text()
    node.config_file.write_text(good.replace("{", "{,", 1))
    assert (await chat.reply()).startswith(Say.CONFIG_BROKEN.english)
    status_file = node.config_file.with_name("clawmessenger-status.json")
    await eventually(lambda: "degraded" in status_file.read_text(), "the status to say so")
    for command in ("status", "logs"):
        assert "not valid JSON" in (await node.cli(command)).output
    assert await chat.ask("still there") == "echo: still there"
    node.config_file.write_text(good)
    assert await chat.reply() == Say.CONFIG_MENDED.english


async def test_a_file_under_tmp_waits_for_claw_reload(world, node):
    run = await node.cli("config", "set", "allowFrom", f"{OWNER},bob")
    assert "an agent may write in /tmp" in run.output
    assert "claw reload" in (await node.cli("status")).output
    assert "/pair" in await node.chat("bob").ask("hello")
    assert (await node.cli("reload")).status == 0
    assert await node.chat("bob").ask("hello") == "echo: hello"

    node.configure(maxConcurrent="many")
    refused = await node.cli("reload")
    assert (refused.status, "maxConcurrent" in refused.output) == (2, True)
    assert json.loads((await node.cli("status", "--json")).output)["state"] == "degraded"
    await node.stop()
    assert "not running" in (await node.cli("reload")).output
