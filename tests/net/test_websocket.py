"""Opening a WebSocket."""

import traceback

import pytest

from claw.net.errors import UpgradeRefused
from claw.net.websocket import open_websocket
from tests.net.test_http import TOKEN, open_server


async def test_a_refused_upgrade_keeps_its_status_and_headers():
    async def reply(stream, *_):
        await stream.send_all(b"HTTP/1.1 403 No\r\nHandshake-Status: 514\r\nContent-Length: 0\r\n\r\n")

    async with open_server(reply) as url:
        with pytest.raises(UpgradeRefused) as refusal:
            async with open_websocket(f"ws{url}", max_bytes=1):
                pass
    assert (refusal.value.status, refusal.value.headers["handshake-status"]) == (403, "514")
    assert TOKEN not in "".join(traceback.format_exception(refusal.value))
