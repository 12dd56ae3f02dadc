"""A voice note's whole way, from a fake chat through a fake transcription service to the real Codex."""

import pytest

from claw.texts import Say
from tests.e2e.test_attachments import png
from tests.e2e.test_channels import TelegramBot
from tests.fakes import discord, slack
from tests.fakes.telegram import ALICE, open_telegram
from tests.fakes.transcription import open_transcription


async def test_a_voice_note_becomes_a_prompt_and_its_words_and_key_stay_out_of_the_log(world):
    async with open_telegram() as telegram, open_transcription() as service:
        service.text = "fix the login test"
        setting = {"baseUrl": service.base_url, "model": "whisper-1", "apiKeyEnv": "EARS"}
        node = world.node(registered=False, config={"transcription": setting}, env={"EARS": "sk-hush"})
        bot = TelegramBot(node, telegram, "main")
        code = (await bot.add()).output.partition("/pair ")[2].split()[0]
        node.service = await node.spawn("run")
        await node.until(lambda: "link connected" in node.service.output, "claw to connect")
        await bot.ask(f"/pair {code}", expect=Say.PAIRED)

        telegram.send_voice(b"OggS and a voice", sender=ALICE)
        await world.model_call(service.text)
        heard = Say.HEARD.text("en", text=service.text)
        await node.until(lambda: any(sent.text == heard for sent in telegram.sent), "what was heard")

        service.reply = (401, b"Incorrect key: sk-hush")
        telegram.send_voice(b"OggS and another", sender=ALICE)
        await node.until(lambda: any("refused the key" in sent.text for sent in telegram.sent), "the cause")
        await node.until(lambda: "voice note not transcribed" in node.service.output, "the log's line")
    first = service.calls[0]
    assert (first.name, first.sound, first.authorization) == (
        "voice.ogg",
        b"OggS and a voice",
        b"Bearer sk-hush",
    )
    assert not any(secret in node.service.output for secret in ("sk-hush", service.base_url, service.text))


async def test_a_screenshot_files_a_forward_and_a_voice_note_make_one_task(world):
    async with open_telegram() as telegram, open_transcription() as service:
        service.text = "find out why"
        account = {"token": telegram.token, "apiUrl": telegram.url, "allowFrom": [ALICE]}
        config = {"transcription": {"baseUrl": service.base_url, "model": "whisper-1"}}
        node = world.node(registered=False, config=config | {"channels": {"telegram": {"main": account}}})
        node.service = await node.spawn("run")
        await node.until(lambda: 'link connected account="telegram' in node.service.output, "the bot")

        telegram.send_photo(png())
        telegram.send_document("main.py", b"print(1)")
        telegram.send_document("logs.zip", b"PK\5\6" + bytes(18))
        telegram.forward("__init__.py is broken")
        telegram.send_voice(b"OggS and a voice")
        request = await world.model_call(service.text)
    assert (len(world.prompts), request.images) == (1, 1)
    assert all(part in request.prompt for part in ("main.py", "logs.zip", "> __init__.py is broken"))


@pytest.mark.parametrize("kind", ["slack", "discord"])
async def test_a_voice_note_on_slack_or_discord_becomes_a_prompt(world, kind):
    async with (slack.open_slack if kind == "slack" else discord.open_discord)() as fake:
        if kind == "slack":
            account = {"appToken": fake.app_token, "botToken": fake.bot_token, "allowFrom": [slack.ALICE]}
        else:
            account = {"token": fake.token, "allowFrom": [discord.ALICE]}
        async with open_transcription() as service:
            service.text = "fix the login test"
            config = {
                "transcription": {"baseUrl": service.base_url, "model": "whisper-1"},
                "channels": {kind: {"main": account | {"apiUrl": fake.url}}},
            }
            node = world.node(registered=False, config=config)
            node.service = await node.spawn("run")
            await node.until(lambda: f'link connected account="{kind}' in node.service.output, "the bot")
            fake.send_voice(b"OggS and a voice")
            await world.model_call(service.text)
    assert [call.sound for call in service.calls] == [b"OggS and a voice"]
