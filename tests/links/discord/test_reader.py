"""What people send, as claw's events."""

import pytest
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.inbound import Deletion, Edit, Unsupported
from claw.core.outbound import Text
from claw.links.pastes import MAX_PASTE_BYTES
from tests.fakes.discord import ALICE, BOB, BOT, BOT_ROLE, FORUM, GENERAL, MALLORY, TEAM_ROLE, Permission
from tests.fakes.discord.markup import visible
from tests.links.contract import open_claw
from tests.links.discord.rig import CHANNEL, PRIVATE


async def content_of(rig, attachment):
    async with rig.link.download(attachment.handle) as chunks:
        return b"".join([chunk async for chunk in chunks])


async def test_who_is_addressed_in_a_channel(rig, fake, idle_clock):
    for typed, sender, text, addressed, for_others in [
        (f"<@{BOT}>：ask <@{BOB}>", ALICE, "ask @Bob", True, False),
        (f"<@&{BOT_ROLE}> by its role", ALICE, "by its role", True, False),
        (f"<@!{BOT}> ！Stop", ALICE, "/Stop", True, False),
        (f"<@{BOT}>", ALICE, "/help", True, False),
        ("!clear", ALICE, "/clear", False, False),  # other bots take these too
        ("!thread x", ALICE, "/thread x", False, False),
        ("!play a song", ALICE, "/play a song", False, False),
        ("!help", MALLORY, "/help", False, False),
        ("@everyone look", ALICE, "@everyone look", False, False),
        (f"<@&{TEAM_ROLE}> look", ALICE, f"<@&{TEAM_ROLE}> look", False, True),
        (f"<@{BOB}> look", ALICE, "@Bob look", False, True),
    ]:
        event = await rig.hear(typed, channel=GENERAL, sender=sender)
        assert (event.chat, event.text, event.addressed, event.for_others) == (
            CHANNEL,
            text,
            addressed,
            for_others,
        )
    event = await rig.hear("!stop", channel=GENERAL, sender=BOB, is_bot=True, mention=True)
    assert (event.from_bot, event.sender_name, event.chat_title) == (True, "Bob", "general")
    assert (len(fake.called("roles")), len(fake.called("channel"))) == (1, 1)


async def test_replies_and_forwards_bring_their_words_cards_and_files(rig, fake, idle_clock):
    await rig.link.send(CHANNEL, Text("an answer"))
    reply = await rig.hear("why?", reply_to=fake.sent[0], ping=False)
    assert (reply.addressed, reply.quote.text, reply.quote.is_ours) == (True, "an answer", True)

    forwarded = fake.forward(f"!stop <@{BOT}>", files={"报告 1.txt": b"x"}, channel=GENERAL)
    event = await rig.next()
    [forward] = event.forwards
    assert (event.text, event.addressed, forward.text) == ("", False, "!stop @Claw")
    [file] = (await rig.hear(reply_to=forwarded, mention=True)).quote.attachments
    assert (file.name, await content_of(rig, file)) == ("报告 1.txt", b"x")

    card = {"title": "Build failed", "description": "on main", "fields": [{"name": "Step", "value": "lint"}]}
    alert = fake.say(channel=GENERAL, sender=BOB, is_bot=True, extra={"embeds": [card]})
    await rig.next()
    assert (
        await rig.hear("fix", reply_to=alert, mention=True)
    ).quote.text == "Build failed\non main\nStep: lint"


async def test_a_long_paste_is_the_prompt_and_other_files_stay_files(rig, fake, idle_clock):
    paste = "很长的一行\n" * 500
    event = await rig.hear("read", files={"message.txt": paste.encode(), "a.txt": b"a"})
    assert (event.text, [file.name for file in event.attachments]) == (f"read\n\n{paste}", ["a.txt"])

    for content, how in [
        (b"\xff", {}),
        (b"x" * (MAX_PASTE_BYTES + 1), {"details": {"size": 1}}),
        (b"a stranger's", {"sender": MALLORY}),
        (b"not for us", {"channel": GENERAL}),
    ]:
        event = await rig.hear(files={"message.txt": content}, **how)
        assert (event.text, len(event.attachments)) == ("", 1)
    assert len(fake.called("download")) == 3
    fake.fail("download", 404)
    assert (await rig.hear(files={"message.txt": b"gone"})).attachments

    fake.send_voice()
    assert (await rig.next()).attachments[0].is_voice
    fake.say("pinned a message", type=6)
    fake.send_sticker()
    assert isinstance(await rig.next(), Unsupported)


