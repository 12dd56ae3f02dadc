"""Previews, which must never be left spinning."""

import pytest
import trio

from claw.texts.dingtalk import CANNOT_PREVIEW
from tests.fakes.dingtalk import ALICE, CARD_PERMISSION, GROUP
from tests.links.dingtalk.rig import answer, link_of, start_draft


@pytest.mark.parametrize(("chat", "is_lost"), [(ALICE, False), (GROUP, False), (ALICE, True)])
async def test_the_answer_is_a_new_message_and_the_card_is_finished(
    claw, dingtalk, idle_clock, chat, is_lost
):
    if is_lost:
        dingtalk.lose_answer("card_send")
    async with claw.running():
        await start_draft(claw, group=GROUP if chat == GROUP else None)
        [card] = await dingtalk.until(lambda: dingtalk.shown(chat))
        assert (card.text, card.is_open) == ("first words", True)
        claw.agent.go_on.set()
        await answer(dingtalk, "and the rest", chat)
        await dingtalk.until(lambda: not card.is_open and (card.recalled or is_lost))
    assert len(dingtalk.cards) == 1


async def test_without_the_permission_one_card_is_tried_and_the_status_says_so(claw, dingtalk, idle_clock):
    dingtalk.permissions.discard(CARD_PERMISSION)
    async with claw.running():
        dingtalk.say("stream a b c d e f g h")
        await dingtalk.until(lambda: dingtalk.called("card_send"))
        await claw.settled()
        await start_draft(claw)
        await trio.sleep(5)
        assert len(dingtalk.called("card_send")) == 1 and link_of(claw).warning() == CANNOT_PREVIEW.english
