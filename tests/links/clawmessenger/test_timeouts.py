"""A server that takes a socket or a message, and then says nothing."""

from contextlib import asynccontextmanager, suppress

import pytest
import trio
from trio_websocket import ConnectionClosed, serve_websocket

from claw.core.link import LinkDown, SendLater
from claw.core.outbound import Text
from claw.links.clawmessenger.rongcloud.connection import Timing
from tests.links.clawmessenger.rig import ALICE, open_rig


@asynccontextmanager
async def mute_server():
    """Yields its entry for the navi reply, and an event that is set when a client hangs up."""
    hung_up = trio.Event()

    async def listen(request):
        socket = await request.accept()
        with suppress(ConnectionClosed):
            await socket.get_message()
        hung_up.set()

    async with trio.open_nursery() as nursery:
        server = await nursery.start(serve_websocket, listen, "127.0.0.1", 0, None)
        yield {"addr": f"127.0.0.1:{server.port}", "protocol": 5}, hung_up
        nursery.cancel_scope.cancel()


async def test_a_server_that_never_greets_is_hung_up_on():
    async with open_rig(Timing(connect=1)) as rig, mute_server() as (entry, hung_up):
        rig.mock.navi["serverAddr"] = [entry]
        with pytest.raises(LinkDown, match="no greeting"):
            await rig.link.serve(rig)
        await hung_up.wait()


async def test_the_next_server_is_tried_after_one_that_never_greets():
    async with open_rig(Timing(connect=1)) as rig, mute_server() as (entry, hung_up):
        rig.mock.navi["serverAddr"] = [entry, {"addr": rig.mock.ws_addr, "protocol": 5}]
        async with rig.online():
            await hung_up.wait()
            await rig.say("hello")
            assert await rig.texts(1) == ["hello"]


async def test_an_unconfirmed_send_is_put_off_and_the_connection_serves_on():
    async with open_rig(Timing(publish=0.5)) as rig, rig.online():
        rig.mock.fail_next_send(None)
        with pytest.raises(SendLater):
            await rig.link.send(ALICE, Text("unconfirmed"))
        await rig.link.send(ALICE, Text("confirmed"))
        assert [sent.content["content"] for sent in rig.mock.sent] == ["unconfirmed", "confirmed"]
