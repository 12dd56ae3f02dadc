"""A whole job over a real Synapse: the installed `claw`, a real agent, and matrix-nio as the person."""

import json
import re
import signal

import pytest
import trio

from claw.texts import Say
from tests import processes
from tests.agents import binaries
from tests.agents.test_contract_features import ASK
from tests.e2e.harness import eventually
from tests.e2e.leaks import ANSWER, CONTENT, PROMPT, WORDS, Watch, leaks
from tests.e2e.terminal import open_terminal
from tests.fakes import model
from tests.fakes.transcription import open_transcription
from tests.links.rigs.matrix import choices, visible
from tests.phrases import says
from tests.synapse import open_matrix

pytestmark = pytest.mark.synapse

TIMEOUT = 90  # seconds; only a failing job waits this long
PROFILES = {"claude": binaries.claude, "acp": binaries.opencode}


class Room:
    """A person's private room with the bot, as their app shows it."""

    def __init__(self, person, bot, room):
        self.person, self.bot, self.id = person, bot, room

    async def messages(self):
        return await self.person.read(self.id, self.bot)

    async def texts(self):
        return [visible(message.content) for message in await self.messages()]

    async def say(self, text):
        return await self.person.say(self.id, text)

    async def shows(self, expected):
        """Wait for a message that holds a text, or one of the bot's phrases."""

        def matches(message):
            text = visible(message.content)
            if isinstance(expected, str):
                return expected in text
            return says(re.sub("!(?=[a-z])", "/", text), expected)  # on Matrix, the bot names /help as !help

        with trio.move_on_after(TIMEOUT):
            while not (found := next(filter(matches, await self.messages()), None)):  # noqa: ASYNC110
                await trio.sleep(0.1)
            return found
        raise AssertionError(f"gave up waiting for {expected!r} among {await self.texts()}")


@pytest.fixture
async def matrix():
    async with open_matrix() as matrix:
        yield matrix


def script_for(agent):
    """The model asks a question in this agent's way, reads the file that was sent, or streams for ever."""

    def script(request):
        if request.tool_output is not None:
            # An agent that tires of waiting for the command must not end the turn before the kill.
            return model.Say([], end="hang") if "sleep 300" in request.prompt else None
        if "ask me" in request.prompt:
            return ASK[agent]
        if "think aloud" in request.prompt:
            return model.Say([f"{ANSWER} begins ", "and goes on "], end="hang")
        if path := re.search(r'"[^"\n]*报告 1\.txt"', request.prompt):
            return model.shell(request, f"cat {path[0]}")
        return None

    return script


async def start(node):
    """Start `claw run`, and wait until it says that it is connected."""
    node.service = await node.spawn("run")
    with trio.fail_after(TIMEOUT):
        while "\tconnected" not in (await node.cli("channel", "list")).output:
            assert not node.service.ended
            await trio.sleep(0.2)


async def set_up_and_pair(node, matrix, bot, alice):
    add = "channel", "add", "matrix", "--api-url", matrix.url
    refused = await node.cli(*add, piped=f"{bot.id}\nnot {bot.password}\n")
    assert refused.status != 0 and "password" in refused.output and "channels" not in node.config
    added = await open_terminal(node, *add)
    await added.answer("Type the bot's Matrix id", bot.id)
    await added.answer("Paste the password", bot.password)
    assert await added.wait() == 0 and bot.password not in added.output
    await start(node)

    room = Room(alice, bot, await alice.create_room(bot, direct=True))
    await room.say("too early")
    await room.shows("!pair")
    await room.say(re.search(r"!pair [A-Z0-9-]+", added.output)[0])
    await room.shows(Say.PAIRED)
    return room


