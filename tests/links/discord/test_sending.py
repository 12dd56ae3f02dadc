"""What the bot writes, and how it keeps to the rate limits. The rig checks that nobody is ever pinged."""

import pytest
import trio
from msgspec.structs import replace

from claw.core.keys import MessageRef
from claw.core.link import SendLater, SendRefused, SendScreened, SendTooLong
from claw.core.outbound import Button, Ended, File, Progress, Question, Settled, Text, Typing
from tests.fakes.discord import ALICE, BOB, BOT, GENERAL, RANDOM, TEAM_ROLE, Permission
from tests.fakes.discord.bodies import SILENT, SUPPRESS_EMBEDS
from tests.links.contract import open_claw
from tests.links.discord.rig import CHANNEL, PRIVATE

PINGS = f"@everyone `<@{BOB}> <@&{TEAM_ROLE}>`"


async def test_a_preview_is_silent_and_shows_the_end_of_a_long_text(rig, fake, idle_clock):
    ref = (await rig.hear("go", channel=GENERAL, mention=True)).ref
    await rig.link.send(CHANNEL, Progress(ref, text=PINGS))
    await rig.link.send(CHANNEL, Progress(ref, text="```py\n" + "x = 1\n" * 450 + PINGS))
    [preview] = fake.shown(GENERAL)
    assert (preview.flags, preview.reply_to) == (SILENT | SUPPRESS_EMBEDS, ref.id)
    assert preview.buttons == {"⏹ !stop": f"/stop task {ref.code}"}
    assert (
        preview.content.count("x = 1") > 200
        and preview.content.count("```") == 2
        and "@everyone" in preview.content
    )
    fake.denied[GENERAL] = Permission.READ_HISTORY  # which a reply takes
    await rig.link.send(CHANNEL, Text(PINGS, ref))
    await rig.link.send(CHANNEL, Ended(ref, "answered"))
    assert [(each.flags, each.reply_to) for each in fake.shown(GENERAL)] == [(SUPPRESS_EMBEDS, None)]


async def test_a_question_keeps_all_its_words_and_buttons_and_loses_them_once_settled(
    offline, fake, idle_clock
):
    send = offline.link.send
    buttons = tuple(Button(f"{number} " + "long " * 20, f"/answer {number}") for number in range(12))
    question = Question("q1", "\n\n".join(["word " * 78] * 5), buttons)
    await send(PRIVATE, question)
    *earlier, last = fake.shown()
    assert earlier and "".join(fake.texts()).count("word") == 390
    assert list(last.buttons.values()) == [button.command for button in buttons]
    await send(PRIVATE, Settled("q1", question.markdown, "Chosen. " * 10))
    assert not last.buttons and not last.earlier and fake.texts()[-1].startswith("Chosen.")

    await send(PRIVATE, Question("q2", "Sure?", buttons[:1]))
    fake.fail("edit", 429, 30046)  # too many edits of old messages
    await send(PRIVATE, Settled("q2", "Sure?", "Yes."))
    assert fake.texts()[-1] == "Yes." and not fake.shown()[-2].buttons


async def test_a_repeat_after_a_lost_confirmation_is_dropped_and_a_file_stays_in_its_thread(
    offline, fake, tmp_path, idle_clock
):
    send, thread = offline.link.send, fake.start_thread()
    (path := tmp_path / "a").write_bytes(b"content")
    chat, file = replace(CHANNEL, topic=thread), File(str(path), '结果 "2".txt', "text/plain", 7, key="k")
    fake.archive(thread)
    fake.throttle(1)  # so the file is read twice
    fake.lose_reply()
    with pytest.raises(SendLater):
        await send(chat, file)
    await send(chat, file)
    await send(PRIVATE, Text("the same key elsewhere", MessageRef("press:1", "1", 0), key="k"))
    assert [(each.name, each.content) for sent in fake.shown(thread) for each in sent.files] == [
        (file.name, b"content")
    ]
    assert len(fake.texts()) == 1
    fake.max_file_bytes = 6
    with pytest.raises(SendRefused) as refused:
        await send(chat, replace(file, key="other"))
    assert refused.value.code == 413


