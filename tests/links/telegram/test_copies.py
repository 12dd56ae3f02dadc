"""Reading a message again from Telegram's own copy."""

import pytest
import trio
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.link import KeepsCopies
from claw.links.telegram.link import TelegramLink
from tests.fakes.telegram import BOB, FORUM, GROUP
from tests.links.telegram.rig import open_rig


async def copy_of(rig, event):
    """Through a new link, as after a restart."""
    link = TelegramLink(rig.channel)
    assert isinstance(link, KeepsCopies)
    copy = await link.fetch_copy(event.chat, event.ref, event.source)
    return copy and replace(copy, age=event.age)


async def test_a_copy_is_the_message_with_its_files_forwards_and_quote(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        fake, topic = rig.fake, {"chat": FORUM, "topic": 7}
        earlier = fake.send_document("a.log", b"log", caption="one two", sender=BOB, **topic)
        fake.type(f"@{fake.username} fix __init__.py", reply_to=earlier, quote={"text": "two"}, **topic)
        fake.send_album(b"one", b"two", caption="compare")
        fake.forward((b"x", "broken"), "again", author="Ann")
        fake.send_voice()
        fake.paste("```py\n" + "secret = 1\n" * 400 + "```")
        for event in [await rig.next() for _ in range(8)]:
            assert await copy_of(rig, event) == replace(event, topic_title="")  # which no copy gives
            assert "secret" not in event.source
        assert all(sent.deleted for sent in fake.sent)
        assert {sent.topic for sent in fake.sent if sent.chat == FORUM} == {7}
        assert all(call.params["disable_notification"] for call in fake.called("sendMessage"))


async def test_a_copy_follows_edits_and_deletions(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        earlier = rig.fake.say("earlier")
        parts = rig.fake.send_album(b"one", b"two", caption="old", reply_to=earlier)
        await rig.next()
        album = await rig.next()
        rig.fake.edit(parts[1], "new")
        rig.fake.delete(parts[0])
        rig.fake.delete(earlier)
        copy = await copy_of(rig, album)
        assert (copy.ref, copy.text, copy.attachments) == (album.ref, "new", album.attachments[1:])
        assert album.quote and not copy.quote
        rig.fake.delete(parts[1])
        assert await copy_of(rig, album) is None


async def test_a_copy_that_may_be_another_message_is_refused():
    async with open_rig() as rig:
        await rig.connect()
        rig.fake.say("work", chat=GROUP)
        event = await rig.next()
        for wrong, clause in (
            (replace(event, ref=replace(event.ref, sender=str(BOB))), "someone else"),
            (replace(event, ref=replace(event.ref, id="ab-1")), "another bot"),
            (replace(event, source=""), "does not know"),
        ):
            with pytest.raises(ClawError, match=clause):
                await copy_of(rig, wrong)
        rig.fake.fail("sendMessage", 400, "Bad Request: chat not found")
        with pytest.raises(ClawError, match="error 400"):
            await copy_of(rig, event)
        rig.fake.migrated[GROUP] = FORUM
        with pytest.raises(ClawError, match="supergroup"):
            await copy_of(rig, event)
        assert not rig.fake.shown(GROUP) + rig.fake.shown(FORUM)


async def test_a_rate_limit_is_waited_for_but_not_for_ever(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        rig.fake.say("work")
        event = await rig.next()
        rig.connection.cancel()
        rig.fake.throttle(5)
        rig.fake.fail("deleteMessage", 429, retry_after=3)
        assert await copy_of(rig, event) == event
        assert not rig.fake.shown()
        rig.fake.throttle(600)
        with pytest.raises(ClawError, match="limiting"):
            await copy_of(rig, event)


async def test_our_reply_is_deleted_even_if_the_work_is_cancelled(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        rig.fake.say("work")
        event = await rig.next()
        rig.fake.fail("deleteMessage", 429, retry_after=30)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(copy_of, rig, event)
            await rig.fake.until(lambda: rig.fake.called("deleteMessage"))
            nursery.cancel_scope.cancel()
        assert [sent.deleted for sent in rig.fake.sent] == [True]
