"""Limits for each chat, by minute and by hour."""

import trio

from claw.core.keys import ChatKey
from claw.links.wecom.quotas import ChatQuotas

CHAT, OTHER = ChatKey("a", "private", "one"), ChatKey("a", "private", "two")


async def test_a_greedy_sender_gets_near_each_limit_and_never_past_it(autojump_clock):
    quotas, times = ChatQuotas({60: 30, 3600: 1000}), []
    while trio.current_time() < 2 * 3600:
        await trio.sleep(quotas.wait_for(CHAT, 1))
        quotas.count(CHAT)
        times.append(trio.current_time())
    for period, limit in (60, 30), (3600, 1000):
        assert period < min(b - a for a, b in zip(times, times[limit:], strict=False)) < period + 2
    assert quotas.wait_for(OTHER, 30) == 0


async def test_previews_leave_a_third_to_answers(autojump_clock):
    quotas = ChatQuotas({60: 30})
    while quotas.has_spare(CHAT):
        quotas.count(CHAT)
    assert quotas.wait_for(CHAT, 9) == 0 < quotas.wait_for(CHAT, 10)
