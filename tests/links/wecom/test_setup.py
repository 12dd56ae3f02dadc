"""The scan, and the check of credentials."""

from types import SimpleNamespace

import pytest

from claw.links.description import BadCredentials, ScanFailed
from claw.links.wecom.kind import WECOM
from claw.texts.scanning import EXPIRED, UNUSABLE
from tests.links.wecom.rig import channel_of


async def test_a_scan_outlasts_a_failed_poll_and_gives_credentials_that_work(wecom, idle_clock):
    shown = []
    screen = SimpleNamespace(show_code=lambda url: (shown.append(url), wecom.confirm_scan()))
    wecom.fail(502, "query_result")
    scanned = await WECOM.scan(channel_of(wecom, app_id="", app_secret=""), screen)
    assert (scanned.channel, shown) == (channel_of(wecom), [scan.auth_url for scan in wecom.scans.values()])
    assert await WECOM.verify(scanned.channel) == "WeCom bot"
    with pytest.raises(BadCredentials):
        await WECOM.verify(channel_of(wecom, app_secret="wrong"))


async def test_a_scan_that_expires_or_brings_no_secret_says_so(wecom, idle_clock):
    wecom.secret = ""
    for act, why in (wecom.expire_scan, EXPIRED), (wecom.confirm_scan, UNUSABLE):
        with pytest.raises(ScanFailed) as failed:
            await WECOM.scan(channel_of(wecom), SimpleNamespace(show_code=lambda _, act=act: act()))
        assert failed.value.why == why
