"""Edits, and the notice that an album is on its way."""

import trio

from claw.core.inbound import Edit
from claw.core.outbound import Button, Question
from claw.links.telegram.polling import Timing
from tests.fakes.telegram import ALICE, BOB
from tests.links.telegram.rig import PRIVATE, STRANGER, open_rig


async def test_each_edit_has_its_own_id_and_age_and_names_its_message():
    async with open_rig() as rig:
        await rig.connect()
        said = rig.fake.say("delete branch main", date=1000)
        first = await rig.next()
        for text in ("delete branch main-old", "delete branch main"):
            rig.fake.edit(said, text, age=30)
        edits = [await rig.next(), await rig.next()]
        assert [edit.message.text for edit in edits] == ["delete branch main-old", "delete branch main"]
        assert len({first.ref.id, *(edit.ref.id for edit in edits)}) == 3
        assert all(edit.message.ref == first.ref and not edit.only_text for edit in edits)
        assert 28 <= edits[0].age < 100


async def test_an_edit_that_was_not_recorded_comes_again_under_its_id():
    async with open_rig() as rig:
        await rig.connect()
        said = rig.fake.say("one")
        await rig.next()
        await rig.fake.until(lambda: rig.fake.confirmed(said))
        async with rig.disk:
            update = rig.fake.edit(said, "two")
            edit = await rig.next()
            rig.connection.cancel()
        await rig.connect()
        assert (await rig.next()).ref == edit.ref
        await rig.fake.until(lambda: rig.fake.confirmed(update))


async def test_an_edit_that_changes_nothing_is_dropped():
    async with open_rig() as rig:
        await rig.connect()
        said, place = rig.fake.say("one"), rig.fake.say(location={"latitude": 1, "longitude": 2})
        await rig.next(), await rig.next()
        rig.fake.react(said)
        rig.fake.edit(said)
        rig.fake.edit(place, location={"latitude": 3, "longitude": 4})
        rig.fake.edit(said, "`one`")
        rig.fake.react(said)
        rig.fake.say("last")
        assert (await rig.next()).message.text == "`one`"
        assert (await rig.next()).text == "last"


async def test_a_message_that_was_edited_while_claw_was_down_comes_as_it_reads_now():
    async with open_rig() as rig:
        await rig.connect()
        rig.connection.cancel()
        said = rig.fake.say("delete main")
        rig.fake.edit(said, "delete main-ol")
        rig.fake.edit(said, "delete main-old")
        rig.fake.say("last")
        await rig.connect()
        assert [(await rig.next()).text for _ in range(2)] == ["delete main-old", "last"]


async def test_an_edit_to_an_albums_part_names_the_album_and_gives_its_whole_text(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        parts = rig.fake.send_album(b"one", b"two", caption="compare")
        album = await rig.next()
        rig.fake.edit(parts[1], "with __this__")
        edit = await rig.next()
        assert (edit.message.ref, edit.only_text, edit.message.text) == (
            album.ref,
            True,
            "compare\nwith __this__",
        )
        rig.fake.edit(parts[0], "")
        assert (await rig.next()).message.text == "with __this__"
        rig.fake.edit(parts[1], photo=[{"file_id": "new", "file_unique_id": "n"}])
        edit = await rig.next()
        assert not edit.only_text
        assert [file.handle for file in edit.message.attachments] == [album.attachments[0].handle, "new"]


async def test_an_album_that_is_edited_while_it_arrives_comes_once_and_corrected(idle_clock):
    async with open_rig(Timing()) as rig:
        await rig.connect()
        first = rig.fake.send_photo(b"one", media_group_id="a", caption="old")
        await trio.sleep(0.3)
        update = rig.fake.edit(first, "new")
        await trio.sleep(0.3)
        rig.fake.send_photo(b"two", media_group_id="a")
        rig.fake.say("last")
        album = await rig.next()
        assert (album.text, len(album.attachments), (await rig.next()).text) == ("new", 2, "last")
        await rig.fake.until(lambda: rig.fake.confirmed(update))


async def test_an_edit_is_an_event_if_its_message_was_handed_on_before_a_reconnect():
    async with open_rig() as rig:
        await rig.connect()
        async with rig.disk:
            said = rig.fake.say("one")
            await rig.next()
            rig.connection.cancel()
        rig.fake.edit(said, "two")
        await rig.connect()
        assert (await rig.next()).text == "one"
        assert isinstance(await rig.next(), Edit)


async def test_an_album_is_announced_once_and_after_the_comment_before_it(idle_clock):
    async with open_rig(Timing()) as rig:
        await rig.connect()
        rig.fake.forward(b"one", b"two", comment="why?", as_album=True)
        rig.fake.send_album(b"one", sender=STRANGER)
        events = [await rig.next() for _ in range(3)]
        assert (events[0].text, len(events[2].forwards[0].attachments)) == ("why?", 2)
        assert rig.expected == [(PRIVATE, str(ALICE), 2)]


async def test_a_question_quotes_a_message_or_an_edited_one_but_no_press():
    async with open_rig() as rig:
        await rig.connect()
        rig.fake.say("elsewhere", sender=BOB)
        await rig.next()
        said = rig.fake.say("one")

        async def ask():
            question = Question("q", "Queued.", (Button("Cancel", "/queue"),), (await rig.next()).ref)
            await rig.link.send(PRIVATE, question)

        await ask()
        rig.fake.edit(said, "two")
        await ask()
        rig.fake.press(rig.fake.sent[0], "Cancel")
        await ask()
        assert [sent.reply_to for sent in rig.fake.sent] == [said["message"]["message_id"]] * 2 + [None]
