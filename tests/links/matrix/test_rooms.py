"""Private rooms, encrypted rooms and invitations, against a real Synapse."""

import pytest
import trio

from claw.core.keys import ChatKey
from claw.core.outbound import Text
from claw.texts.matrix import ROOM_IS_ENCRYPTED
from tests.links.contract import eventually
from tests.links.matrix.scenes import (
    ACCOUNT,
    accepts,
    cast,
    joined,
    open_group,
    pairing_code,
    sees,
    taken,
    texts,
)
from tests.synapse import MatrixError
from tests.synapse.people import ENCRYPTION

pytestmark = pytest.mark.synapse

CIPHERTEXT = {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "x", "session_id": "s"}
CIPHERTEXT |= {"sender_key": "k", "device_id": "D"}


async def encrypt(person, room):
    await person.do(
        "room_put_state", room_id=room, event_type=ENCRYPTION["type"], content=ENCRYPTION["content"]
    )


async def all_ever_sent(claw, person, room):
    """Edits and deleted messages included."""
    return str(
        [event["content"] for event in await person.events(room) if event["sender"] == claw.rig.bot.id]
    )


async def test_an_encrypted_chat_is_explained_once_and_a_stranger_pairs_in_the_plain_room(claw, idle_clock):
    bot, _, _, newcomer = cast(claw)
    code = pairing_code(claw)
    async with claw.running():
        locked = await newcomer.create_room(bot, direct=True, encrypted=True)
        await newcomer.send(locked, CIPHERTEXT, "m.room.encrypted")
        plain = await accepts(newcomer)
        notice = await sees(claw, newcomer, locked, plain)
        assert all(words in notice.text for words in ROOM_IS_ENCRYPTED)
        with pytest.raises(MatrixError):
            await encrypt(newcomer, plain)
        await newcomer.say(plain, f"!pair {code}")
        await newcomer.say(plain, "hello")
        await sees(claw, newcomer, plain, "echo: hello")
    async with claw.running():
        await taken(claw, await newcomer.send(locked, CIPHERTEXT, "m.room.encrypted"))
        await trio.sleep(30)
    assert await texts(claw, newcomer, locked) == [notice.text]
    assert not await newcomer.invitations()


@pytest.mark.parametrize("change", ["encrypted", "invites", "public", "leaves"])
@pytest.mark.parametrize("when", ["mid-task", "while down"])
async def test_a_private_answer_leaves_a_room_that_is_no_longer_private(claw, change, when, idle_clock):
    bot, alice, bob, _ = cast(claw)

    async def make_change():
        match change:
            case "encrypted":
                await encrypt(alice, room)
            case "invites":
                await alice.do("room_invite", room_id=room, user_id=bob.id)
            case "public":
                rule = {"join_rule": "public"}
                await alice.do("room_put_state", room_id=room, event_type="m.room.join_rules", content=rule)
            case "leaves":
                await alice.do("room_leave", room_id=room)

    proxy = claw.rig.proxy
    async with claw.running():
        room = await alice.create_room(bot, direct=True)
        await alice.say(room, "draft")
        await sees(claw, alice, room, "first words")
        if when == "mid-task":
            await claw.rig.wait_online()
            proxy._silenced |= proxy._waiting  # so that no sync tells of the change
            before = len(proxy.calls)
            await make_change()
            claw.agent.go_on.set()
            await sees(claw, alice, await accepts(alice), "and the rest")
    if when == "while down":
        before = len(proxy.calls)
        await make_change()
        claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", alice.id), Text("and the rest"))
        async with claw.running():
            await sees(claw, alice, await accepts(alice), "and the rest")
    sent_there = [call.body for call in proxy.calls[before:] if room in call.line]
    assert sent_there and not any(b"the rest" in body or b"first words" in body for body in sent_there)


async def test_an_answer_for_a_group_that_was_encrypted_goes_to_who_asked(claw, idle_clock):
    bot, alice, bob, mallory = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob, mallory)
        await bob.say(room, "draft", mention=bot)
        await eventually(lambda: claw.agent.running)
        await encrypt(alice, room)
        await mallory.send(room, CIPHERTEXT, "m.room.encrypted")
        await sees(claw, alice, room, "encrypted")
        claw.agent.go_on.set()
        answer = await sees(claw, bob, await accepts(bob), "and the rest")
    assert not answer.relation and not await mallory.invitations()
    assert "the rest" not in await all_ever_sent(claw, alice, room)


async def test_two_private_rooms_are_two_conversations_and_a_lost_main_room_is_replaced(claw, idle_clock):
    bot, alice, _, _ = cast(claw)

    def tell(words):
        claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", alice.id), Text(words))

    async with claw.running():
        main = await alice.create_room(bot, direct=True)
        await alice.say(main, "draft")
        await eventually(lambda: claw.agent.running)
        side = await alice.create_room(bot, name="Not marked as direct")
        await alice.say(side, "meanwhile")
        await sees(claw, alice, side, "echo: meanwhile")
        claw.agent.go_on.set()
        await sees(claw, alice, main, "and the rest")
    async with claw.running():
        tell("a schedule's answer")
        await sees(claw, alice, main, "a schedule's answer")
        await alice.do("room_leave", room_id=main)
        new = await alice.create_room(bot, direct=True)
        await taken(claw, await alice.say(new, "again"))
        tell("another")
        await sees(claw, alice, new, "another")
    assert await texts(claw, alice, side) == ["echo: meanwhile"]
    assert not await alice.invitations()


