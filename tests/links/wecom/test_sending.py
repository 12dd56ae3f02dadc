"""Questions as cards."""

import re

import pytest
import trio

from claw.core.outbound import Button, Question, Settled
from claw.texts import Say
from tests.fakes.wecom import GROUP, Code
from tests.links.wecom.rig import answer
from tests.links.wecom.test_link import CHAT


@pytest.mark.parametrize("how", ["nested", "flat", "typed"])
async def test_the_outcome_replaces_a_pressed_card_and_follows_a_typed_answer(claw, wecom, how, idle_clock):
    async with claw.running():
        wecom.say("consent")
        card = await wecom.until(lambda: next((each for each in wecom.sent if each.cards), None))
        assert "make clean" in wecom.sent[-2].text
        if how == "typed":
            await trio.sleep(5)  # nobody can have read it sooner
            wecom.say("/allow")
        else:
            wecom.press(card, "Allow once", flat=how == "flat")
        await answer(wecom, "consent was once")
    [outcome] = [each for each in wecom.sent if Say.OUTCOME_ONCE.english in each.text]
    assert (outcome is card, bool(card.buttons)) == (how != "typed", how == "typed")


async def test_where_cards_are_refused_the_commands_follow_the_question(claw, wecom, idle_clock):
    wecom.cards_in_groups = False
    async with claw.running():
        wecom.say("consent", group=GROUP)
        commands = await answer(wecom, "/allow", GROUP)
        wecom.say(re.search(r"/allow \w+", commands.text)[0], group=GROUP)
        await answer(wecom, "consent was once", GROUP)
    assert sum("make clean" in text for text in wecom.texts(GROUP)) == 1


async def test_a_press_is_answered_even_if_its_card_cannot_change(claw, wecom, idle_clock):
    wecom.fail(Code.BAD_REQ_ID, "aibot_respond_update_msg")
    async with claw.running():
        outbox = claw.app.outboxes[CHAT.account]
        for name in "ignored", "pressed":
            outbox.post(CHAT, Question(name, "Go on?", (Button("Yes", f"/status {name}"),), optional=True))
        await wecom.until(lambda: len(wecom.sent) == 2)
        wecom.press(wecom.sent[1], "Yes")
        await wecom.until(lambda: len(wecom.sent) == 3)
        for name in "ignored", "pressed":
            await outbox.send(CHAT, Settled(name, "Go on?", f"Settled {name}", optional=True))
    assert [text for text in wecom.texts() if "Settled" in text] == ["Settled pressed"]
