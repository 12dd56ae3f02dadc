"""The relay's pings and bounds, on a mock clock."""

import json

import pytest
import trio

from claw.core.keys import MessageRef
from claw.core.outbound import (
    Ended,
)
from claw.links.clawmessenger.content import Content
from claw.links.clawmessenger.orders import Order
from claw.links.clawmessenger.relay import MAX_ANSWERS, MAX_OPEN, Relay


class Rig:
    """Stands for both the connection and the gate."""

    def __init__(self):
        self.relay, self.sent, self.events = Relay("system"), [], []

    async def publish(self, topic, target, message):
        self.sent.append((trio.current_time(), json.loads(message.content)))

    async def hand_on(self, event):
        self.events.append(event)

    async def give(self, request_id, hand_on=None):
        params = Content({"chatroom_id": "team", "role_prompt": "Speak."})
        order = Order("your_turn", request_id, params, MessageRef("uid", "system", 0), 0)
        await self.relay.receive(order, hand_on or self.hand_on)

    async def end(self, ending, text=""):
        await self.relay.send_result(self, "team", Ended(self.events[-1].ref, ending, text))
        return self.sent[-1][1]["payload"]


async def test_a_turn_is_pinged_every_15_seconds_from_its_arrival_to_its_result(autojump_clock, nursery):
    rig = Rig()
    nursery.start_soon(rig.relay.keep_pinging, rig)
    await trio.sleep(100)
    await rig.give("a:b")
    await trio.sleep(50)
    await rig.end("answered", "Done")
    await trio.sleep(100)
    pings = [(time, "relay_ping_a:b") for time in (115, 130, 145)]
    assert [(time, body["request_id"]) for time, body in rig.sent] == [*pings, (150, "a:b")]


async def test_past_the_bound_a_turn_is_refused_and_the_rest_are_all_pinged(autojump_clock, nursery):
    rig = Rig()
    nursery.start_soon(rig.relay.keep_pinging, rig)
    for number in range(MAX_OPEN + 1):
        await rig.give(str(number))
    await trio.sleep(29)
    assert [event.barred for event in rig.events] == [False] * MAX_OPEN + [True]
    assert [body["request_id"] for _, body in rig.sent] == [f"relay_ping_{n}" for n in range(MAX_OPEN)]


@pytest.mark.parametrize(("repeat", "kind"), [("0", "error"), ("1", "text")])
async def test_the_oldest_answer_is_forgotten(repeat, kind):
    rig = Rig()
    for number in range(MAX_ANSWERS + 1):
        await rig.give(str(number))
        await rig.end("answered", "Done")
    await rig.give(repeat)
    assert (await rig.end("ignored"))["kind"] == kind


async def test_a_turn_cut_off_before_it_was_recorded_gets_through_again(autojump_clock):
    async def stall(event):
        await trio.sleep_forever()

    rig = Rig()
    with trio.move_on_after(1):
        await rig.give("r1", stall)
    await rig.give("r1")
    assert len(rig.events) == 1
