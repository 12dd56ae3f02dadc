"""What each failure of a send costs, and typing."""

import pytest
import trio
from msgspec.structs import replace

from claw.core.link import SendHeld, SendLater
from claw.core.outbound import Text, Typing
from claw.links import typing_timer
from tests.fakes.wechat import ALICE
from tests.links.wechat.rig import CHAT, answer, link_of


@pytest.mark.parametrize(
    ("fault", "error", "is_unsent"),
    [
        ({"code": -2}, SendHeld, True),
        ({"code": -14}, SendHeld, True),
        ({"code": -1}, SendLater, True),
        ({"status": 429}, SendLater, True),
        ({"status": 504}, SendLater, False),
        ("lost answer", SendLater, False),
        ("refused connection", SendLater, True),
    ],
)
async def test_a_failed_try_is_free_only_if_it_surely_sent_nothing(claw, wechat, fault, error, is_unsent):
    async with claw.running():
        await claw.ask("hi")
        link = link_of(claw)
    with trio.socket.socket() as closed:
        if fault == "refused connection":
            await closed.bind(("127.0.0.1", 0))  # and it does not listen
            channel, url = link._api._channel, f"http://127.0.0.1:{closed.getsockname()[1]}"
            link._api._channel = replace(channel, api_url=url)
        elif fault == "lost answer":
            wechat.lose_answer()
        else:
            wechat.fail("sendmessage", **fault)
        with pytest.raises(SendLater) as raised:
            await link.send(CHAT, Text("news"))
    assert (type(raised.value), raised.value.is_unsent) == (error, is_unsent)


async def test_typing_costs_no_message_and_ends_with_the_reply_or_by_itself(claw, wechat, idle_clock):
    async with claw.running():
        wechat.fail("sendtyping")  # as for a ticket that has expired
        wechat.say("draft")
        await wechat.until(lambda: wechat.typing.get(ALICE))
        await trio.sleep(7)
        assert (len(wechat.called("getconfig")), wechat.left()) == (2, 10)
        claw.agent.go_on.set()
        await answer(wechat, "the rest")
        await wechat.until(lambda: not wechat.typing[ALICE], timeout=2)
        await link_of(claw).send(CHAT, Typing())
        assert wechat.typing[ALICE]
        await wechat.until(lambda: not wechat.typing[ALICE], timeout=typing_timer.LASTS + 2)
