"""A whole job over the fake Discord, with the installed `claw` and the real Codex."""

import json
import re
import signal

import pytest

from claw.texts import Say
from tests import processes
from tests.e2e.harness import eventually
from tests.e2e.leaks import ANSWER, CONTENT, PROMPT, WORDS, Watch, leaks
from tests.fakes import model
from tests.fakes.discord import BOT, GENERAL, Permission, open_discord
from tests.fakes.discord.bodies import SILENT
from tests.fakes.discord.markup import visible
from tests.phrases import says


class Chat:
    """What Alice sees of the bot, in every channel."""

    def __init__(self, node, discord):
        self.node, self.discord = node, discord
        node.world.nursery.start_soon(discord.until, node.world.wake, float("inf"))

    def matching(self, expected, *, preview=False):
        """The bot's messages that hold a text, or one of its phrases. Only previews notify nobody."""

        def holds(text):
            return expected in text if isinstance(expected, str) else says(text, expected.with_prefix("!"))

        sent = (each for each in self.discord.sent if bool(each.flags & SILENT) == preview)
        return [each for each in sent if holds(visible(each.content))]

    async def shows(self, expected, **how):
        return (await self.node.until(lambda: self.matching(expected, **how), repr(expected)))[0]

    async def start(self):
        self.node.service = await self.node.spawn("run")
        await self.node.until(lambda: self.discord.online, "claw to connect")


def script(request):
    """The model reads the file that was sent, or streams for ever."""
    if request.tool_output is None and (path := re.search(r'"[^"\n]*报告 1\.txt"', request.prompt)):
        return model.shell(request, f"cat {path[0]}")
    if "think aloud" in request.prompt and "[[" not in request.prompt:
        return model.Say([f"{ANSWER} begins ", "and goes on "], end="hang")
    return None


@pytest.fixture
async def chat(world):
    world.script = script
    async with open_discord(in_server=False) as discord:
        try:
            yield Chat(world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"}), discord)
        finally:
            print(*(each.content for each in discord.sent), sep="\n")  # pytest shows it if the job failed
    assert discord.violations == discord.pings == []


async def set_up_and_pair(chat):
    node, discord = chat.node, chat.discord
    add = "channel", "add", "discord", "--api-url", discord.url
    refused = await node.cli(*add, piped=f"{discord.token}x\n")
    assert refused.status != 0 and "Reset Token" in refused.output and "channels" not in node.config
    added = await node.cli(*add, piped=f"{discord.token}\n")
    assert added.status == 0 and not discord.identifies
    discord.permissions = int(re.search(rf"client_id={BOT}&scope=bot&permissions=(\d+)", added.output)[1])
    discord.invite_bot()  # with only what the link asks for
    await chat.start()
    discord.say(f"too early {PROMPT}")
    await chat.shows("!pair")
    discord.say("too early again")  # ignored, which only the debug level records
    discord.say(re.search(r"!pair [A-Z0-9-]+", added.output)[0])
    await chat.shows(Say.PAIRED)


async def work_and_stop(chat, watch):
    world, discord = chat.node.world, chat.discord
    content = f"第一行 {CONTENT} @everyone".encode()
    discord.send_file("报告 1.txt", content, f"read this {PROMPT}", channel=GENERAL, mention=True)
    assert (await chat.shows(content.decode())).channel == GENERAL

    discord.say("think aloud")
    await chat.shows(f"{ANSWER} begins", preview=True)
    streaming = await world.model_call("think aloud")
    watch.look()
    assert not streaming.abandoned.is_set()
    discord.say("!stop")
    await chat.shows(Say.STOPPED_TURN)
    await eventually(streaming.abandoned.is_set, "the model call to end")


async def kill_and_catch_up(chat):
    """First Discord replays what was missed. Then the session has expired, and only the history has it."""
    node, discord = chat.node, chat.discord
    discord.say("[[shell:echo ran >> runs; sleep 300]]")
    sleeping = await eventually(lambda: node.service.running("sleep", "300"), "the command")
    calls = len(node.world.prompts)
    for words, expires in ("by replay", False), ("by history", True):
        assert await node.stop(signal.SIGKILL) == -signal.SIGKILL
        await eventually(lambda: not any(map(processes.is_alive, sleeping)), "the command to end with claw")
        await node.world.until(lambda: not discord.online, "the connection to close")
        if expires:
            discord.expire_sessions()
        discord.say(f"[[say:{words}]]")
        await chat.start()
        await chat.shows(words)
    discord.say("[[say:the end]]")
    await chat.shows("the end")
    assert [len(chat.matching(each)) for each in (Say.WAS_RUNNING, "by replay", "by history")] == [1, 1, 1]
    assert len(node.world.prompts) == calls + 3 and (node.workspace / "runs").read_text() == "ran\n"


async def test_a_whole_job_from_the_token_to_catching_up_after_a_kill(world, chat):
    node, discord, watch = chat.node, chat.discord, Watch(chat.node)
    await set_up_and_pair(chat)
    await work_and_stop(chat, watch)
    await kill_and_catch_up(chat)
    assert await node.stop() == 0
    assert not any("too early" in prompt for prompt in world.prompts)

    assert "Message Content" not in (await node.cli("doctor")).output
    discord.content_intent, discord.permissions = False, discord.permissions & ~int(Permission.ATTACH)
    report = (await node.cli("doctor")).output
    assert "Message Content" in report and "Attach Files" in report

    places, secret = watch.public(), discord.token.rpartition(".")[2]
    assert "debug" in {json.loads(line)["level"].lower() for line in places["log"].splitlines()}
    assert leaks(places | watch.store(), [secret, *WORDS]) == []
