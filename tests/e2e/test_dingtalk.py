"""A whole job on DingTalk, from the scan to `claw doctor`, through the installed command."""

import json
import re
import signal

from claw.texts import Say
from tests.e2e.leaks import ANSWER, CONTENT, PROMPT, WORDS, Watch, leaks
from tests.e2e.terminal import open_terminal
from tests.e2e.test_channels import SocketBot, status_once
from tests.e2e.test_slack import read_the_attachment
from tests.e2e.whole_job import add_every_agent, work_with_every_agent
from tests.fakes.dingtalk import ALICE, BOB, GROUP, MALLORY, SEND_PERMISSION, open_dingtalk
from tests.phrases import says


class DingTalkBot(SocketBot):
    """An account on the fake DingTalk."""

    kind = "dingtalk"

    @property
    def secrets(self):
        """Every token and ticket of the fake's begins like these."""
        return [self.fake.client_secret, "token000", "ticket000"]


async def test_a_whole_job(world):
    node = world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"})
    world.script = read_the_attachment
    async with open_dingtalk() as dingtalk:
        bot, watch = DingTalkBot(node, dingtalk, "work"), Watch(node)
        await set_up(bot)
        await exchange_files(bot)
        await work_in_a_group(bot)
        await work_with_every_agent(bot)
        watch.look()
        await survive_a_kill(bot)
        await lose_the_robot_api(bot)
        assert await node.stop() == 0
    assert dingtalk.violations == []
    assert "debug" in {json.loads(line)["level"].lower() for line in watch.read("*.log").splitlines()}
    assert leaks(watch.public() | watch.store(), [*WORDS, *bot.secrets]) == []
    assert leaks(watch.public(), list(dingtalk.webhooks)) == []  # the store needs them


async def set_up(bot):
    dingtalk, node = bot.fake, bot.node
    added = await open_terminal(
        node, "channel", "add", "dingtalk", "--name", "work", "--api-url", dingtalk.url
    )
    await added.expect(re.escape(await dingtalk.wait_for_scan()))
    dingtalk.confirm_scan()
    assert await added.wait() == 0
    add_every_agent(node)
    await bot.start()
    await status_once(node, lambda found: found["state"] == "running")
    await bot.ask(re.search(r"/pair [A-Z0-9-]+", added.output)[0], expect=Say.PAIRED)


async def exchange_files(bot):
    bot.fake.send_file("报告.txt", CONTENT.encode())
    await bot.ask(f"read this {PROMPT}", expect=CONTENT)
    (bot.node.workspace / "结果.bin").write_bytes(content := bytes(range(256)) * 300)
    bot.fake.expire_tokens()
    await bot.say("/get 结果.bin")
    assert (await bot.shows(lambda sent: sent.file, "the file")).file == ("结果.bin", content)


async def work_in_a_group(bot):
    dingtalk, world = bot.fake, bot.node.world
    dingtalk.say("from a stranger", group=GROUP, user=MALLORY)
    dingtalk.say("explain 😀", group=GROUP, quote=dingtalk.say("it crashes", group=GROUP, user=BOB))
    answer = await bot.shows(lambda sent: sent.chat == GROUP and "echo" in sent.text, "the answer")
    assert answer.mentions == [ALICE]
    assert world.prompts[-1].startswith("explain 😀") and "> it crashes" in world.prompts[-1]
    assert not any("stranger" in prompt for prompt in world.prompts)


async def survive_a_kill(bot):
    """The task is not run again. Its webhook ends meanwhile, so word of it goes by the robot API."""
    dingtalk, node, world = bot.fake, bot.node, bot.node.world
    cut_short = dingtalk.say(f"think {PROMPT} [[hang]]")
    await world.model_call("think")
    await node.stop(signal.SIGKILL)
    await world.until(lambda: not dingtalk.connections, "the socket to close")
    dingtalk.expire_webhooks()
    before = len(world.prompts)

    await bot.start()
    dingtalk.redeliver(cut_short)
    notice = await bot.shows(
        lambda sent: says(sent.text, Say.RESTARTED), "word of the task that was cut short"
    )
    assert notice.via == "api"
    await bot.answers("back again")
    assert [prompt.partition("\n")[0] for prompt in world.prompts[before:]] == ["back again"]


async def lose_the_robot_api(bot):
    """With no webhook either, a script's message is held until the person writes."""
    dingtalk, node = bot.fake, bot.node
    connects = dingtalk.connects
    assert re.search(r"ok +channels +dingtalk:work", (await node.cli("doctor")).output)
    dingtalk.permissions.remove(SEND_PERMISSION)
    dingtalk.expire_webhooks()
    assert SEND_PERMISSION in (await node.cli("doctor")).output
    assert dingtalk.connects == connects, "a second socket would take some of the messages"

    assert "held" in (await node.cli("send", f"{ANSWER} at last")).output
    await bot.ask("?", expect=f"{ANSWER} at last")
