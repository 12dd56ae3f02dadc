"""Recalls, and the copy of a message that shows an edit."""

import pytest
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.inbound import Deletion
from claw.core.link import KeepsCopies
from claw.core.outbound import Text
from claw.links.feishu.link import FeishuLink
from tests.links.feishu.rig import ACCOUNT, ALICE, BOB, GROUP, PRIVATE, TEAM, TOPIC, channel_for


async def test_a_recall_is_a_deletion_that_feishu_vouches_for(rig):
    said = await rig.feishu.say(ALICE, "delete main")
    await rig.feishu.acked(said)
    recall = await rig.feishu.recall(said.message)
    await rig.feishu.redeliver(recall)
    await rig.feishu.acked(recall, 2)
    message, deletion, repeat = rig.events
    assert isinstance(deletion, Deletion)
    assert (deletion.target, deletion.ref.sender, deletion.chat.account) == (message.ref.id, "", ACCOUNT)
    assert repeat.ref == deletion.ref
    assert deletion.ref.id != message.ref.id
    assert await rig.copy(message) is None


async def test_the_recall_of_our_own_message_is_only_acknowledged(rig):
    preview = await rig.sent(PRIVATE, Text("working"))
    assert await rig.feishu.acked(await rig.feishu.recall(preview)) == {"code": 200}
    assert rig.events == []


async def test_the_copy_of_an_unchanged_message_equals_it_even_after_a_restart(rig):
    feishu, there = rig.feishu, {"group": TEAM, "thread": TOPIC}
    answer = await rig.sent(GROUP, Text("Done"))
    first = await feishu.say(BOB, "It crashes", **there)
    for sending in (
        feishu.say(ALICE, "<p>plain</p>"),
        feishu.say(ALICE, "@_user_2 said so", group=TEAM, mention=True, others=[BOB]),
        feishu.say(ALICE, "sure?", group=TEAM, reply_to=answer.id),
        feishu.say(ALICE, "quotes the root", mention=True, **there),
        feishu.say(ALICE, "does not", mention=True, **there),
        feishu.send_files(ALICE, {"a.txt": b"a"}, "see", group=TEAM, mention=True),
        feishu.send_voice(ALICE, transcript="hello"),
        feishu.forward(ALICE, [(BOB, "hi"), (BOB, [(ALICE, feishu.picture(b"pixels"))])]),
    ):
        await feishu.acked(await sending)
    await feishu.acked(first)
    await rig.restart()
    assert [bool(message.quote) for message in rig.events].count(True) == 2
    for message in rig.events[1:]:
        assert await rig.copy(message) == replace(message, age=0.0)
        assert all(part in feishu.messages for part in message.source.split())


async def test_the_copy_shows_an_edit(rig):
    assert isinstance(rig.link, KeepsCopies)
    assert rig.link.abilities.hides_edits
    said = await rig.feishu.say(ALICE, "delete branch main", group=TEAM, mention=True)
    await rig.feishu.acked(said)
    rig.feishu.edit(said.message, "delete branch main-old")
    assert (await rig.copy(rig.events[0])).text == "delete branch main-old"
    said.message.versions.append({"text": "<p>@_user_1 one</p><p>two</p>"})
    assert (await rig.copy(rig.events[0])).text == "one\ntwo"


async def test_a_copy_that_cannot_be_trusted_or_had_is_an_error(rig):
    earlier = await rig.heard(rig.feishu.say(ALICE, "first"))
    message = await rig.heard(rig.feishu.say(ALICE, "second", reply_to=earlier.ref.id))
    with pytest.raises(ClawError, match="not from the message's sender"):
        await rig.copy(replace(message, ref=replace(message.ref, sender=BOB)))
    rig.feishu.fail(99991672, calls=["get"])
    with pytest.raises(ClawError, match="code 99991672"):
        await rig.copy(message)
    rig.feishu.messages[earlier.ref.id].chat = "oc_failing"
    rig.feishu.throttle(1, calls=["get"], chat="oc_failing")
    with pytest.raises(ClawError, match="the message that it replies to"):
        await rig.copy(message)
    with pytest.raises(ClawError, match="not reached Feishu"):
        await FeishuLink(channel_for(rig.feishu)).fetch_copy(message.chat, message.ref, message.source)
