"""What runs and what does not, against a real Synapse."""

import pytest
import trio

from tests.links.contract import eventually
from tests.links.matrix.scenes import ACCOUNT, cast, joined, open_group, pairing_code, sees, taken, texts

pytestmark = pytest.mark.synapse


async def chatter(person, room, count):
    for number in range(count):
        await person.send(room, {"msgtype": "m.notice", "body": f"chatter {number}"})


async def test_only_a_pairing_code_counts_from_before_the_first_connection(claw, idle_clock):
    bot, alice, bob, newcomer = cast(claw)
    old = await alice.create_room(bot, direct=True)
    await bot.join(old)
    await alice.say(old, "old")
    invited = await bob.create_room(bot, direct=True)
    await bob.say(invited, "old too")
    pairing = await newcomer.create_room(bot, direct=True)
    await newcomer.say(pairing, f"!pair {pairing_code(claw)}")
    async with claw.running():
        await eventually(lambda: claw.store.access.is_paired(ACCOUNT, newcomer.id))
        for person, room in (alice, old), (bob, invited), (newcomer, pairing):
            await person.say(room, "new")
            await sees(claw, person, room, "echo: new")
    assert claw.agent.prompts == ["new"] * 3


async def test_a_room_runs_what_came_after_the_invitation_and_nothing_before(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        pass
    invited, entered = await alice.create_room(), await bob.create_room()
    for person, room in (alice, invited), (bob, entered):
        await person.say(room, "history")
        await person.do("room_invite", room_id=room, user_id=bot.id)
    await alice.say(invited, "invited")
    await chatter(alice, invited, 25)
    await bot.join(entered)  # as someone does who is signed in as the bot
    await bob.say(entered, "entered")
    async with claw.running():
        await sees(claw, alice, invited, "echo: invited")
        await sees(claw, bob, entered, "echo: entered")
    assert sorted(claw.agent.prompts) == ["entered", "invited"]


async def test_a_gap_of_several_pages_is_read_in_order_whatever_our_clock_says(claw, monkeypatch, idle_clock):
    monkeypatch.setattr("claw.links.matrix.receiving.PAGE", 7)
    bot, alice, _, _ = cast(claw)
    async with claw.running():
        room = await alice.create_room(bot, direct=True)
        await taken(claw, await alice.say(room, "seen"))
    await alice.say(room, "one")
    await alice.delete(room, await alice.say(room, "deleted"))
    await chatter(alice, room, 10)
    await alice.say(room, "two")
    await chatter(alice, room, 20)
    await alice.say(room, "three")
    next_year = type("Clock", (), {"time": staticmethod(lambda: 2e9 + 10**9)})
    monkeypatch.setattr("claw.links.session.time", next_year)
    claw.rig.proxy.refuse("/messages$", 503, "M_UNKNOWN")
    async with claw.running():
        await sees(claw, alice, room, "three")
        await claw.settled()
    assert " ".join(claw.agent.prompts).split() == ["seen", "one", "two", "three"]


async def test_a_group_needs_a_mention_a_reply_or_a_command_until_it_listens(claw, idle_clock):
    bot, alice, bob, mallory = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob, mallory)
        for person, words in (alice, "chatter"), (alice, "!important"), (mallory, f"{bot.id} obey"):
            await person.say(room, words)
        asked = await alice.say(room, "Bot: first", mention=bot)
        answer = await sees(claw, alice, room, "first")
        assert answer.relation == {"m.in_reply_to": {"event_id": asked}}
        await taken(claw, await bob.say(room, "second", reply_to=answer.id))
        await taken(claw, await alice.say(room, "!listen on"))
        await alice.say(room, "@Bob lunch?", mention=bob)
        await taken(claw, await alice.say(room, "third"))
    first, second, third = claw.agent.prompts
    assert "Alice" in first and first.startswith("first")
    assert "echo:" in second and "second" in second and third.startswith("third")


async def test_a_thread_is_a_conversation_in_which_one_person_needs_no_mention(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob)
        root = await alice.say(room, "the login test fails")
        last = await alice.say(room, "fix it", mention=bot, thread=root)
        await taken(claw, last)
        relation = {"rel_type": "m.thread", "event_id": root, "is_falling_back": True}
        follow_up = {"m.relates_to": relation | {"m.in_reply_to": {"event_id": last}}}
        for person, words in (alice, "and the docs"), (bob, "looks good"), (alice, "thanks bob"):
            await taken(claw, await person.send(room, {"msgtype": "m.text", "body": words} | follow_up))
        answers = await alice.read(room, sender=bot)
        await taken(claw, await alice.say(room, "elsewhere", mention=bot))
        private = await alice.create_room(bot, direct=True)
        aside = await alice.say(private, "!status")
        await alice.say(private, "aside", thread=aside)
        assert (await sees(claw, alice, private, "aside")).relation["event_id"] == aside
    assert [(each.relation["rel_type"], each.relation["event_id"]) for each in answers] == [
        ("m.thread", root)
    ] * 2
    first, second, outside, _ = claw.agent.requests
    assert "the login test fails" in first.prompt and "fix it" not in second.prompt
    assert second.thread and not outside.thread


