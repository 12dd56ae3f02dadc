"""The paired service's requests, through the router: each gets exactly one result."""

import json

import pytest

from claw.core.keys import ChatKey
from claw.discussion import router
from claw.discussion.actor import IDLE_SECONDS
from tests.discussion.rig import open_rig

RELAYED = {"chat": ChatKey("clawmessenger", "room", "room"), "relayed_by": "system"}
YOUR_TURN = {"action": "your_turn", "params": {"role_prompt": "Speak"}}
ROLES = {"roles": [{"role_name": "Critic", "role_prompt": "Doubt", "speaking_order": 0}]}


async def test_each_request_gets_one_result(autojump_clock):
    async with open_rig() as rig:
        for answer, request in [
            ("Green", YOUR_TURN),
            (" ", YOUR_TURN),
            (json.dumps(ROLES), {"action": "recommend_roles", "params": {"topic": "Tea"}}),
            ("Never asked", {"action": "your_turn", "params": {}}),
        ]:
            rig.agent.will(answer)
            await rig.play(request, **RELAYED)
        assert [result.ending for result in rig.results] == ["answered", "failed", "answered", "refused"]
        assert (rig.results[0].markdown, json.loads(rig.results[2].markdown)) == ("Green", ROLES)
        assert rig.frames == []


@pytest.mark.parametrize("wait", [1, IDLE_SECONDS + 1])
async def test_a_reset_starts_a_new_thread_for_a_live_or_a_retired_discussion(autojump_clock, wait):
    async with open_rig() as rig:
        await rig.play(YOUR_TURN, YOUR_TURN, wait=wait, **RELAYED)
        await rig.play({"action": "reset_session"}, YOUR_TURN, **RELAYED)
        assert [request.thread for request in rig.agent.requests] == [None, "thread-1", None]


async def test_results_wait_out_an_outage_up_to_their_bound(autojump_clock, monkeypatch):
    monkeypatch.setattr(router, "MAX_RESULTS", 2)
    async with open_rig() as rig:
        rig.latency = 10_000
        await rig.play(*[YOUR_TURN] * 3, **RELAYED)
        assert len(rig.agent.requests) == 3
        await rig.play(wait=10_000)
        await rig.play(YOUR_TURN, wait=10_001, **RELAYED)
        assert [result.ref.id for result in rig.results][2:] == ["m3"]
