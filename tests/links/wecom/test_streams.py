"""A preview cannot be deleted, so each must end well: the answer shows once, and nothing is left spinning."""

import pytest

from claw.links.wecom.streams import SEE_BELOW, STILL_WORKING
from tests.fakes.wecom import Code
from tests.links.wecom.rig import answer, skip

ANSWER = "first words and the rest"


@pytest.mark.parametrize(
    ("seconds", "left"),
    [(5, []), (90, [SEE_BELOW]), (900, [f"first words\n\n- ⏳ `make`\n\n{STILL_WORKING}"])],
    ids=["short", "longer", "long"],
)
async def test_only_a_quick_answer_takes_its_previews_place(claw, wecom, seconds, left, idle_clock):
    async with claw.running():
        wecom.say("build")
        preview = await answer(wecom, "first words")
        await skip(idle_clock, seconds)
        claw.agent.go_on.set()
        await answer(wecom, ANSWER)
        await wecom.until(lambda: preview.finished)
        assert await claw.settled() == [*left, ANSWER]
    assert wecom.called("aibot_respond_msg")[-1].at - preview.at < 300


async def test_an_answer_does_not_hide_above_a_later_message(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("draft")
        preview = await answer(wecom, "first words")
        wecom.say("/status")
        await wecom.until(lambda: len(wecom.sent) == 2)
        claw.agent.go_on.set()
        await wecom.until(lambda: preview.finished)
        assert (await claw.settled())[::2] == [SEE_BELOW, ANSWER]


async def test_a_stop_and_a_shutdown_each_finish_the_stream(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("draft")
        stopped = await answer(wecom, "first words")
        wecom.say("/stop")
        await wecom.until(lambda: stopped.finished)
        wecom.say("draft")
        await answer(wecom, "first words")
    assert all(each.finished for each in wecom.sent)


async def test_the_next_start_finishes_a_stream_that_was_left_open(claw, wecom, idle_clock):
    wecom.req_ids_survive = True
    async with claw.running():
        wecom.say("draft")
        preview = await answer(wecom, "first words")
        outage = wecom.fail(Code.BUSY, times=1000)
    assert not preview.finished
    outage.times = 0
    async with claw.running():
        await wecom.until(lambda: preview.finished)
    assert preview.text == SEE_BELOW


@pytest.mark.parametrize("fault", ["refused", "unconfirmed"])
async def test_a_stream_that_cannot_be_trusted_leaves_the_answer_to_a_push(claw, wecom, fault, idle_clock):
    async with claw.running():
        if fault == "unconfirmed":
            wecom.lose_answer()
        wecom.say("draft")
        preview = await answer(wecom, "first words")
        if fault == "refused":
            wecom.fail(Code.BAD_PARAMETER, msgtype="stream")
        claw.agent.go_on.set()
        await wecom.until(lambda: preview.finished)
        assert await claw.settled() == [SEE_BELOW, ANSWER]


async def test_an_answer_whose_confirmation_is_lost_repeats_but_is_never_overwritten(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("draft")
        await answer(wecom, "first words")
        wecom.lose_answer()
        claw.agent.go_on.set()
        await skip(idle_clock, 320)
        assert await claw.settled() == [ANSWER, ANSWER]
