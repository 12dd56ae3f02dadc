import pytest
import trio

from claw.net import http
from claw.net.errors import NetError
from claw.net.websocket import open_websocket
from tests.fakes.rongcloud import open_mock


async def test_a_reply_is_capped():
    async with open_mock(files={"big": bytes(101)}) as mock:
        url = f"{mock.navi_url}/files/big"
        assert (await http.request("GET", url, max_bytes=101)).body == bytes(101)
        with pytest.raises(NetError, match="larger than 100"):
            await http.request("GET", url, max_bytes=100)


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
