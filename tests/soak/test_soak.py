"""The short soak, and proof that it can fail. `make soak` runs the long one."""

import sys

import pytest

from tests.links.rigs import STRANGER
from tests.soak.audit import Audit
from tests.soak.faults import Faults, inject_faults
from tests.soak.soak import open_soak

pytestmark = [
    pytest.mark.agent_binary,
    pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit"),
    pytest.mark.timeout(400),
]
CYCLE = 27  # every kind of fault on every link


async def test_every_promise_holds_through_a_cycle_of_faults(tmp_path):
    async with open_soak(tmp_path, "paired") as soak:
        await inject_faults(soak, seed=1, count=CYCLE, pause=0.1)
        await soak.finish()
    print(soak.ledger.timeline())  # pytest shows it if the test failed
    assert Audit(soak.ledger).findings == []
    assert len({fault.kind for fault in soak.ledger.faults}) == 9


async def redeliver(soak):
    await Faults(soak).inject("redelivery", "classic")


async def throttle_an_answer(soak):
    soak.rigs["classic"].throttle(1)
    await soak.say(soak.chat("classic"))
    await soak.until(soak.rigs["classic"].throttled, "the rate limit")


async def write_as_a_stranger(soak):
    await soak.say(chat := soak.chat("classic", STRANGER))
    await soak.until(lambda: any(each.answers for each in chat.deliveries), "the stranger's answer")


@pytest.mark.parametrize(
    ("broken", "provoke", "caught"),
    [
        ("deduplication", redeliver, "ran twice"),
        ("outbox", throttle_an_answer, "answer lost"),
        ("gate", write_as_a_stranger, "stranger obeyed"),
    ],
)
async def test_a_broken_claw_is_caught(tmp_path, broken, provoke, caught):
    async with open_soak(tmp_path, "classic", others=(), broken=broken) as soak:
        await provoke(soak)
        await soak.finish()
    assert caught in Audit(soak.ledger).broken