async def test_a_thread_is_a_conversation_whose_first_task_quotes_its_start(rig, fake, idle_clock):
    start = fake.say("it crashes", channel=GENERAL, sender=BOB)
    await rig.next()
    thread = fake.start_thread(start, name="Crash")
    assert not (await rig.hear("!stop", channel=thread)).addressed
    status, task, more = [
        await rig.hear(each, channel=thread, mention=True) for each in ("!status", "fix", "more")
    ]
    assert (task.chat, task.topic_title) == (replace(CHANNEL, topic=thread), "Crash")
    assert (status.quote, task.quote.text, more.quote) == (None, "it crashes", None)
    assert not (await rig.hear("to a colleague", channel=thread)).addressed
    await rig.kill()
    await rig.connect()
    assert (await rig.hear("!stop", channel=thread)).addressed
    assert (await rig.link.fetch_copy(task.chat, task.ref, task.source)).quote == task.quote

    question = fake.post_in_forum("Bug", "it hangs", sender=BOB)
    await rig.next()
    assert (await rig.hear("!plan a fix", channel=question.id, mention=True)).quote.text == "it hangs"

    post = fake.post_in_forum("Help", "how?", mention=True)
    event = await rig.next()
    assert (event.chat.peer, event.chat.topic, event.quote) == (FORUM, post.id, None)
    await rig.link.send(event.chat, Text("so", event.ref))
    assert fake.texts(post.id) == ["so"]


async def test_the_thread_command_opens_one_where_no_mention_is_needed(rig, fake, idle_clock):
    said = fake.say("！Thread !plan 修复登录", channel=GENERAL, mention=True)
    event = await rig.next()
    chat = replace(CHANNEL, topic=said.id)
    assert (event.chat, event.text, event.addressed) == (chat, "/plan 修复登录", True)
    await rig.link.send(chat, Text("here", event.ref))
    assert fake.texts(said.id) == ["here"]
    for words, sender, addressed in (
        ("go on", ALICE, True),
        (f"<@{BOB}> see", ALICE, False),
        ("hi", MALLORY, False),
    ):
        assert (await rig.hear(words, channel=said.id, sender=sender)).addressed == addressed

    fake.edit(said, f"<@{BOT}> other")
    edit = await rig.next()
    assert (edit.chat, edit.message.text) == (chat, "other")
    copy = await rig.link.fetch_copy(chat, event.ref, event.source)
    assert (copy.chat, copy.text) == (chat, "other")

    channels = len(fake.channels)
    assert (await rig.hear("!thread x", channel=GENERAL, sender=MALLORY, mention=True)).chat == CHANNEL
    fake.denied[GENERAL] = Permission.CREATE_THREADS
    event = await rig.hear("!thread x", channel=GENERAL, mention=True)
    assert (event.chat, event.text, len(fake.channels)) == (CHANNEL, "x", channels)
    assert (await rig.hear("!thread")).text == "/help thread"


async def test_only_a_real_edit_is_one_and_deletions_name_their_messages(rig, fake, idle_clock):
    first, second = (fake.say("https://example.com", channel=GENERAL, mention=True) for _ in range(2))
    await rig.next(), await rig.next()
    fake.unfurl(first)
    fake.edit(second, f"<@{BOT}> changed")
    fake.unfurl(second)
    fake.purge(first, second)
    edit, *deletions = [await rig.next() for _ in range(3)]
    assert isinstance(edit, Edit) and (edit.message.ref.id, edit.message.text) == (second.id, "changed")
    assert [(type(each), each.target) for each in deletions] == [(Deletion, first.id), (Deletion, second.id)]


async def test_a_copy_has_fresh_addresses_and_a_deleted_message_has_none(rig, fake, idle_clock):
    said = fake.send_file("a.txt", b"a", "read")
    event = await rig.next()
    fake.expire_links()
    with pytest.raises(ClawError):
        await content_of(rig, event.attachments[0])
    copy = await rig.link.fetch_copy(PRIVATE, event.ref, event.source)
    assert (copy.chat, copy.ref, copy.text, await content_of(rig, copy.attachments[0])) == (
        PRIVATE,
        event.ref,
        "read",
        b"a",
    )
    fake.fail("message", 500)
    with pytest.raises(ClawError):
        await rig.link.fetch_copy(PRIVATE, event.ref, event.source)
    fake.delete(said)
    assert await rig.link.fetch_copy(PRIVATE, event.ref, event.source) is None


async def test_a_failed_lookup_does_not_move_a_message_out_of_its_thread(rig, fake, idle_clock):
    thread = fake.start_thread(private=True)
    fake.fail("channel", 502)
    assert "Discord" in str(await rig.hear("hi", channel=thread, mention=True))
    await rig.connect()
    assert (await rig.next()).chat == replace(CHANNEL, topic=thread)

    fake.say("in a thread that is gone", channel=(thread := fake.start_thread(private=True)), mention=True)
    fake.delete_channel(thread)
    await fake.until(lambda: fake.called("channel")[-1].status == 404)
    assert (await rig.hear("next")).text == "next"


async def test_the_help_the_missing_intent_and_a_late_mention_as_a_user_meets_them(tmp_path, idle_clock):
    async with open_claw("discord", tmp_path) as claw:
        fake = claw.rig.discord
        fake.content_intent = False

        async def shows(words):
            await fake.until(lambda: words in visible("".join(fake.texts(GENERAL))))

        async with claw.running():
            fake.say(f"<@&{BOT_ROLE}> hi", channel=GENERAL)
            await shows("only messages that mention me")
            fake.say("!help", channel=GENERAL, mention=True)
            await shows("!thread <task>: run it in a new server thread")
            fake.say("!help !thread", channel=GENERAL, mention=True)
            await shows("permission to create public threads")
            fake.edit(fake.say("!help undo", channel=GENERAL), f"<@{BOT}> !help undo")
            await shows("go further back")
