"""Groups, topics, images and approval buttons on Telegram and Feishu, through a running claw."""

import re

from claw.texts import Say
from tests.e2e.test_attachments import png
from tests.e2e.test_channels import FeishuBot, TelegramBot, status_once
from tests.fakes.feishu import open_feishu
from tests.fakes.telegram import BOB, FORUM, open_telegram


async def start_paired(bot):
    code = re.search(r"/pair [A-Z0-9-]+", (await bot.add()).output)[0]
    bot.node.configure(approvals="ask")
    bot.node.service = await bot.node.spawn("run")
    await status_once(bot.node, lambda found: found["state"] == "running")
    await bot.ask(code, expect=Say.PAIRED)


async def first_sent(bot, holds):
    return await bot.node.until(lambda: next(filter(holds, bot.fake.sent), None), "a message")


async def test_a_telegram_forum(world):
    node = world.node(registered=False)
    outside = node.home / "approved"
    async with open_telegram() as fake:
        await start_paired(bot := TelegramBot(node, fake, "main"))
        mention = f"@{fake.username}"
        fake.say("small talk", chat=FORUM, topic=7)
        fake.say(f"{mention} from a stranger", chat=FORUM, topic=7, sender=BOB)
        fake.send_photo(png(), caption=f"{mention} look", chat=FORUM, topic=7)
        assert (await world.model_call("look")).images == 1
        answer = await first_sent(bot, lambda sent: sent.chat == FORUM and sent.text.startswith("echo"))
        assert answer.topic == 7

        fake.say(f"{mention} [[escalate:echo once >> {outside}]]", chat=FORUM, topic=8)
        question = await first_sent(bot, lambda sent: sent.buttons)
        allow, *_, deny = question.buttons
        fake.press(question, deny, sender=BOB)
        fake.redeliver(fake.press(question, allow))
        result = await first_sent(bot, lambda sent: "tool said" in sent.text)
        assert (question.topic, result.topic, outside.read_text()) == (8, 8, "once\n")
        assert not any("small talk" in prompt or "stranger" in prompt for prompt in world.prompts)
        assert await node.stop() == 0
    assert not fake.violations


async def test_a_feishu_topic_group(world):
    node = world.node(registered=False)
    outside = node.home / "approved"
    async with open_feishu() as fake:
        await start_paired(bot := FeishuBot(node, fake, "main"))
        await fake.say("ou_alice", "small talk", group="oc_team")
        await fake.say("ou_bob", "from a stranger", group="oc_team", mention=True)
        await fake.send_image("ou_alice", png())
        await fake.say("ou_alice", "look")
        assert (await world.model_call("look")).images == 1

        task = f"[[escalate:echo once >> {outside}]]"
        await fake.say("ou_alice", task, group="oc_team", thread="omt_1", mention=True)
        question = await first_sent(bot, lambda sent: sent.buttons)
        allow, *_, deny = question.buttons
        await fake.press("ou_bob", question, deny)
        await fake.redeliver(await fake.press("ou_alice", question, allow))
        result = await first_sent(bot, lambda sent: "tool said" in sent.text)
        assert (question.thread, result.thread, outside.read_text()) == ("omt_1", "omt_1", "once\n")
        assert not any("small talk" in prompt or "stranger" in prompt for prompt in world.prompts)
        assert await node.stop() == 0
    assert not fake.violations
