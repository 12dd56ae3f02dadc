import time
from email.utils import formatdate

import pytest

from claw.core.link import LinkDown
from claw.links.session import HttpSession, download
from claw.net import http
from claw.net.errors import NetError
from tests.net.test_http import open_server

URL = "http://127.0.0.1:1/"  # never reached: `requests` takes the place of the network
DAY = 86400


@pytest.fixture
def session():
    return HttpSession(max_reply_bytes=100, timeout=5)


@pytest.fixture
def requests(monkeypatch):
    """The options of each request. The first answer is dated a day ago, and later ones have no date."""
    made = []

    async def request(method, url, **options):
        made.append(options)
        return http.Response(
            200, b"", {} if made[1:] else {"date": formatdate(time.time() - DAY, usegmt=True)}
        )

    monkeypatch.setattr(http, "request", request)
    return made


async def test_the_clock_is_ours_until_the_server_tells_its_own(session, requests):
    assert round((time.time() - session.now()) / DAY, 2) == 0
    for _ in range(2):
        await session.request("GET", URL)
        assert round((time.time() - session.now()) / DAY, 2) == 1


async def test_requests_share_a_client_while_the_connection_lasts(session, requests):
    with pytest.raises(LinkDown, match=r"^Cannot reach it: it broke\.$"):
        async with session.connection("Cannot reach it"):
            await session.request("POST", URL, {"a": 1})
            await session.upload(URL, {}, {})
            raise NetError("it broke")
    await session.request("GET", URL)
    first, second, after = (request["client"] for request in requests)
    assert first is second and first.is_closed and after is None
    assert (requests[0]["body"], requests[2]["body"]) == (b'{"a":1}', None)


async def test_a_download_follows_redirects_on_its_own_server_and_never_to_plain_http_elsewhere():
    tokens, locations = [], ["/moved", None, "http://127.0.0.1:1/"]

    async def reply(stream, headers, _):
        tokens.append(headers[b"authorization"])
        status = f"302 Found\r\nLocation: {where}" if (where := locations.pop(0)) else "200 OK"
        await stream.send_all(
            f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi".encode()
        )

    async with open_server(reply) as url:
        async with download(f"http{url}", {"Authorization": "secret"}) as chunks:
            assert [chunk async for chunk in chunks] == [b"hi"]
        with pytest.raises(NetError, match="does not follow"):
            async with download(f"http{url}", {"Authorization": "secret"}):
                pass
    assert tokens == [b"secret"] * 3
