"""The fake Discord, and what claw sends it, against discord.py."""

from tests.fakes.discord import ALICE, BOB, BOT, BOT_ROLE, GENERAL, RANDOM, Permission, open_discord
from tests.fakes.sdk_checks.child import open_child
from tests.links.contract import eventually, open_claw


def open_sdk(discord, home):
    return open_child("discord_client.py", discord.url, discord.gateway_url, discord.token, home=home)


async def test_discord_py_and_the_fake_agree(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.fakes.discord.api.PRESS_LIFETIME", 600)  # the machine may be busy
    async with open_discord(rate_limit=(5, 0.2)) as discord, open_sdk(discord, tmp_path) as sdk:
        for check in (connecting, events, messages, history, resuming, refusals):
            await check(discord, sdk)
        assert discord.violations == ["send: content of over 2000 characters"]


async def connecting(discord, sdk):
    discord.content_intent = False
    await sdk.call("start")
    assert await sdk.next("refused") == "intents"
    discord.content_intent = True
    await sdk.call("start")
    assert await sdk.next("ready") == {"name": "Claw", "role": BOT_ROLE, "has_content": True}
    assert await sdk.call("servers") == ["Team"]
    assert discord.heartbeats and discord.starts_left == 998


async def events(discord, sdk):
    async def check(message, place="DMChannel", **fields):
        assert await sdk.next("message") == {"id": message.id, "author": "Alice", "place": place} | fields

    await check(first := discord.say("你好 🙂"), text="你好 🙂")
    await check(discord.say("why?", reply_to=first), text="why?", quoted="你好 🙂")
    await check(discord.forward("It crashes"), forwarded=["It crashes"])
    await check(discord.send_file("报告 1.txt", b"one"), files=[["_1.txt", "报告 1", "one"]])
    await check(discord.send_voice(), files=[["voice-message.ogg", None, "OggS"]], is_voice=True)
    start = discord.say(f"<@&{BOT_ROLE}> <#{RANDOM}>", channel=GENERAL, mention=True)
    await check(start, "TextChannel", text="@Claw @Claw #random")
    discord.edit(first, "再见")
    assert (await sdk.next("edit"))["text"] == "再见"
    await check(discord.say("inside", channel=discord.start_thread(start)), "Thread", text="inside")
    await check(discord.post_in_forum("Help", "please"), "Thread", text="please")
    discord.delete(first)
    assert await sdk.next("deletion") == first.id


async def messages(discord, sdk):
    assert await sdk.call("open_dm", BOB) == discord.dm(BOB)
    asked = discord.say("go", channel=GENERAL)
    await sdk.next("message")
    options = {"reply_to": asked.id, "button": "Allow", "nonce": "once", "quiet": True}
    made = await sdk.call("send", GENERAL, "@everyone", options)
    assert await sdk.call("send", GENERAL, "@everyone", options) == made
    [sent] = discord.sent
    assert (sent.id, sent.author, sent.reply_to, discord.pings) == (made, BOT, asked.id, [])
    assert (await sdk.next("own"))["buttons"] == [["Allow"]]

    await sdk.call("edit", GENERAL, made, f"@here <@{ALICE}>")
    assert (sent.earlier, sent.rows, discord.pings) == (["@everyone"], [["Allow"]], ["here", ALICE])
    discord.press(sent, "Allow", sender=BOB)
    assert await sdk.next("press") == ["Bob", "yes"]
    assert not sent.buttons

    await sdk.call("send", discord.dm(), None, {"file": ["结果.txt", "one\r\ntwo"]})
    [file] = discord.sent[-1].files
    assert (file.name, file.content) == ("结果.txt", b"one\r\ntwo")


async def history(discord, sdk):
    said = [discord.say(str(number), channel=RANDOM) for number in range(120)]
    read = await sdk.call("history", RANDOM, said[4].id)
    assert [each["id"] for each in read] == [each.id for each in said[5:]]
    assert len(discord.called("history")) == 2
    for _ in said:
        await sdk.next("message")


async def resuming(discord, sdk):
    for interrupt in (discord.cut, discord.ask_to_reconnect):
        interrupt()
        missed = discord.say("missed")
        assert (await sdk.next("message"))["id"] == missed.id
        await sdk.next("resumed")
    assert (discord.resumes, len(discord.identifies)) == (2, 2)


async def refusals(discord, sdk):
    discord.throttle(0.01)
    for number in range(7):  # the library waits for its bucket by the headers
        await sdk.call("send", RANDOM, str(number), {})
    assert discord.texts(RANDOM) == list("0123456")
    assert [call.status for call in discord.calls].count(429) == 1
    assert await sdk.call("send", RANDOM, "x" * 2001, {}) == {"code": 50035}
    discord.denied[RANDOM] = Permission.SEND
    assert await sdk.call("send", RANDOM, "x", {}) == {"code": 50013}


async def test_discord_py_reads_what_claw_sends(tmp_path):
    async with open_claw("discord", tmp_path) as claw, open_sdk(claw.rig.discord, tmp_path) as sdk:
        discord = claw.rig.discord
        discord.identify_gap, discord.heartbeat_interval = 0, 600
        (claw.project / "结果.txt").write_text("figures")
        async with claw.running():
            discord.say("!get 结果.txt", channel=GENERAL, mention=True)
            discord.say("hello", channel=GENERAL, mention=True)
            discord.say("consent")
            await eventually(lambda: any(sent.buttons for sent in discord.sent))
            await eventually(lambda: any("echo: hello" in text for text in discord.texts(GENERAL)))
            await eventually(lambda: any(sent.files for sent in discord.sent))
            await sdk.call("start")
            await sdk.next("ready")
            read = [each for place in (GENERAL, discord.dm()) for each in await sdk.call("history", place, 0)]
    [question] = [each for each in read if "buttons" in each]
    assert [label for row in question["buttons"] for label in row] == [
        "Allow once",
        "Allow for this thread",
        "Deny",
    ]
    assert "make clean" in question["text"]
    assert [each["quoted"] for each in read if "echo" in each.get("text", "")] == [f"<@{BOT}> hello"]
    assert [file[1:] for each in read for file in each.get("files", ())] == [["结果", "figures"]]