@pytest.mark.parametrize("agent", ["builtin", *PROFILES], ids=["codex", "claude", "opencode"])
async def test_a_whole_job_from_the_password_to_catching_up_after_a_kill(world, matrix, agent, tmp_path):
    """The bot has Synapse's default rate limits, so most of this test's minute is spent waiting for them."""
    bot, alice = await matrix.register("bot", limited=True), await matrix.register("alice")
    node = world.node(registered=False, env={"CLAW_LOG_LEVEL": "debug"})
    world.script, watch = script_for(agent), Watch(node)
    if agent in PROFILES:
        profile = {"name": "other", "type": agent, "enabled": True, "allow": ["shell"]}
        profile |= vars(PROFILES[agent](tmp_path, world.model.url))
        node.configure()
        node.config_file.with_name("external_coding_tools.json").write_text(
            json.dumps({"profiles": [profile]})
        )
    room = await set_up_and_pair(node, matrix, bot, alice)
    if agent in PROFILES:
        await room.say("!agent other")
        await room.shows(Say.NOW_ANSWERS)

    await alice.send_file(room.id, "报告 1.txt", f"第一行 {CONTENT}".encode(), caption=f"read this {PROMPT}")
    await room.shows(f"第一行 {CONTENT}")

    await room.say("ask me something")
    question = await room.shows("Which colour?")
    emoji, _ = choices(question)["Blue"]
    await alice.react(room.id, question.id, emoji)
    answered = await eventually(
        lambda: [each for each in world.model.requests if each.tool_output and "ask me" in each.prompt],
        "the answer to reach the model",
    )
    assert "Blue" in answered[0].tool_output

    await room.say("think aloud")
    await room.shows(f"{ANSWER} begins")
    streaming = await world.model_call("think aloud")
    watch.look()
    assert not streaming.abandoned.is_set()
    await room.say("!stop")
    await room.shows(Say.STOPPED_TURN)
    await eventually(streaming.abandoned.is_set, "the model call to end")

    await room.say("[[shell:echo ran >> runs; sleep 300]]")
    sleeping = await eventually(lambda: node.service.running("sleep", "300"), "the command")
    assert await node.stop(signal.SIGKILL) == -signal.SIGKILL
    await eventually(lambda: not any(map(processes.is_alive, sleeping)), "the command to end with claw")
    calls = len(world.prompts)
    await room.say("[[say:caught up]]")
    await start(node)
    await room.shows("caught up")
    await room.say("[[say:the end]]")
    await room.shows("the end")
    assert await node.stop() == 0

    texts = await room.texts()
    assert sum(says(text, Say.WAS_RUNNING) for text in texts) == 1
    assert sum(text.endswith("caught up") for text in texts) == 1
    assert len(world.prompts) == calls + 2 and (node.workspace / "runs").read_text() == "ran\n"
    assert not any("too early" in prompt for prompt in world.prompts)

    places, token = watch.public(), node.config["channels"]["matrix"]["main"]["token"]
    assert b"matrix:main" in places["log"]
    assert leaks(places, [token, bot.password, *WORDS]) == []
    assert leaks(watch.store() | {"config": node.config_file.read_bytes()}, [bot.password, PROMPT]) == []


async def test_a_voice_note_becomes_a_prompt(world, matrix):
    bot, alice = await matrix.register("bot"), await matrix.register("alice")
    async with open_transcription() as service:
        service.text = "fix the login test"
        node = world.node(
            registered=False, config={"transcription": {"baseUrl": service.base_url, "model": "whisper-1"}}
        )
        added = await node.cli(
            "channel", "add", "matrix", "--api-url", matrix.url, piped=f"{bot.id}\n{bot.password}\n"
        )
        await start(node)
        room = Room(alice, bot, await alice.create_room(bot, direct=True))
        await room.say(re.search(r"!pair [A-Z0-9-]+", added.output)[0])
        await room.shows(Say.PAIRED)

        voice = {"msgtype": "m.audio", "org.matrix.msc3245.voice": {}}
        await alice.send_file(room.id, "voice.ogg", b"OggS and a voice", media_type="audio/ogg", **voice)
        await world.model_call(service.text)
    assert [call.sound for call in service.calls] == [b"OggS and a voice"]
