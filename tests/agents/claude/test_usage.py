"""The context, the cost and the limits that Claude Code reports."""

import json
import time

import msgspec
import pytest
from msgspec.structs import replace

from claw.agents.claude.usage import Meter, UsageReport
from claw.agents.claude.wire import Line
from claw.core.turns import Failure
from claw.core.usage import ContextUsage, Cost, RateLimits, RateWindow
from tests.agents.claude.scripts import lookup, put
from tests.fakes.model import Fail


@pytest.mark.agent_binary
async def test_each_turn_reports_its_own_cost_even_after_a_resume(rig):
    async with rig.serving():
        await rig.ask("Hi")
        (first,), context = rig.seen(Cost), rig.seen(ContextUsage)[-1]
        assert first.amount > 0 and context.used == 15 and context.size >= 200_000
        await rig.ask("Hi", rig.thread)
        assert rig.seen(Cost) == [first]
        await rig.real_agent.hand_off(rig.thread, rig.folder)
        await rig.ask("Hi", rig.thread)
        assert rig.seen(Cost) == [first]
        assert await rig.real_agent.rate_limits(await lookup(rig)) == []  # it has an API key


@pytest.mark.agent_binary
async def test_a_subscription_that_is_used_up_says_when_it_resets(rig):
    resets_at = int(time.time()) + 3000
    token = {"accessToken": "dummy", "expiresAt": (resets_at + 86_400) * 1000, "scopes": ["user:inference"]}
    put(rig.home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": token}))
    rig.profile = replace(rig.profile, env={k: v for k, v in rig.profile.env.items() if "API_KEY" not in k})
    said = {"status": "rejected", "reset": resets_at, "representative-claim": "five_hour"}
    said |= {"5h-utilization": 1, "5h-reset": resets_at, "7d-utilization": 0.42, "7d-reset": resets_at + 60}
    headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in said.items()}
    rig.model.script = lambda _: Fail(429, headers=headers)
    async with rig.serving():
        error = await rig.failure("Hi")
    assert (error.failure, error.resets_at) == (Failure.RATE_LIMITED, resets_at)
    windows = (RateWindow(100, 300, resets_at), RateWindow(42, 10_080, resets_at + 60))
    assert rig.seen(RateLimits) == [RateLimits(windows)]


def test_limits_that_are_looked_up_are_in_percent():
    limits = {
        "five_hour": {"utilization": 12.5, "resets_at": "2027-01-01T00:00:00.000Z"},
        "seven_day": None,
        "seven_day_opus": {"utilization": 3, "resets_at": None},
    }
    assert UsageReport(limits).windows == [
        RateWindow(12.5, 300, 1798761600),
        RateWindow(3, 10_080, None, "Opus"),
    ]


def test_the_context_counts_cached_tokens_but_not_a_sub_agents():
    meter = Meter()
    for message in (
        {"event": {"message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 1000}}}},
        {"event": {"usage": {"output_tokens": 20}}},
        {"event": {"usage": {"input_tokens": 7}}, "parent_tool_use_id": "task"},
    ):
        meter.receive(msgspec.convert({"type": "stream_event", **message}, Line))
    assert meter.take_news() == [ContextUsage(1025)]
    assert meter.take_news() == []
