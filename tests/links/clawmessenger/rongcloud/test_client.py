"""Finding a server that works."""

from contextlib import asynccontextmanager, suppress

import pytest
import trio
from trio_websocket import ConnectionClosed, serve_websocket

from claw.core.link import LinkDown
from claw.links.clawmessenger.rongcloud.connection import Timing
from tests.links.clawmessenger.rig import open_rig, skip_time


@asynccontextmanager
async def mute_server(mock_clock):
    """A server that lets each client time out. Yields its navigation entry, and an event for a hang-up."""
    hung_up = trio.Event()

    async def listen(request):
        socket = await request.accept()
        with suppress(ConnectionClosed):
            await socket.ping()  # once this is answered, the client has finished opening the socket
            await skip_time(mock_clock, Timing().connect)
            await socket.get_message()
        hung_up.set()

    async with trio.open_nursery() as nursery:
        server = await nursery.start(serve_websocket, listen, "127.0.0.1", 0, None)
        yield {"addr": f"127.0.0.1:{server.port}", "protocol": 5}, hung_up
        nursery.cancel_scope.cancel()


async def test_a_server_that_never_greets_is_hung_up_on(mock_clock):
    async with open_rig() as rig, mute_server(mock_clock) as (entry, hung_up):
        rig.mock.navi["serverAddr"] = [entry]
        with pytest.raises(LinkDown, match="no greeting"):
            await rig.link.serve(rig)
        await hung_up.wait()


async def test_the_next_server_is_tried_after_one_that_never_greets(mock_clock):
    async with open_rig() as rig, mute_server(mock_clock) as (entry, hung_up):
        rig.mock.navi["serverAddr"] = [entry, {"addr": rig.mock.ws_addr, "protocol": 5}]
        async with rig.online():
            await hung_up.wait()
            await rig.say("hello")
            assert await rig.texts(1) == ["hello"]


async def test_redirects_are_bounded():
    async with open_rig() as rig:
        rig.mock.refuse("bot", connack=6)
        with pytest.raises(LinkDown, match="redirected"):
            await rig.link.serve(rig)
        assert sum("navi" in request["path"] for request in rig.mock.requests) == 4


async def test_a_dead_server_is_skipped():
    async with open_rig() as rig:
        not_a_websocket = rig.mock.navi_url.removeprefix("http://")
        rig.mock.navi["serverAddr"] = [
            {"addr": a, "protocol": 5} for a in (not_a_websocket, rig.mock.ws_addr)
        ]
        async with rig.online():
            assert "bot" in rig.mock.links
