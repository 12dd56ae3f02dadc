"""A whole job on WeChat, from the scan to a stale token, through the installed command."""

import json
import re
import signal

from claw.texts import Say
from tests.e2e.leaks import CONTENT, PROMPT, WORDS, Watch, leaks
from tests.e2e.terminal import open_terminal
from tests.e2e.test_channels import Bot, status_once
from tests.e2e.test_slack import read_the_attachment
from tests.e2e.whole_job import add_every_agent, work_with_every_agent
from tests.fakes.wechat import MALLORY, open_wechat
from tests.phrases import says


class WeChatBot(Bot):
    """An account on the fake WeChat."""

    kind = "wechat"

    async def say(self, text):
        self.fake.say(text)

    async def shows(self, holds, what):
        return await self.node.until(lambda: next(filter(holds, self.fake.sent), None), what)

    async def start(self):
        self.node.service = await self.node.spawn("run")
        await self.node.until(lambda: self.fake.polling, "claw to poll")

    async def scan(self):
        wechat, shown = self.fake, len(self.fake.qr_codes)
        options = "--name", self.name, "--api-url", wechat.url
        added = await open_terminal(self.node, "channel", "add", "wechat", *options)
        await self.node.world.until(lambda: wechat.qr_codes[shown:], "a QR code")
        await added.expect(re.escape(wechat.qr_codes[-1].url))
        wechat.scan(digits="4821")
        await added.answer("the number that the phone shows", "４８２１")
        assert await added.wait() == 0


async def test_a_whole_job(world):
    node = world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"})
    world.script = read_the_attachment
    async with open_wechat() as wechat:
        bot, watch, first_token = WeChatBot(node, wechat, "work"), Watch(node), wechat.token
        await bot.scan()
        add_every_agent(node)
        await bot.start()
        await exchange_files(bot)
        await work_with_every_agent(bot)
        watch.look()
        await hold_replies_through_a_kill(bot)
        await scan_again_for_a_stale_token(bot)
        assert await node.stop() == 0
    assert wechat.violations == []
    assert "debug" in {json.loads(line)["level"].lower() for line in watch.read("*.log").splitlines()}
    tokens = [token.partition(":")[2] for token in (first_token, wechat.token)]
    assert leaks(watch.public() | watch.store(), [*WORDS, *tokens]) == []
    assert leaks(watch.public(), [said.wire["context_token"] for said in wechat.said]) == []


async def exchange_files(bot):
    """Whoever scanned needs no pairing."""
    bot.fake.say("from a stranger", user=MALLORY)
    bot.fake.send_file("报告.txt", CONTENT.encode())
    await bot.ask(f"read this {PROMPT}", expect=CONTENT)
    assert not any("stranger" in prompt for prompt in bot.node.world.prompts)
    (bot.node.workspace / "结果.bin").write_bytes(content := bytes(range(256)) * 3000)
    await bot.say("/get 结果.bin")
    assert (await bot.shows(lambda sent: sent.file, "the file")).file == ("结果.bin", content)


async def hold_replies_through_a_kill(bot):
    wechat, node, world = bot.fake, bot.node, bot.node.world
    cut_short = wechat.say(f"think {PROMPT} [[hang]]")
    await world.model_call("think")
    wechat.close_window()
    sent = await node.cli("send", "the build is green")
    assert sent.status == 0 and "held, not delivered" in sent.output
    await node.stop(signal.SIGKILL)
    await world.until(lambda: not wechat.polling, "the poll to end")
    prompts, shown = len(world.prompts), len(wechat.sent)

    await bot.start()
    wechat.redeliver(cut_short)
    await status_once(node, lambda found: found["links"][bot.account].get("held", 0) >= 2)
    assert "Replies held until" in (await node.cli("status")).output
    await bot.ask("ok", expect=Say.ONLY_COLLECTED)
    collected = "\n".join(each.text for each in wechat.sent[shown:])
    assert collected.count("the build is green") == 1 and says(collected, Say.RESTARTED)
    await bot.answers("back again")
    assert [prompt.partition("\n")[0] for prompt in world.prompts[prompts:]] == ["back again"]


async def scan_again_for_a_stale_token(bot):
    """`claw doctor` must not poll, or it would take the running claw's messages."""
    wechat, node = bot.fake, bot.node
    assert re.search(r"ok +channels +wechat:work", (await node.cli("doctor")).output)
    assert wechat.displaced_polls == 0
    wechat.revoke()
    assert "claw channel add wechat" in (await node.cli("doctor")).output
    await bot.scan()
    assert (await node.cli("reload")).status == 0  # claw does not follow a config file in /tmp by itself
    await node.until(lambda: wechat.polling, "claw to take up the new token")
    await bot.answers("with the new bot")
    assert "back again" in str(node.world.model.requests[-1].body), "the thread goes on"
