"""The link under the real actor, router and store, while messages repeat and connections break."""

from unittest.mock import patch

import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.config.settings import CLAWMESSENGER
from claw.core.supervision import Backoff
from tests.fakes.rongcloud import open_mock
from tests.fakes.world import open_world
from tests.links.clawmessenger.rig import make_link, unpaced

STEPS = st.lists(st.sampled_from(["direct", "notify", "silent", "repeat", "lose ack", "cut"]), max_size=10)


@settings(max_examples=15)
@given(STEPS.filter(lambda steps: steps.count("cut") + steps.count("lose ack") <= 2), st.booleans())
def test_each_message_runs_once_and_is_recorded_before_it_is_acknowledged(steps, compress):
    with patch.object(Backoff, "next_delay", return_value=0):
        trio.run(_play, steps, compress)


async def _play(steps, compress):
    async with (
        open_mock(rate_limit=None, page_size=2, compress=compress) as mock,
        open_world(link=unpaced(make_link(mock, [])), account=CLAWMESSENGER) as world,
    ):
        acknowledged = _watch_acknowledgements(mock, world)
        await mock.until(lambda: any(frame.decoded["frame"] == "QUERYCON" for frame in mock.trace))
        pushed = []

        async def say(via):
            pushed.append(await mock.push("bot", "alice", {"content": f"m{len(pushed)}"}, via=via))

        for step in steps:
            if step == "repeat":
                for down in pushed[-2:]:
                    await mock.publish("bot", "s_msg", "Down", down, qos=1)
            elif step != "cut":
                await say("direct" if step == "lose ack" else step)
            if step in ("cut", "lose ack") and "bot" in mock.links:
                await mock.cut("bot")
        await say("notify")
        expected = [f"m{number}" for number in range(len(pushed))]
        await mock.until(lambda: len(world.agent.prompts) >= len(expected), timeout=30)
        # Unannounced mail cannot be known of, so a later push may overtake it.
        order = sorted if "silent" in steps else list
        assert order(world.agent.prompts) == order(expected)
        assert all(acknowledged)
        assert not mock.violations


def _watch_acknowledgements(mock, world):
    """For each message that is acknowledged from now on: was it in the store at that moment?"""
    verdicts, on_frame = [], mock._on_frame

    async def watch(link, frame):
        if answered := {"PUBACK": "PUBLISH", "QUERYCON": "QUERYACK"}.get(frame["frame"]):
            sent = (f.decoded for f in reversed(mock.trace) if not f.from_client)
            body = next(f["body"] for f in sent if (f["frame"], f.get("id")) == (answered, frame["id"]))
            downs = [
                down for down in body.get("list", [body]) if "msgId" in down and not down.get("direction")
            ]
            verdicts.extend(down["msgId"] in world.states() for down in downs)
        await on_frame(link, frame)

    mock._on_frame = watch
    return verdicts