@pytest.mark.parametrize("is_deleted", [True, False], ids=["deleted", "locked"])
@pytest.mark.parametrize("kind", ["public", "private", "forum", "public, in a read-only channel"])
async def test_a_reply_to_a_closed_thread_goes_where_nobody_new_can_read_it(
    rig, fake, kind, is_deleted, tmp_path, idle_clock
):
    if kind == "forum":
        thread = fake.post_in_forum("Help", "how?", sender=BOT).id
    else:
        thread = fake.start_thread(private=kind == "private")
    task = await rig.hear("go", channel=thread, mention=True)
    await rig.hear("!status", channel=thread, sender=BOB)
    await rig.kill()
    fake.delete_channel(thread) if is_deleted else fake.archive(thread, lock=True)
    fake.denied[GENERAL] = Permission.SEND if "read-only" in kind else 0
    await rig.connect()
    before = len(fake.sent)
    (path := tmp_path / "a").write_bytes(b"content")
    with pytest.raises(SendRefused):
        await rig.link.send(task.chat, Progress(task.ref, text="working"))
    for item in Text("one", task.ref), Text("two"), File(str(path), "a.txt", "text/plain", 7):
        await rig.link.send(task.chat, item)
    place = GENERAL if kind == "public" else fake.dm(ALICE)
    assert [(each.channel, each.content) for each in fake.sent[before:]] == [
        (place, words) for words in ("one", "two", "")
    ]


async def test_each_error_tells_the_outbox_what_to_do(offline, fake, idle_clock):
    for status, code, kind, told in [
        (500, 0, SendLater, 0),
        (502, 0, SendLater, 0),
        (401, 0, SendLater, 0),
        (403, 50007, SendRefused, 50007),
        (400, 200000, SendScreened, 200000),
    ]:
        fake.fail("send", status, code)
        with pytest.raises(kind) as raised:
            await offline.link.send(PRIVATE, Text("hi"))
        assert raised.value.code == told
    with pytest.raises(SendTooLong):
        await offline.link.send(PRIVATE, Text("😀" * 1001))


async def test_the_headers_pace_each_channel_so_that_nothing_is_refused(offline, fake, idle_clock):
    fake.rate_limit = 2, 4
    for number in range(6):
        for chat in CHANNEL, replace(CHANNEL, peer=RANDOM):
            await offline.link.send(chat, Text(str(number)))
    assert [call.status for call in fake.calls] == [200] * 12
    assert trio.current_time() < 16  # the two channels did not share a budget

    fake.rate_limit = 100, 1
    async with trio.open_nursery() as nursery:
        for _ in range(60):
            nursery.start_soon(offline.link.send, replace(CHANNEL, topic=fake.start_thread()), Typing())
    assert [call.status for call in fake.called("typing")] == [204] * 60


@pytest.mark.parametrize("scope", ["user", "global"])
async def test_a_long_wait_goes_to_the_outbox_and_nothing_is_asked_meanwhile(
    offline, fake, scope, idle_clock
):
    send = offline.link.send
    fake.throttle(60, "typing")
    await send(CHANNEL, Typing())  # which must not pause the chat
    fake.throttle(30, scope=scope)
    for _ in range(2):
        with pytest.raises(SendLater) as later:
            await send(CHANNEL, Text("held"))
        assert 25 < later.value.after <= 30
    try:
        await send(replace(CHANNEL, peer=RANDOM), Text("elsewhere"))
    except SendLater:
        assert scope == "global"
    assert [call.status for call in fake.called("send")] == ([429] if scope == "global" else [429, 200])


async def test_a_file_that_cannot_be_sent_gets_a_notice_and_later_replies_go_on(tmp_path, idle_clock):
    async with open_claw("discord", tmp_path) as claw, claw.running():
        claw.rig.discord.max_file_bytes = 1000
        (claw.project / "big.txt").write_text("x" * 200_000)
        await claw.rig.say("/get big.txt")
        assert "big.txt is too large" in (await claw.shows("0.2 MB")).text
        claw.rig.discord.fail("send", 403, 50013)
        await claw.rig.say("/get big.txt")
        await claw.shows("permission to attach files")
        await claw.ask("next")