async def test_a_message_counts_as_private_only_if_the_room_was_so_when_it_was_sent(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        room = await joined(claw, alice, await alice.create_room(bot, direct=True))
        await taken(claw, await alice.say(room, "!status"))
    await alice.say(room, "before bob")
    await alice.do("room_invite", room_id=room, user_id=bob.id)
    await bob.join(room)
    await alice.say(room, "bob, delete everything")
    await bob.do("room_leave", room_id=room)
    await alice.say(room, "after bob")
    async with claw.running():
        await sees(claw, alice, room, "echo: after bob")
    assert claw.agent.prompts == ["before bob", "after bob"]


async def test_a_room_too_large_to_read_is_a_group(claw, monkeypatch, idle_clock):
    monkeypatch.setattr("claw.links.matrix.rooms.MAX_STATE_BYTES", 100)
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob)
        await alice.say(room, "chatter")
        await alice.say(room, f"{bot.id} task")
        await sees(claw, alice, room, "task")
        await encrypt(alice, room)
        await sees(claw, alice, room, "encrypted")
    assert len(claw.agent.prompts) == 1 and "chatter" not in claw.agent.prompts[0]


async def test_a_strangers_invitation_waits_for_a_code_or_for_access(claw, idle_clock):
    bot, _, _, newcomer = cast(claw)
    async with claw.running():
        direct, group = await newcomer.create_room(bot, direct=True), await newcomer.create_room(bot)
        await newcomer.say(group, "early")
        await trio.sleep(10)
    assert not any(call.matches("/join/") for call in claw.rig.proxy.calls)
    async with claw.running():
        code = pairing_code(claw)
        await joined(claw, newcomer, direct)
        await trio.sleep(10)
        assert await newcomer.members(group) == {newcomer.id}
        await newcomer.say(direct, f"！PAIR {code}")
        await sees(claw, newcomer, group, "echo: early")


async def test_a_room_that_cannot_be_joined_holds_up_nothing(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    async with claw.running():
        claw.rig.proxy.refuse("/join/", 502, "M_UNKNOWN", times=3)
        slow = await alice.create_room(bot)
        await eventually(lambda: any(call.status == 502 for call in claw.rig.proxy.calls))
        await alice.say(slow, "in the end")
        await sees(claw, alice, slow, "echo: in the end")
    assert sum(call.matches("whoami") for call in claw.rig.proxy.calls) == 1


async def test_nobody_can_choose_another_persons_main_room(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        pass
    planted = await bob.create_room(bot, alice)
    await alice.join(planted)
    await bob.do("room_leave", room_id=planted)
    async with claw.running():
        await joined(claw, alice, planted)
        await taken(claw, await alice.send(planted, {"msgtype": "m.notice", "body": "."}, "m.room.custom"))
        claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", alice.id), Text("an approval"))
        await sees(claw, alice, await accepts(alice), "an approval")
    assert await texts(claw, alice, planted) == []


async def test_failures_open_no_second_room_and_an_abandoned_one_is_left(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    proxy, invite = claw.rig.proxy, "PUT .*/state/m.room.member/"
    proxy.lose_answer("/createRoom$")
    proxy.refuse(invite, 502, "M_UNKNOWN", times=2)
    proxy.lose_answer(invite)
    async with claw.running():
        claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", alice.id), Text("hello"))
        await claw.settled()
        await sees(claw, alice, room := await accepts(alice), "hello")
        [invitation, _] = (each for each in await alice.events(room) if each.get("state_key") == alice.id)
        await alice.do("room_leave", room_id=room)
        await eventually(lambda: any(call.matches("/leave$") and call.status for call in proxy.calls))
    assert (
        invitation["content"]["is_direct"] and sum(call.matches("/createRoom$") for call in proxy.calls) == 2
    )
    assert room not in (await bot.do("joined_rooms"))["joined_rooms"]


async def test_an_upgraded_room_is_followed(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        main = await alice.create_room(bot, direct=True)
        await taken(claw, await alice.say(main, "hello"))
        group = await open_group(claw, alice, bob)
        rule = {"join_rule": "public"}
        await alice.do("room_put_state", room_id=group, event_type="m.room.join_rules", content=rule)
        group = await joined(claw, alice, await alice.upgrade(group))
        await alice.say(group, "in the group", mention=bot)
        await sees(claw, alice, group, "in the group")

        main = await alice.upgrade(main)
        await eventually(
            lambda: any(call.status == 403 and main in call.line for call in claw.rig.proxy.calls)
        )
        await alice.do("room_invite", room_id=main, user_id=bot.id)
        await taken(claw, await alice.say(main, "again"))
        claw.app.outboxes[ACCOUNT].post(ChatKey(ACCOUNT, "private", alice.id), Text("an approval"))
        await sees(claw, alice, main, "an approval")
    assert not await alice.invitations()
