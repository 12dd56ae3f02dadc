"""From a fresh machine to a first answer, and the mistakes on the way."""

import re
import shutil
import stat
from pathlib import Path

from claw.texts import Say
from tests.e2e.harness import CLAW
from tests.phrases import says
from tests.processes import children

MAKEFILE = Path(__file__).parents[2] / "Makefile"


def pairing_code(run):
    return re.search(r"/pair ([A-Z0-9-]+)", run.output)[1]


async def test_a_new_user_sets_up_pairs_and_gets_an_answer(world):
    node = world.node(registered=False)
    setup = await node.cli("setup", "--server", world.im.server_url)
    assert setup.status == 0
    assert list(world.im.nodes) == [node.id]
    assert node.id in setup.output
    assert "claw run" in setup.output
    assert node.config["token"] not in setup.output
    assert node.config["serverUrl"] == world.im.server_url

    await node.start()
    owner, thief, friend = node.chat(), node.chat("mallory"), node.chat("bob")
    assert "/pair" in await owner.ask("too early")
    assert says(await owner.ask(f"/pair {pairing_code(setup)}"), Say.PAIRED)
    assert await owner.ask("hello") == "echo: hello"

    assert says(await thief.ask(f"/pair {pairing_code(setup)}"), Say.WRONG_CODE)
    await thief.say("the code was used")
    assert says(await friend.ask(f"/pair {pairing_code(await node.cli('pair'))}"), Say.PAIRED)
    assert await friend.ask("me too") == "echo: me too"
    assert world.prompts == ["hello", "me too"]

    modes = node.modes()
    assert {"clawmessenger.json", "clawmessenger-state.db", "clawmessenger.log"} <= modes.keys()
    assert modes == dict.fromkeys(modes, 0o600)
    assert stat.S_IMODE(node.config_file.parent.stat().st_mode) == 0o700


async def test_bad_settings_are_all_named_at_once(world):
    node = world.node(
        config={"maxConcurrent": 0, "lang": "klingon"},
        env={"CLAW_CODEX_SANDBOX": "danger-full-access", "CLAW_LOG_LEVEL": "loud"},
    )
    run = await node.cli("run")
    assert run.status == 2
    for name in ("maxConcurrent", "lang", "allowDangerFullAccess", "CLAW_LOG_LEVEL", "clawmessenger.json"):
        assert name in run.output
    assert "Traceback" not in run.output
    assert not world.im.requests


async def test_a_second_run_is_refused_and_the_first_carries_on(world, node):
    connection = world.im.links[node.id]
    second = await node.cli("run")
    assert second.status == 1
    assert "already running" in second.output
    assert "Traceback" not in second.output
    assert await node.chat().ask("still there?") == "echo: still there?"
    assert world.im.links[node.id] is connection


async def test_make_run_ends_at_a_link_and_keeps_the_agent_out_of_the_source(world):
    node = world.node(registered=False, executable=shutil.which("make"))
    (node.workspace / ".venv").mkdir()
    (node.workspace / ".venv/bin").symlink_to(CLAW.parent)
    await node.start_web("--file", MAKEFILE, "--assume-old", "install", "run")
    (claw,) = children(node.service.process)
    assert Path(claw.cwd()) == node.home / "claw-workspace"
