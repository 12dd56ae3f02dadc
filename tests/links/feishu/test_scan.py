"""Creating a Feishu or Lark app with a QR code."""

import re
from functools import partial
from pathlib import Path

import pytest
import segno
from msgspec.structs import replace

from claw.links import scanning
from claw.links.description import ScanFailed
from claw.links.feishu import scan
from claw.links.feishu.kind import FEISHU, LARK_URL
from claw.texts.scanning import DECLINED, EXPIRED, REFUSED
from tests.fakes.feishu import open_feishu
from tests.fakes.feishu.registration import LARK_PREFIX, asked_by
from tests.fakes.screen import Screen

MANUAL = Path(__file__).parents[3] / "docs/feishu.md"


@pytest.fixture
async def service(monkeypatch):
    monkeypatch.setattr(scanning, "MAX_GAP", 0)
    async with open_feishu() as feishu:
        monkeypatch.setattr(scan, "FEISHU_ACCOUNTS", feishu.url)
        monkeypatch.setattr(scan, "LARK_ACCOUNTS", feishu.url + LARK_PREFIX)
        yield feishu
        assert not feishu.violations


@pytest.mark.parametrize(("brand", "api_url"), [("feishu", FEISHU.default_url), ("lark", LARK_URL)])
async def test_the_app_is_on_the_scanners_brand_and_asks_for_what_the_manual_lists(service, brand, api_url):
    screen = Screen(partial(service.confirm_scan, "ou_bob", brand))
    done = await FEISHU.scan(FEISHU.channel("main", {}), screen)
    credentials = {"app_id": service.app_id, "app_secret": service.app_secret}
    assert (done.channel, done.owner) == (FEISHU.channel("main", credentials, api_url), "ou_bob")
    asked, manual = asked_by(*screen.links), MANUAL.read_text()
    assert asked["user_code"] == "CODE-0001" and "clientID" not in asked
    addons = asked["addons"]
    assert {*addons["scopes"]["tenant"], "im:message.group_msg"} == set(re.findall(r"`(im:\S+)`", manual))
    events = {*addons["events"]["items"]["tenant"], *addons["callbacks"]["items"]}
    assert events == set(re.findall(r"`((?:im|card)\.\S+)`", manual))
    assert segno.make_qr(*screen.links).symbol_size()[0] <= 80  # a terminal's columns


async def test_a_saved_app_on_its_own_server_is_renewed_through_an_outage_and_a_slow_down(service, nursery):
    async def confirm_later():
        service.fail(0, calls=("register",), status=502, times=2)
        service.fail_scan("slow_down")
        await service.until(lambda: service.scans[-1].polls > 1)
        service.confirm_scan()

    saved = FEISHU.channel("work", {"app_id": service.app_id, "app_secret": "old"}, service.url, ("ou_x",))
    screen = Screen(partial(nursery.start_soon, confirm_later))
    assert (await FEISHU.scan(saved, screen)).channel == replace(saved, app_secret=service.app_secret)
    assert asked_by(*screen.links)["clientID"] == service.app_id


@pytest.mark.parametrize(
    ("error", "why"),
    [("access_denied", DECLINED), ("expired_token", EXPIRED), ("odd\x1b", REFUSED.filled(why="odd"))],
)
async def test_a_scan_that_fails_says_why(service, error, why):
    with pytest.raises(ScanFailed) as failed:
        await FEISHU.scan(FEISHU.channel("main", {}), Screen(partial(service.fail_scan, error)))
    assert failed.value.why == why
