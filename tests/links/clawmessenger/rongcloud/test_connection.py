"""A connection whose server goes quiet."""

import pytest

from claw.core.link import LinkDown, SendLater
from claw.core.outbound import (
    Text,
)
from claw.links.clawmessenger.rongcloud.connection import Timing
from tests.links.clawmessenger.rig import ALICE, open_rig


async def test_a_silent_socket_is_noticed():
    async with open_rig(Timing(silence=0.2), answer_pings=False) as rig:
        with pytest.raises(LinkDown, match="stopped answering"):
            await rig.link.serve(rig)


async def test_an_unconfirmed_send_is_put_off_and_the_connection_serves_on():
    async with open_rig(Timing(publish=0.5)) as rig, rig.online():
        rig.mock.fail_next_send(None)
        with pytest.raises(SendLater):
            await rig.link.send(ALICE, Text("unconfirmed"))
        await rig.link.send(ALICE, Text("confirmed"))
        assert [sent.content["content"] for sent in rig.mock.sent] == ["unconfirmed", "confirmed"]
