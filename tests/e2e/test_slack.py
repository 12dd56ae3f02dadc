"""A whole job on Slack, from the app's manifest to `claw doctor`, through the installed command."""

import json
import re
import signal
from urllib.parse import parse_qs, urlsplit

from claw.texts import Say
from tests import processes
from tests.e2e.harness import eventually
from tests.e2e.leaks import ANSWER, CONTENT, PROMPT, WORDS, Watch, leaks
from tests.e2e.terminal import open_terminal
from tests.e2e.test_channels import SocketBot, status_once
from tests.fakes import model
from tests.fakes.slack import BOB, GENERAL, MALLORY, open_slack
from tests.phrases import says

TICKING = "[[shell:for i in $(seq 3000); do echo tick >> ticks; sleep 0.02; done]]"


class SlackBot(SocketBot):
    """An account on the fake Slack."""

    kind = "slack"

    @property
    def credentials(self):
        return [self.fake.app_token, self.fake.bot_token]

    @property
    def secrets(self):
        return [*(token.rpartition("-")[2] for token in self.credentials), *self.fake.tickets]


def read_the_attachment(request):
    """The model has its shell print the file that came with the task."""
    if request.prompt.startswith("read this") and request.tool_output is None:
        path = re.search(r'"(/[^"]+/报告\.txt)"', request.prompt)[1]
        return model.shell(request, f"cat '{path}'")
    return None


async def test_a_whole_job(world):
    node = world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"})
    world.script = read_the_attachment
    async with open_slack() as slack:
        bot, watch = SlackBot(node, slack, "work"), Watch(node)
        await set_up(bot)
        await work_in_a_thread(bot)
        await stop_a_command(bot)
        watch.look()
        await catch_up_after_a_kill(bot)
        await lose_a_scope(bot)
        assert await node.stop() == 0
    assert (slack.violations, slack.pinged) == ([], [])
    assert "debug" in {json.loads(line)["level"].lower() for line in watch.read("*.log").splitlines()}
    assert leaks(watch.public() | watch.store(), [*WORDS, *bot.secrets]) == []


async def set_up(bot):
    """The app gets only what the offered manifest asks for."""
    added = await open_terminal(
        bot.node, "channel", "add", "slack", "--name", "work", "--api-url", bot.fake.url
    )
    link = (await added.expect(r"https://api\.slack\.com/apps\?\S+\n"))[0].strip()
    bot.fake.install(json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]))
    await added.answer("app-level token", bot.fake.app_token)
    await added.answer("bot token", bot.fake.bot_token)
    assert await added.wait() == 0
    await bot.start()
    await status_once(bot.node, lambda found: found["state"] == "running")
    await bot.ask(re.search(r"!pair [A-Z0-9-]+", added.output)[0], expect=Say.PAIRED.with_prefix("!"))


async def work_in_a_thread(bot):
    slack, world = bot.fake, bot.node.world
    slack.say("small talk", channel=GENERAL)
    slack.say("@claw from a stranger", channel=GENERAL, user=MALLORY)
    task = slack.send_file(
        "报告.txt", CONTENT.encode(), f"@claw read this {PROMPT} main.py 😀", channel=GENERAL
    )
    answer = await bot.shows(lambda sent: "tool said" in sent.text and CONTENT in sent.text, "the answer")
    assert answer.thread == task.ts
    assert world.prompts[0].startswith(f"read this {PROMPT} main.py 😀")

    slack.say(f"@claw [[say:{ANSWER} <!channel> <@{BOB}>]]", thread=task)
    answer = await bot.shows(lambda sent: sent.text.startswith(ANSWER), "the second answer")
    assert answer.thread == task.ts and BOB in answer.text
    assert CONTENT in str(world.model.requests[-1].body), "the thread is one conversation"
    assert not any("small talk" in prompt or "stranger" in prompt for prompt in world.prompts)


async def stop_a_command(bot):
    node = bot.node
    await bot.say(f"```{TICKING}```")
    await eventually((node.workspace / "ticks").exists, "the command to run")
    writers = [
        each for each in node.service.descendants() if ">> ticks" in str(processes.ask(each, "cmdline"))
    ]
    await bot.ask("!stop", expect=Say.STOPPED_TURN)
    assert writers and not any(map(processes.is_alive, writers))


async def catch_up_after_a_kill(bot):
    slack, node, world = bot.fake, bot.node, bot.node.world
    thread = next(sent for sent in slack.sent if sent.thread)
    cut_short = slack.say(f"think {PROMPT} [[hang]]")
    await world.model_call("think")
    await node.stop(signal.SIGKILL)
    await world.until(lambda: not slack.connections, "the socket to close")
    slack.say("missed in private")
    slack.say("@claw missed in the thread", thread=thread)
    before = len(world.prompts)

    await bot.start()
    slack.redeliver(cut_short)
    await bot.shows(lambda sent: says(sent.text, Say.RESTARTED), "word of the task that was cut short")
    await bot.shows(lambda sent: "echo: missed in private" in sent.text, "the private answer")
    answer = await bot.shows(lambda sent: "echo: missed in the thread" in sent.text, "the thread's answer")
    assert answer.thread == thread.thread
    await bot.answers("back again")
    prompts = sorted(prompt.partition("\n")[0] for prompt in world.prompts[before:])
    assert prompts == ["back again", "missed in private", "missed in the thread"]


async def lose_a_scope(bot):
    assert re.search(r"ok +channels +slack:work", (await bot.node.cli("doctor")).output)
    bot.fake.scopes.remove("files:read")
    assert "files:read" in (await bot.node.cli("doctor")).output
