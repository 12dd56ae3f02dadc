"""A whole job on WeCom, from the scan to an eviction, through the installed command."""

import json
import re
import signal

from claw.texts import Say
from tests.e2e.leaks import CONTENT, PROMPT, WORDS, Watch, leaks
from tests.e2e.terminal import open_terminal
from tests.e2e.test_channels import SocketBot, status_once
from tests.e2e.test_slack import read_the_attachment
from tests.e2e.whole_job import add_every_agent, work_with_every_agent
from tests.fakes.wecom import GROUP, MALLORY, open_wecom
from tests.phrases import says


class WeComBot(SocketBot):
    """An account on the fake WeCom."""

    kind = "wecom"

    @property
    def secrets(self):
        return [self.fake.secret, *self.fake.scans, *(url.rpartition("%3D")[2] for url in self.fake.stored)]


async def test_a_whole_job(world):
    node = world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"})
    world.script = read_the_attachment
    async with open_wecom(req_ids_survive=False) as wecom:
        bot, watch = WeComBot(node, wecom, "work"), Watch(node)
        await set_up(bot)
        await exchange_files(bot)
        await work_in_a_group(bot)
        await work_with_every_agent(bot)
        watch.look()
        await survive_a_kill(bot)
        await give_way_to_another_client(bot)
        await node.stop()
    assert wecom.violations == []
    assert "debug" in {json.loads(line)["level"].lower() for line in watch.read("*.log").splitlines()}
    assert leaks(watch.public() | watch.store(), [*WORDS, *bot.secrets]) == []


async def set_up(bot):
    wecom, node = bot.fake, bot.node
    added = await open_terminal(node, "channel", "add", "wecom", "--name", "work", "--api-url", wecom.url)
    await added.expect(re.escape(wecom.url) + "/ai/qc/c")
    wecom.confirm_scan()
    assert await added.wait() == 0
    add_every_agent(node)
    await bot.start()
    await status_once(node, lambda found: found["state"] == "running")
    await bot.ask(re.search(r"/pair [A-Z0-9-]+", added.output)[0], expect=Say.PAIRED)


async def exchange_files(bot):
    bot.fake.send_file("报告.txt", CONTENT.encode())
    await bot.ask(f"read this {PROMPT}", expect=CONTENT)
    (bot.node.workspace / "结果.bin").write_bytes(content := bytes(range(256)) * 3000)  # two chunks
    await bot.say("/get 结果.bin")
    assert (await bot.shows(lambda sent: sent.file, "the file")).file == ("结果.bin", content)


async def work_in_a_group(bot):
    wecom, world = bot.fake, bot.node.world
    wecom.say("from a stranger", group=GROUP, user=MALLORY)
    wecom.say("explain 😀", group=GROUP, quote=wecom.text("it crashes"))
    await bot.shows(lambda sent: sent.chat == GROUP and sent.finished and "echo" in sent.text, "the answer")
    assert world.prompts[-1].startswith("explain 😀") and "> it crashes" in world.prompts[-1]
    assert not any("stranger" in prompt for prompt in world.prompts)


async def survive_a_kill(bot):
    """The task is reported and not run again, and its preview does not spin for good."""
    wecom, node, world = bot.fake, bot.node, bot.node.world
    wecom.req_ids_survive = True
    cut_short = wecom.say(f"think {PROMPT} [[hang]]")
    await world.model_call("think")
    await node.stop(signal.SIGKILL)
    await world.until(lambda: not wecom.connections, "the socket to close")
    before = len(world.prompts)

    await bot.start()
    wecom.deliver(cut_short)
    await bot.shows(lambda sent: says(sent.text, Say.RESTARTED), "word of the task that was cut short")
    await bot.answers("back again")
    await node.until(lambda: all(sent.finished for sent in wecom.sent), "every stream to be finished")
    assert [prompt.partition("\n")[0] for prompt in world.prompts[before:]] == ["back again"]


async def give_way_to_another_client(bot):
    """Only a second socket could check the credentials, so neither `claw doctor` nor a renewal may."""
    wecom, node = bot.fake, bot.node
    assert re.search(r"ok +channels +wecom:work", (await node.cli("doctor")).output)
    wecom.secret += "new"
    await node.cli("channel", "add", "wecom", "--name", "work", piped=f"{wecom.bot_id}\n{wecom.secret}\n")
    await node.cli("reload")
    await node.until(
        lambda: wecom.called("aibot_subscribe")[-1].body["secret"] == wecom.secret, "the new secret"
    )
    await bot.answers("renewed")
    assert wecom.evictions == 0
    connects = wecom.connects
    wecom.evict()
    await node.until(lambda: "Another program" in node.service.output, "claw to give way")
    assert wecom.connects == connects
