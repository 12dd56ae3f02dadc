"""Binding a machine on the paired service. The tests of `claw setup` cover the rest."""

import pytest
import trio

from claw.config.settings import ClawMessengerAccount
from claw.links.clawmessenger import setup
from claw.links.clawmessenger.service import ServiceRefused, ServiceUnavailable


@pytest.mark.parametrize("step", ["poll", "control"])
async def test_an_approval_outlasts_a_failing_server_and_a_wrong_clock(service, step):
    service.interval, service.lifetime = 0.1, -8 * 3600
    request = await setup.request_binding(ClawMessengerAccount(server_url=service.mock.server_url))
    service.approve("alice")
    service.faults[step] = 502

    async def mend():
        await service.mock.until(lambda: service.mock.requests[-1]["status"] == 502)
        service.faults.clear()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(mend)
        assert (await setup.wait_for_approval(request)).owner == "alice"


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [("open", 429, "ten minutes"), ("claim", 409, "Another device"), ("claim", 410, "expired")],
)
async def test_a_pairing_that_cannot_start_says_why(service, step, status, words):
    service.faults[step] = status
    with pytest.raises((ServiceRefused, ServiceUnavailable), match=words):
        await setup.request_binding(ClawMessengerAccount(server_url=service.mock.server_url))
