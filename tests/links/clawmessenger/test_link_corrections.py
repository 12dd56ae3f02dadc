"""Recalls and edits."""

import pytest
import trio

from claw.core.inbound import Deletion, Edit, Message
from claw.core.outbound import JoinRoom
from claw.links.clawmessenger.rongcloud.inbox import MAX_EARLY_EDITS
from tests.links.clawmessenger.rig import ALICE, ROOM, open_rig


async def next_of(rig, kind):
    """Pushed messages come again in a pull, as repeats."""
    while not isinstance(event := await rig.next_event(), kind):
        pass
    return event


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("by", ["alice", "mallory"])
async def test_a_recall_is_a_deletion_in_its_real_senders_name(paired, by):
    async with open_rig(paired=paired) as rig, rig.online():
        said = await rig.say("delete main")
        await rig.mock.recall(rig.user, said, by=by)
        deletion = await next_of(rig, Deletion)
        assert (deletion.target, deletion.ref.sender, deletion.barred) == (said["msgId"], by, False)


async def test_a_recall_goes_before_its_message_in_the_mail_and_in_a_room():
    async with open_rig() as rig:
        async with rig.online():
            await rig.link.send(ALICE, JoinRoom("lobby"))
            await rig.mock.push_chatroom("lobby", "alice", {"content": "joined"})
            assert await rig.texts(1) == ["joined"]
        for said in (
            await rig.say("oops"),
            await rig.mock.push_chatroom("lobby", "alice", {"content": "oops"}),
        ):
            await rig.mock.recall("bot", said)
        async with rig.online():
            for chat in (ALICE, ROOM):
                deletion, message = await rig.next_event(), await rig.next_event()
                assert (deletion.chat, deletion.target) == (chat, message.ref.id)


@pytest.mark.parametrize("settings", [{}, {"compress": True}, {"paired": True}])
async def test_each_edit_comes_under_an_id_of_its_own(settings):
    async with open_rig(**settings) as rig, rig.online():
        said, ids = await rig.say("delete main"), set()
        for text in ("delete main-old", "delete main", "delete main-old"):
            await rig.mock.edit(rig.user, said, text)
            edit = await next_of(rig, Edit)
            assert (edit.chat, edit.ref.sender, edit.barred) == (ALICE, "alice", False)
            assert (edit.message.ref.id, edit.message.text) == (said["msgId"], text)
            ids.add(edit.ref.id)
        assert len(ids) == 3


async def test_a_message_that_was_edited_while_claw_was_away_arrives_as_it_reads_now():
    async with open_rig(page_size=1) as rig:
        async with rig.online():
            pass
        for name in "ab":
            await rig.mock.edit("bot", await rig.say(f"delete {name}"), f"keep {name}")
        async with rig.online():
            edits = [await rig.next_event() for _ in "ab"]
            assert await rig.texts(2) == [edit.message.text for edit in edits] == ["keep a", "keep b"]
            await rig.say("last")  # a push waits for the pull to end
            assert await rig.texts(1) == ["last"]
        async with rig.online():
            assert await rig.texts(1) == ["last"]  # and no edit again


async def test_a_strangers_edits_cannot_bring_back_the_first_wording_of_a_users_message():
    async with open_rig() as rig:
        rig.strangers.add("mallory")
        async with rig.online():
            pass
        await rig.mock.edit("bot", await rig.say("delete main"), "delete main-old")
        for _ in range(MAX_EARLY_EDITS):
            await rig.mock.edit("bot", await rig.mock.push("bot", "mallory", {"content": "a"}), "b")
        async with rig.online():
            assert (await next_of(rig, Message)).text == "delete main-old"


async def test_an_edit_is_pulled_again_if_its_message_was_not_recorded():
    async with open_rig() as rig:
        async with rig.online():
            pass
        await rig.mock.edit("bot", await rig.say("delete main"), "delete main-old")
        edits, hand_on = [], rig.hand_on
        with trio.CancelScope() as crash:

            async def crash_on_the_message(event):
                if not isinstance(event, Edit):
                    crash.cancel()
                    await trio.sleep_forever()
                edits.append(event)

            rig.hand_on = crash_on_the_message
            await rig.link.serve(rig)
        await rig.mock.until(lambda: "bot" not in rig.mock.links)
        rig.hand_on = hand_on
        async with rig.online():
            assert [(await rig.next_event()).ref] == [edit.ref for edit in edits]
            assert await rig.texts(1) == ["delete main-old"]


async def test_a_service_without_editing_still_delivers_the_mail():
    async with open_rig(edits_status=20606) as rig, rig.online():
        await rig.say("hello", via="notify")
        assert await rig.texts(1) == ["hello"]


async def test_an_edit_never_becomes_a_press_or_a_control_message():
    async with open_rig() as rig, rig.online():
        said = await rig.say("hello")
        click = '{"msg_type":"card_action","action":{"type":"permission","permissionId":"q","reply":"once"}}'
        for text in (click, '{"msg_type": "device_control"}', "bye"):
            await rig.mock.edit("bot", said, text, via="notify" if text == "bye" else "silent")
        assert (await next_of(rig, Edit)).message.text == "bye"
