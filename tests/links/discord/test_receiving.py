"""Catching up after the session has expired, and events that cannot be read."""

import trio
from msgspec.structs import replace

from claw.core.link import LinkDown
from claw.links import inbox
from claw.links.discord.link import DiscordLink
from tests.fakes.discord import BOB, GENERAL, MALLORY, RANDOM, Permission
from tests.links.discord.rig import CHANNEL, PRIVATE


async def come_back(rig):
    rig.fake.expire_sessions()
    assert isinstance(await rig.connect(), LinkDown)  # the resume is refused
    assert await rig.connect() == "connected"


async def test_the_history_brings_what_was_missed_even_in_new_places_and_nothing_older(
    offline, fake, idle_clock
):
    rig = offline
    for channel in GENERAL, RANDOM, fake.dm(), fake.dm(BOB):
        fake.say("before the first connection", channel=channel, mention=True, age=2)
    rig.channel = replace(rig.channel, allow_from=(BOB, "*"))
    rig.link = DiscordLink(rig.channel)
    await rig.connect()
    await rig.hear("first")
    await fake.until(lambda: fake.heartbeats > 1)
    await rig.kill()

    many = [f"number {number}" for number in range(130)]
    for words in many:
        fake.say(words)
    fake.delete(fake.say("deleted"))
    fake.say("never here before", channel=GENERAL, mention=True)
    thread = fake.start_thread(channel=RANDOM)
    fake.say("in a new thread", channel=thread, mention=True)
    fake.say("has never written", sender=BOB)
    await come_back(rig)
    fake.say("live")

    heard = {}
    for _ in range(len(many) + 4):
        event = await rig.next()
        heard.setdefault(event.chat, []).append(event.text)
    assert heard == {
        PRIVATE: [*many, "live"],
        CHANNEL: ["never here before"],
        replace(CHANNEL, peer=RANDOM, topic=thread): ["in a new thread"],
        replace(PRIVATE, peer=BOB): ["has never written"],
    }


async def test_a_closed_channel_and_an_odd_message_hold_up_nothing(rig, fake, idle_clock):
    await rig.hear("here", channel=GENERAL, mention=True)
    fake.say("odd", extra={"id": "../no id"})
    assert (await rig.hear("after an odd one")).text == "after an odd one"
    await rig.kill()
    fake.denied[GENERAL] = Permission.VIEW
    fake.say("odd", extra={"flags": "no number"})
    fake.say("missed")
    await come_back(rig)
    assert (await rig.next()).text == "missed"
    assert (await rig.hear("live")).text == "live"


async def test_a_message_that_was_corrected_during_a_restart_is_read_once_as_it_is_now(rig, fake, idle_clock):
    await rig.hear("first")
    await rig.kill()
    fake.edit(fake.say("tpyo"), "typo")
    await rig.connect()  # both the history and the resume bring it
    assert (await rig.next()).text == "typo"
    assert (await rig.hear("next")).text == "next"


async def test_a_first_private_message_is_not_lost_to_a_failed_request_or_a_live_one(rig, fake, idle_clock):
    await rig.hear("first")
    await fake.until(lambda: fake.heartbeats > 1)
    await rig.kill()
    fake.say("missed", sender=BOB)
    rig.link = DiscordLink(replace(rig.channel, allow_from=(BOB,)))
    fake.fail("open_dm", 500)
    assert isinstance(await rig.connect(), LinkDown)
    await come_back(rig)
    fake.say("live", sender=BOB)
    assert [(await rig.next()).text for _ in range(2)] == ["missed", "live"]
    assert len(fake.called("open_dm")) == 2


async def test_busy_channels_push_out_no_users_chat_and_a_cut_loses_no_first_message(
    rig, fake, monkeypatch, idle_clock
):
    monkeypatch.setattr(inbox, "MAX_CHANNELS", 5)
    await rig.hear("first")
    await fake.until(lambda: fake.heartbeats > 1)
    await rig.kill()
    fake.say("missed")
    for _ in range(6):
        fake.say(channel=fake.start_thread(private=True), sender=MALLORY, type=7)
    fake.say("first here", channel=RANDOM, mention=True)
    fake.in_server = False  # the server describes itself late: after a live message, and after a cut
    await come_back(rig)
    assert [(await rig.next()).text, (await rig.hear("live", age=-5)).text] == ["missed", "live"]
    fake.cut()
    await rig.next()
    fake.say("missed too", age=-6)
    fake.invite_bot()
    fake.held_routes.add("history")
    await rig.connect()
    await trio.sleep(1)
    await rig.kill()
    fake.release("history")
    await come_back(rig)
    assert {(await rig.next()).text for _ in range(2)} == {"missed too", "first here"}
