"""Two Telegram bots and a Feishu app in one claw that has no ClawMessenger account."""

import json
import re

import pytest
import trio

from claw.texts import Say
from tests.e2e.harness import TIMEOUT
from tests.fakes.feishu import open_feishu
from tests.fakes.telegram import ALICE, open_telegram
from tests.phrases import says


class Bot:
    """One account, and Alice's private chat with it."""

    def __init__(self, node, fake, name):
        self.node, self.fake, self.name = node, fake, name
        self.account = f"{self.kind}:{name}"
        node.world.nursery.start_soon(fake.until, node.world.wake, float("inf"))

    async def add(self, credentials=None):
        options = "--name", self.name, "--api-url", self.fake.url
        lines = "".join(f"{line}\n" for line in credentials or self.credentials)
        return await self.node.cli("channel", "add", self.kind, *options, piped=lines)

    async def ask(self, text, *, expect):
        """Wait for a new message that holds `expect`, a text or one of the bot's phrases."""

        def holds(text):
            return expect in text if isinstance(expect, str) else says(text, expect)

        before = len(self.fake.sent)
        await self.say(text)
        return await self.node.until(
            lambda: next((sent.text for sent in self.fake.sent[before:] if holds(sent.text)), None),
            f"{expect!r} from {self.account}",
        )

    async def answers(self, words):
        await self.ask(words, expect=f"echo: {words}")


class SocketBot(Bot):
    """An account on a fake that is `online` while claw has a socket to it."""

    async def say(self, text):
        self.fake.say(text)

    async def shows(self, holds, what):
        return await self.node.until(lambda: next(filter(holds, self.fake.sent), None), what)

    async def start(self):
        self.node.service = await self.node.spawn("run")
        await self.node.until(lambda: self.fake.online, "claw to connect")


class TelegramBot(Bot):
    """An account on the fake Telegram."""

    kind = "telegram"

    @property
    def credentials(self):
        return [self.fake.token]

    @property
    def secrets(self):
        return [self.fake.token.partition(":")[2]]

    async def say(self, text):
        self.fake.say(text, sender=ALICE)

    async def revoke(self):
        self.fake.token = self.fake.token.replace("marker", "renewed")
        self.fake.cut()


class FeishuBot(Bot):
    """An account on the fake Feishu."""

    kind = "feishu"

    @property
    def credentials(self):
        return [self.fake.app_id, self.fake.app_secret]

    @property
    def secrets(self):
        return [self.fake.app_secret, *self.fake.tokens, *self.fake.tickets]

    async def say(self, text):
        await self.fake.say("ou_alice", text)

    async def revoke(self):
        await self.fake.revoke()


@pytest.fixture
async def bots(world):
    node = world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"})
    async with (
        open_telegram(token="7000000001:AAmarker4work_0123456789abcdefghijk", username="work_bot") as work,
        open_telegram(token="7000000002:AAmarker4home_0123456789abcdefghijk", username="home_bot") as home,
        open_feishu(app_secret="marker4feishu0123456789abcdefghi") as feishu,
    ):
        yield (
            TelegramBot(node, work, "work"),
            TelegramBot(node, home, "home"),
            FeishuBot(node, feishu, "main"),
        )
    assert work.violations == home.violations == feishu.violations == []


async def status_once(node, holds):
    with trio.fail_after(TIMEOUT):
        while not holds(found := json.loads((await node.cli("status", "--json")).output)):
            assert not node.service.ended
            await trio.sleep(0.2)
    return found


def connected(status):
    return {name for name, link in status["links"].items() if link["connected"] and name != "web"}


async def test_three_accounts_pair_answer_and_fail_apart_and_keep_their_secrets(world, bots):
    work, home, feishu = bots
    node, codes = work.node, {}
    for bot in bots:
        added = await bot.add()
        assert added.status == 0
        codes[bot] = re.search(r"/pair [A-Z0-9-]+", added.output)[0]
    node.service = await node.spawn("run")
    status = await status_once(node, lambda found: found["state"] == "running")
    assert connected(status) == {bot.account for bot in bots}

    # Alice has one id on both Telegram bots, yet neither a pairing nor a code carries over.
    await work.ask(codes[work], expect=Say.PAIRED)
    await home.ask("not paired here", expect="claw pair telegram:home")
    await home.say(codes[feishu])
    await home.say("nor with another account's code")
    await home.ask(codes[home], expect=Say.PAIRED)
    await feishu.ask(codes[feishu], expect=Say.PAIRED)
    for bot in bots:
        await bot.answers(f"你好 {bot.name}")
    assert world.prompts == [f"你好 {bot.name}" for bot in bots]
    for bot in bots:
        assert {sent.text for sent in bot.fake.sent if sent.text.startswith("echo")} == {
            f"echo: 你好 {bot.name}"
        }

    shell = await feishu.ask("[[shell:env]]", expect="CODEX_HOME")
    agents = "\n".join(node.service.environments())
    assert "app-server" in agents
    secrets = [secret for bot in bots for secret in bot.secrets]

    await home.revoke()
    status = await status_once(node, lambda found: "token" in str(found["links"][home.account]["trouble"]))
    assert connected(status) == {work.account, feishu.account}
    assert status["state"] == "degraded"
    assert f"Link {home.account}: not connected" in (await node.cli("status")).output
    await work.answers("still here")
    await feishu.answers("me too")
    assert await node.stop() == 0
    assert world.im.requests == []

    log = "".join(path.read_text(encoding="utf-8") for path in node.files("*.log*"))
    assert "debug" in {json.loads(line)["level"].lower() for line in log.splitlines()}
    places = {
        "log": log,
        "terminal": "\n".join(run.output for run in world.runs),
        "shell": shell,
        "agents": agents,
    }
    assert [(place, secret) for place, text in places.items() for secret in secrets if secret in text] == []


async def test_refused_credentials_are_neither_saved_nor_shown(bots):
    work, _, feishu = bots
    for bot in (work, feishu):
        credentials, [secret] = bot.credentials, bot.secrets
        await bot.revoke()
        refused = await bot.add(credentials)
        assert refused.status != 0
        assert bot.fake.calls
        assert secret not in refused.output
        assert "Traceback" not in refused.output
        assert "channels" not in bot.node.config
