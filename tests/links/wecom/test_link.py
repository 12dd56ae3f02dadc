"""Limits, closed chats, eviction and a failing store."""

import trio

from claw.core.keys import ChatKey
from claw.core.outbound import Button, Question, Text
from claw.texts.wecom import BAD_CREDENTIALS, EVICTED
from tests.fakes.wecom import ALICE, MALLORY, Code
from tests.links.contract import eventually
from tests.links.wecom.rig import answer, skip

ACCOUNT = "wecom:work"
CHAT = ChatKey(ACCOUNT, "private", ALICE)


async def test_a_flood_of_texts_and_cards_is_never_throttled(claw, wecom, idle_clock):
    buttons = tuple(Button(f"b{number}", f"/help {number}") for number in range(7))
    async with claw.running():
        await claw.ask("hi")
        for number in range(20):
            claw.app.outboxes[ACCOUNT].post(CHAT, Question(f"q{number}", "Which?\n\nSay.", buttons))
        claw.app.outboxes[ACCOUNT].post(CHAT, Text("the end"))
        idle_clock.step = 0.5
        await answer(wecom, "the end")
    assert len(wecom.sent) == 62 and not any(request.errcode for request in wecom.requests)


async def test_a_chat_that_takes_no_push_is_held_after_two_waits_until_it_writes(claw, wecom, idle_clock):
    wecom.forget(ALICE)
    async with claw.running():
        claw.app.outboxes[ACCOUNT].post(CHAT, Text("from a schedule"))
        await skip(idle_clock, 400)
        assert [request.errcode for request in wecom.called("aibot_send_msg")] == [Code.THROTTLED] * 3
        wecom.say("what is new?")
        await answer(wecom, "echo")
    assert wecom.texts() == ["from a schedule", "echo: what is new?"]


async def test_refusals_from_before_a_message_do_not_hold_its_answer(claw, wecom, idle_clock):
    wecom.forget(ALICE)
    async with claw.running():
        claw.app.outboxes[ACCOUNT].post(CHAT, Text("from a schedule"))
        await skip(idle_clock, 90)
        assert len(wecom.called("aibot_send_msg")) == 2
        wecom.throttle(ALICE, 5)
        wecom.say("what is new?")
        await skip(idle_clock, 200)
        assert wecom.texts() == ["from a schedule", "echo: what is new?"]


async def test_an_evicted_claw_keeps_its_last_message_says_why_and_stays_away(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("last words")
        wecom.evict()
        await skip(idle_clock, 120)
        assert (claw.app.links[ACCOUNT].trouble, wecom.connects) == (EVICTED.english, 1)
    assert claw.agent.prompts == ["last words"]


async def test_a_revoked_secret_stops_the_link(claw, wecom, idle_clock):
    async with claw.running():
        wecom.revoke()
        await eventually(lambda: claw.app.links[ACCOUNT].trouble == BAD_CREDENTIALS.english)
        await skip(idle_clock, 120)
    assert len(wecom.called("aibot_subscribe")) == 2


async def test_messages_outlast_a_failing_store_a_reconnect_and_a_strangers_flood(claw, wecom, idle_clock):
    database = claw.store.database
    async with claw.running():
        await claw.ask("before")
        await claw.settled()
        database.read("PRAGMA query_only = ON")
        wecom.say("one")
        await eventually(lambda: database.trouble)
        for _ in range(600):
            wecom.say("spam", user=MALLORY)
        await trio.sleep(5)
        wecom.say("two")
        await trio.sleep(5)
        wecom.cut()
        await wecom.wait_online()
        database.read("PRAGMA query_only = OFF")
        await answer(wecom, "two")
    assert " ".join(claw.agent.prompts).split() == ["before", "one", "two"]
