"""Codex's rate limits, and what a turn reports of its tokens and its context."""

from datetime import datetime

import pytest

from claw.agents.codex.limits import LimitNews
from claw.core.turns import Failure, TokenUsage, TurnRequest, Workspace
from claw.core.usage import ContextUsage, RateLimits, RateWindow
from tests.fakes.issuer import RESETS_AT, Issuer
from tests.fakes.model import Fail, codex_limit_headers

NOW = datetime(2030, 3, 9, 10, 0, 30).timestamp()


@pytest.mark.parametrize(
    ("message", "lifted"),
    [
        ("You've hit your usage limit. Try again at 12:05 PM.", datetime(2030, 3, 9, 12, 6)),
        ("Upgrade, or try again at Mar 11th, 2030 12:59 AM.", datetime(2030, 3, 11, 1, 0)),
        ("Rate limit reached. Please try again in 20s.", datetime(2030, 3, 9, 10, 0, 50)),
        ("Try again at Feb 31st, 2030 1:00 AM.", None),
        ("Try again later.", None),
    ],
)
def test_with_no_spent_window_the_message_says_when_to_try_again(message, lifted):
    news = LimitNews()
    news.add([RateWindow(100, 300, 1.0, "another model")])
    news.add([RateWindow(99, 300, 2.0)])
    assert news.lifted_at(message, NOW) == (lifted and lifted.timestamp())


async def test_a_turn_counts_only_its_own_tokens_and_learns_when_a_limit_is_lifted(rig):
    async def meet_limit():
        rig.model.script = lambda _: Fail(429, "usage_limit_reached", codex_limit_headers(100, RESETS_AT))
        error = await rig.failure(agent, "hi", rig.thread)
        assert (error.failure, error.resets_at) == (Failure.RATE_LIMITED, RESETS_AT)
        assert rig.seen(RateLimits) == [RateLimits((RateWindow(100, 300, RESETS_AT),))]
        assert not rig.seen(TokenUsage)
        rig.model.script = None

    async with rig.serving() as agent:
        await rig.ask(agent, "[[shell:true]]")
        assert rig.seen(TokenUsage)[-1] == TokenUsage(20, 10)
        context = rig.seen(ContextUsage)[-1]
        assert 15 == context.used < context.size
        await meet_limit()
    async with rig.serving() as agent:
        await meet_limit()
        rig.model.headers = codex_limit_headers(42, RESETS_AT)
        await rig.ask(agent, "hi", rig.thread)
        assert rig.seen(TokenUsage) == [TokenUsage(10, 5)]
        assert rig.seen(RateLimits) == [RateLimits((RateWindow(42, 300, RESETS_AT),))]


async def test_only_a_subscription_has_limits_to_look_up(rig):
    request = TurnRequest("", Workspace(rig.folder))
    async with rig.serving() as agent:
        assert await agent.rate_limits(request) == []
    with Issuer() as issuer:
        rig.env |= issuer.require_sign_in(rig.env)
        rig.log_in()
        async with rig.serving() as agent:
            assert await agent.rate_limits(request) == []
            await agent.sign_in(lambda device: issuer.enter(device.code))
            windows = [RateWindow(42, 300, RESETS_AT), RateWindow(7, 7 * 24 * 60, RESETS_AT + 86400)]
            assert await agent.rate_limits(request) == windows
