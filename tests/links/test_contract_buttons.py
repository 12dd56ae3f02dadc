"""On every link, a dozen buttons with a model's words arrive, and a press types its command."""

import pytest

from claw.core.outbound import Button, Question
from tests.links.contract import needs, open_claw

LABELS = [f"{number} **[选](https://example.org)** <at id=all>".ljust(60, "项") for number in range(12)]


@needs("press")
@pytest.mark.parametrize("question", ["Which?", "Which?" + "哪" * 660], ids=["short", "longest"])
async def test_a_dozen_long_labels_stay_as_written(kind, question, tmp_path, idle_clock):
    async with open_claw(kind, tmp_path) as claw, claw.running():
        await claw.ask("hi")
        [outbox] = claw.app.outboxes.values()
        [chat] = claw.app.router._live
        commands = [f"/help {'x' * 50}{number}" for number in range(12)]
        outbox.post(chat, Question("q1", question, tuple(map(Button, LABELS, commands))))
        arrival = await claw.shows("Which?")
        assert list(arrival.buttons) == LABELS
        await claw.rig.press(arrival, LABELS[-1])
        await claw.shows("x11")
