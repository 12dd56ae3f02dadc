"""What the set-ups by a QR code share."""

import pytest
import trio

from claw.links import scanning
from claw.links.description import ScanFailed
from claw.links.feishu.kind import FEISHU
from claw.net.errors import NetError
from tests.fakes.screen import Screen

OWN = FEISHU.channel("main", {}, "http://127.0.0.1:9")


def test_only_the_makers_domains_and_the_configured_server_are_trusted():
    trusted = ["https://maker.example/a", "https://cdn.MAKER.example/a?b=@", "http://127.0.0.1:9/file"]
    others = [
        *("http://maker.example", "https://notmaker.example", "https://maker.example.test", "maker.example"),
        *("https://maker.example@a.test", "https://a.test\\.maker.example", "https://a.test\n.maker.example"),
        *("http://127.0.0.1:90", "https://[", "https://maker.example:x", ""),
    ]
    assert [url for url in trusted + others if scanning.is_trusted(url, OWN, ["maker.example"])] == trusted


@pytest.mark.parametrize(
    "link", ["", "javascript:1", "https://a.test/\x1b[2J", "https://a.test/" + "码" * 700]
)
def test_a_link_that_is_unsafe_or_too_long_is_not_shown(link):
    screen = Screen()
    with pytest.raises(ScanFailed):
        scanning.show_code(screen, link)
    assert screen.links == []


def test_a_scan_can_neither_break_the_config_file_nor_let_everyone_in():
    good = {"app_id": "cli_a", "app_secret": "hush"}
    owners = [scanning.scanned(FEISHU, OWN, good, owner=each).owner for each in ("ou_a", "*", "a\nb")]
    assert owners == ["ou_a", "", ""]
    for secret in ("", "two words", "x" * 2000):
        with pytest.raises(ScanFailed):
            scanning.scanned(FEISHU, OWN, good | {"app_secret": secret})


async def test_polling_is_bounded_whatever_the_service_asks_for(autojump_clock):
    polls = []

    async def no_news():
        polls.append(trio.current_time())

    async def outage():
        raise NetError("the connection failed")

    with pytest.raises(ScanFailed, match="expired"):
        await scanning.Poller(gap=-1, lifetime=1e9).until(no_news)
    assert polls[1] - polls[0] == scanning.MIN_GAP and trio.current_time() == scanning.MAX_LIFETIME
    with pytest.raises(NetError):
        await scanning.Poller(gap=1e9, lifetime=600).until(outage)
    assert trio.current_time() == scanning.MAX_LIFETIME + scanning.MAX_OUTAGE
