import json

import pytest
import trio

from tests.links.contract import eventually
from tests.links.slack.rig import answer


def actor_of(claw):
    [actor] = claw.app.links.values()
    return actor


@pytest.mark.parametrize("reason", ["warning", "refresh_requested"])
async def test_a_routine_refresh_is_no_outage_and_leaves_one_socket(claw, slack, reason, idle_clock):
    async with claw.running():
        await claw.ask("one")
        slack.disconnect(reason)
        slack.say("two")
        await answer(slack, "echo: two")
        await trio.sleep(12)
        assert (len(slack.connections), slack.connects, len(slack.called("auth.test"))) == (1, 2, 1)
        assert actor_of(claw)._link.warning() is None
        await claw.ask("three")
    assert claw.agent.prompts == ["one", "two", "three"]


async def test_strange_frames_are_acknowledged_and_skipped(claw, slack, idle_clock):
    async with claw.running():
        for frame in "not json", [], {"type": "news"}, "[" * 100_000:
            slack.push(frame)
        events = [7, {"type": "channel_created", "channel": {}}, {"ts": "nan", "user": "U0ALICE001"}]
        deep = json.loads("[" * 600 + "]" * 600)
        events.append({"ts": "9999999999.0", "user": "U0MALLORY1", "channel": "D0MALLORY1", "blocks": deep})
        events[-1]["attachments"] = [{"is_share": True, "blocks": deep}]
        envelopes = list(map(slack.raise_event, events))
        await claw.ask("still here")
        assert all(each.acked for each in envelopes) and slack.connects == 1


async def test_too_many_sockets_pass_but_a_disabled_link_or_a_revoked_token_stops(claw, slack, idle_clock):
    async with claw.running():
        slack.disconnect("too_many_websockets")
        await eventually(lambda: "other connections" in (actor_of(claw).trouble or ""))
        await eventually(lambda: not actor_of(claw).trouble)
        slack.disconnect("link_disabled")
        await eventually(lambda: "Socket Mode is off" in (actor_of(claw).trouble or ""))
        await trio.sleep(10)
        assert slack.connects == 2
    async with claw.running():
        slack.revoke()
        slack.cut()
        await eventually(lambda: "rejected a token" in (actor_of(claw).trouble or ""))


async def test_a_bot_token_that_is_revoked_under_an_open_socket_is_noticed(claw, slack, idle_clock):
    async with claw.running():
        slack.bot_token += "new"
        idle_clock.step = 5
        await trio.sleep(310)
        assert "rejected a token" in actor_of(claw).trouble and slack.connects == 1


async def test_a_socket_that_slack_still_counts_is_reported(claw, slack, idle_clock):
    async with claw.running():
        slack.connections.append(ghost := type(slack.connections[0])(trio.CancelScope(), retired=True))
        slack.connections[0].scope.cancel()
        await eventually(actor_of(claw)._link.warning)
        slack.connections.remove(ghost)
        assert "Stop any other program" in actor_of(claw)._link.warning()
