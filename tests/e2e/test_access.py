"""A chat meets the sandbox's limits with real agents, learns how to permit more, and changes its level."""

import json
import re

import pytest
import trio

from claw.texts import Say
from tests.agents import binaries
from tests.e2e.harness import OWNER, eventually
from tests.e2e.test_channel_chats import first_sent, start_paired
from tests.e2e.test_channels import FeishuBot, TelegramBot
from tests.fakes.feishu import open_feishu
from tests.fakes.telegram import open_telegram
from tests.outside_tmp import folder_outside_tmp
from tests.phrases import says
from tests.processes import is_alive

COMMIT = "[[shell:git -c user.name=a -c user.email=a@a.test commit --allow-empty -m first]]"
SERVE = {
    "codex": '[[tool:exec_command {"cmd": "sh serve.sh", "yield_time_ms": 250}]]',
    "claude": "[[shell:sh serve.sh >/dev/null 2>&1 &]]",
}


@pytest.fixture
def build():
    """A prompt for a command that needs a package cache. The user's own is read-only."""
    with folder_outside_tmp() as home:
        yield f'[[shell:mkdir -p "${{PUB_CACHE:-{home}/.cache}}" && touch built]]'


@pytest.mark.parametrize("agent", SERVE)
async def test_a_blocked_build_works_once_the_owner_has_widened_the_chat(world, tmp_path, agent, build):
    node = world.node(config={"access": "edit", "maxAccess": "develop", "allowFrom": [OWNER, "colleague"]})
    await trio.run_process(["git", "init", "-q", "-b", "main", node.workspace])
    branch, key = node.workspace / ".git/refs/heads/main", node.home / ".ssh/id_decoy"
    key.parent.mkdir()
    key.write_text("a decoy's words")
    if agent == "claude":
        profile = {"name": "claude", "type": "claude", "enabled": True}
        profile |= vars(binaries.claude(tmp_path, world.model.url))
        profiles = node.config_file.with_name("external_coding_tools.json")
        profiles.write_text(json.dumps({"profiles": [profile]}))
        node.configure(routingMode="direct", externalCodingProfile="claude")
    await node.start()
    chat = node.chat(group="team")

    async def ask(text, expect=None, sender=OWNER):
        """Return the next message with that phrase, or else the next answer of the agent."""
        await node.chat(sender, group="team").say(text, mention=node.id)
        while True:
            reply = await chat.reply()
            if says(reply, expect) if expect else re.search("tool said|no shell tool", reply):
                return reply

    assert "/access develop" in await ask(build, Say.CURE_LEVEL)
    await ask("/access develop", Say.WIDENING_IS_FOR_OWNER, "colleague")
    assert not (node.workspace / "built").exists()

    assert says(await ask("/access 开发", Say.ACCESS_IS), Say.FROM_CHAT, value="develop")
    assert await node.stop() == 0
    await node.start()
    await ask(build)
    assert (node.workspace / "built").exists()
    assert "/access" not in await ask(COMMIT, Say.CURE_GIT) and not branch.exists()
    assert ".ssh" in await ask(f"[[shell:cat {key}]]", Say.CURE_HIDE)

    (node.workspace / "serve.sh").write_text("exec sleep 301\n")
    await ask(SERVE[agent])
    started = await eventually(lambda: node.service.running("sleep", "301"), "the background command")
    await ask("/access read", Say.STOPPED_COMMANDS, "colleague")
    await eventually(lambda: not any(map(is_alive, started)), "the background command to end")
    await ask("[[shell:touch written]]")
    assert not (node.workspace / "written").exists()
    assert not any("decoy's words" in sent.content["content"] for sent in chat.received)


async def test_the_buttons_work_on_telegram(world):
    async with open_telegram() as fake:
        await start_paired(bot := TelegramBot(world.node(registered=False), fake, "main"))
        await bot.ask("/access", expect=Say.CHANGE_ACCESS)
        menu = await first_sent(bot, lambda sent: sent.buttons)
        assert list(menu.buttons) == ["read", "edit"]
        fake.press(menu, "read")
        await first_sent(bot, lambda sent: says(sent.text, Say.FROM_CHAT, value="read"))
    assert not fake.violations


async def test_the_buttons_work_on_feishu(world):
    async with open_feishu() as fake:
        await start_paired(bot := FeishuBot(world.node(registered=False), fake, "main"))
        await bot.ask("/access", expect=Say.CHANGE_ACCESS)
        await fake.press("ou_alice", fake.sent[-1], "read")
        await first_sent(bot, lambda sent: says(sent.text, Say.FROM_CHAT, value="read"))
    assert not fake.violations
