"""Errors name their cause, and never the URL."""

import pytest
import trio

from claw.net import http
from claw.net.errors import NetError
from claw.net.websocket import open_websocket


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "answer")])
async def test_failures_name_the_cause_and_not_the_url(listens, cause):
    with trio.socket.socket() as server:
        await server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        rest, timeout = f"://127.0.0.1:{server.getsockname()[1]}/?token=secret", 0.1 if listens else 10
        with pytest.raises(NetError, match=cause) as by_http:
            await http.request("GET", f"http{rest}", timeout=timeout)
        with pytest.raises(NetError, match=cause) as by_websocket:
            async with open_websocket(f"ws{rest}", max_bytes=1, timeout=timeout):
                pass
        assert "secret" not in f"{by_http.value}{by_websocket.value}"
