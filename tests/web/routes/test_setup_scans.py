"""A bot's set-up by a QR code, through the routes."""

import pytest
import trio

from claw.links import bots, scanning
from claw.web.setup import scan
from tests.agents.binaries import dead_address
from tests.fakes.feishu import open_feishu
from tests.fakes.wechat import ALICE, BOB, open_wechat
from tests.fakes.wecom import open_wecom
from tests.web.rig import eventually
from tests.web.routes import test_setup

home, running = test_setup.home, test_setup.running


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(scanning, "MAX_GAP", 0.02)


async def start(page, **body):
    return (await page.do("POST", "/scans", body))["scan"]


async def follow(page, shown, until=None):
    """Returns the scan at that step, or else the last answer."""
    while True:
        _, answer = await page.call("POST", f"/scans/{shown['id']}", {"seen": shown["version"]})
        if (shown := answer.get("scan")) is None or shown["step"] == until:
            return shown or answer


async def test_wechat_asks_for_digits_is_saved_with_no_page_open_and_renews_only_its_own_account(
    running, store
):
    async with open_wechat() as wechat, running() as page:
        shown = await start(page, kind="WeChat", server=wechat.url)
        assert shown["link"] == wechat.qr_codes[0].url and shown["qr"]
        assert await start(page, kind="wechat", server=wechat.url) == shown  # after a reload
        path = f"/scans/{shown['id']}"
        assert (await page.call("POST", path, {}, headers={"authorization": ""}))[0] == 401
        wechat.scan(digits="4821")
        shown = await follow(page, shown, "digits")
        assert (await page.refused("POST", path, {"digits": "1&x=2"}))[0] == "digits"
        await page.do("POST", path, {"digits": "1111"})
        await follow(page, shown, "wrongDigits")
        await page.do("POST", path, {"digits": " ４８２１"})
        await wechat.wait_online()
        saved = await follow(page, shown)
        assert (saved["name"], saved["scanner"], saved["needsPairing"]) == ("wechat:main", ALICE, False)

        wechat.revoke()
        page.write(
            channels={"wechat": {"main": page.saved["channels"]["wechat"]["main"] | {"disabled": True}}}
        )
        for user, account, said in (ALICE, "wechat:main", "is disabled"), (BOB, "wechat:bot2", "another bot"):
            shown = await start(page, account="wechat:main")
            wechat.scan(user)
            saved = await follow(page, shown)
            [warning] = saved["warnings"]
            assert (saved["name"], saved["isNew"]) == (account, user == BOB) and said in warning
            assert page.saved["channels"]["wechat"]["main"]["token"] == wechat.token
            assert [each.user for each in store.access.pairings(account)] == [user]
        assert wechat.token not in "".join(page.answers)


async def test_a_scan_that_is_cancelled_replaced_refused_or_too_slow_saves_nothing(running, monkeypatch):
    async with open_feishu() as feishu, running() as page:
        form = {"kind": "feishu", "server": feishu.url}
        for wrong in {"kind": "telegram"}, {"name": "a b"}, {"server": "ftp://x"}, {"server": dead_address()}:
            assert (await page.refused("POST", "/scans", form | wrong))[0] in wrong
        await page.refused("POST", "/scans", {"account": "feishu:none"})

        first, second = await start(page, **form), await start(page, **form, name="other")
        await page.do("DELETE", f"/scans/{second['id']}")
        for each, code in zip((first, second), feishu.scans, strict=True):
            code.user = "ou_mallory"
            assert "no longer in use" in (await page.refused("POST", f"/scans/{each['id']}", {}))[1]

        shown = await start(page, **form)
        await feishu.until(lambda: feishu.scans[-1].polls > 10)  # the others would have been polled too
        feishu.fail_scan("access_denied")
        assert "declined" in (await follow(page, shown))["detail"]
        monkeypatch.setattr(scan, "LIFETIME", 0)
        assert "expired" in (await page.refused("POST", "/scans", form))[1]
        assert page.saved == {}


async def test_a_scanned_bot_outlasts_a_failed_check_and_a_failed_save(running):
    async with open_feishu() as feishu, running(check="true") as page:
        form, good = {"kind": "feishu", "server": feishu.url}, page.file.read_text()
        shown = await start(page, **form)
        page.file.write_text("{")
        feishu.fail(99991672, calls=("bot",))
        feishu.confirm_scan()
        assert "Nothing was saved" in (await follow(page, shown))["detail"]
        page.file.write_text(good)
        saved = await page.do("POST", "/scans", form)
        assert "does not answer yet" in saved["warnings"][0] and feishu.app_id in saved["chatLink"]
        assert saved["scanner"] == "ou_alice" and len(feishu.scans) == 1


async def test_closing_the_dialog_during_the_check_keeps_the_bot(running, monkeypatch):
    async def verified(channel, **_):
        await is_closed.wait()
        return bots.VerifiedBot(channel)

    is_closed = trio.Event()
    monkeypatch.setattr(bots, "verified", verified)
    async with open_feishu() as feishu, running() as page:
        shown = await start(page, kind="feishu", server=feishu.url)
        feishu.confirm_scan()
        await follow(page, shown, "checking")
        await page.do("DELETE", f"/scans/{shown['id']}")
        is_closed.set()
        await eventually(lambda: "feishu:main" in page.app.links)
        assert page.saved["channels"]["feishu"]["main"]["appSecret"] == feishu.app_secret


async def test_wecom_is_paired_after_its_scan_and_is_not_evicted_by_a_check(running):
    async with open_wecom() as wecom, running() as page:
        shown = await start(page, kind="wecom", server=wecom.url)
        wecom.confirm_scan()
        assert (await follow(page, shown))["needsPairing"]
        await eventually(lambda: not page.app.links["wecom:main"].trouble)
        await page.do("PATCH", "/accounts/wecom:main", {"credentials": {"secret": wecom.secret}})
        assert wecom.connects == 1