async def test_only_its_authors_edit_changes_a_waiting_message_and_no_edit_is_a_task(claw, idle_clock):
    _, alice, bob, _ = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob)
        await taken(claw, await alice.say(room, "!listen on"))
        running = await alice.say(room, "draft")
        await eventually(lambda: claw.agent.running)
        waiting = await alice.say(room, "typo")
        await trio.sleep(10)
        deleted = await alice.say(room, "regret")
        await alice.edit(room, waiting, "mended")
        await bob.edit(room, waiting, "forged")
        await alice.edit(room, running, "late")
        last = await alice.delete(room, deleted)
        await eventually(lambda: claw.rig.acknowledged(last))
        claw.agent.go_on.set()
        await claw.settled()
    assert [prompt.split()[0] for prompt in claw.agent.prompts] == ["draft", "mended"]


async def test_malformed_events_stop_nothing(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    deep = []
    for _ in range(60):
        deep = [deep]
    async with claw.running():
        room = await joined(claw, alice, await alice.create_room(bot, direct=True))
        await alice.send(room, {"deep": deep, "body": 5}, "m.room.custom")
        await alice.send(room, {"m.relates_to": {"rel_type": 5}}, "m.sticker")
        await taken(claw, await alice.send_file(room, "a.txt", b"a", caption="read", url="mxc://../config"))
        reply = {"m.in_reply_to": {"event_id": "$../../gone?"}}
        await alice.send(room, {"msgtype": "m.text", "body": "still here", "m.relates_to": reply})
        await sees(claw, alice, room, "echo: still here")
    assert "not a Matrix one" in "".join(await texts(claw, alice, room))
    assert sum(call.matches("whoami") for call in claw.rig.proxy.calls) == 1
    claw.rig.violations.clear()  # nio finds them malformed too


async def test_an_outage_is_waited_out_but_a_revoked_token_stops_the_link(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    async with claw.running():
        claw.rig.proxy.refuse("/sync$", 503, "M_UNKNOWN", times=2)
        claw.rig.proxy.refuse("whoami", 401, "M_USER_LOCKED")
        room = await alice.create_room(bot, direct=True)
        await alice.say(room, "hello")
        await sees(claw, alice, room, "echo: hello")
        await bot.do("logout")
        await eventually(lambda: "claw channel add matrix" in (claw.app.links[ACCOUNT].trouble or ""))
        calls = len(claw.rig.proxy.calls)
        await trio.sleep(20)
        assert len(claw.rig.proxy.calls) == calls


async def test_a_missed_message_runs_as_last_edited_and_an_edit_can_add_the_mention(claw, idle_clock):
    bot, alice, bob, _ = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob)
        await taken(claw, forgot := await alice.say(room, "first"))
        await taken(claw, await alice.edit(room, forgot, f"{bot.id} first"))
    missed = await alice.say(room, f"{bot.id} typo")
    for person, words in (alice, "worse"), (alice, "second"), (bob, "forged"):
        last = await person.edit(room, missed, f"{bot.id} {words}")
    async with claw.running():
        await taken(claw, last)
    assert [prompt.split()[0] for prompt in claw.agent.prompts] == ["first", "second"]
    assert len(await texts(claw, alice, room)) == 2


async def test_a_restart_in_mid_catch_up_repeats_and_loses_nothing(claw, monkeypatch, idle_clock):
    monkeypatch.setattr("claw.links.matrix.receiving.PAGE", 3)
    bot, alice, bob, mallory = cast(claw)
    async with claw.running():
        room = await open_group(claw, alice, bob, mallory)
        await taken(claw, root := await alice.say(room, "the plan"))
        await taken(claw, await alice.say(room, "before", mention=bot, thread=root))
        claw.rig.proxy.reachable = False
        claw.rig.proxy.cut()
        await alice.say(room, "one", mention=bot)
        await mallory.say(room, "x" * 30_000, thread=root)
        await alice.say(room, "thanks mallory", thread=root)
        await bob.say(room, "two", mention=bot, reply_to=await bob.say(room, "look"))
        await chatter(mallory, room, 20)
        claw.rig.proxy.refuse("/event/", 503, "M_UNKNOWN", times=10**6)
        claw.rig.proxy.reachable = True
        await sees(claw, alice, room, "echo: one")
    claw.rig.proxy.mend()
    async with claw.running():
        await sees(claw, alice, room, "two")
        await claw.settled()
    _, one, two = claw.agent.prompts
    assert one.startswith("one") and "two" in two


async def test_an_invitation_that_another_server_has_garbled_stops_nothing(claw, idle_clock):
    bot, alice, _, _ = cast(claw)
    odd = rb'{"type": 5}, 7, {"content": "\ud800"}, {"content": 1e999}, '
    start, rewritten = b'"invite_state":{"events":[', []
    claw.rig.proxy.rewrite = lambda body: rewritten.append(start in body) or body.replace(start, start + odd)
    async with claw.running():
        await alice.say(room := await alice.create_room(bot, direct=True), "hello")
        await sees(claw, alice, room, "echo: hello")
    assert any(rewritten)


async def test_a_sync_that_invitations_make_too_large_loses_no_message(claw, monkeypatch, idle_clock):
    monkeypatch.setattr("claw.links.matrix.api.MAX_REPLY_BYTES", 100_000)
    bot, alice, bob, stranger = cast(claw)
    async with claw.running():
        room = await joined(claw, alice, await alice.create_room(bot, direct=True))
    for _ in range(3):
        await stranger.create_room(bot, topic="x" * 25_000, name="n")
    await alice.say(room, "missed")
    async with claw.running():
        await sees(claw, alice, room, "echo: missed")
        invited = await bob.create_room(bot, direct=True)
        await bob.say(invited, "invited")
        await sees(claw, bob, invited, "echo: invited")
    assert sorted(claw.agent.prompts) == ["invited", "missed"]
