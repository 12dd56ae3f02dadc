"""The scan, and the checks of credentials and permissions."""

from types import SimpleNamespace

import pytest

from claw.links.description import BadCredentials, ScanFailed
from claw.links.dingtalk.kind import DINGTALK
from claw.texts import dingtalk as say
from tests.fakes.dingtalk import SEND_PERMISSION, STREAM_PERMISSION
from tests.links.dingtalk.rig import channel_of


async def test_a_scan_outlasts_a_failed_poll_and_gives_an_account_without_previews(dingtalk, idle_clock):
    dingtalk.fail("scan_poll", 500001)
    screen = SimpleNamespace(show_code=lambda _: dingtalk.confirm_scan())
    scanned = await DINGTALK.scan(channel_of(dingtalk, app_id="", app_secret=""), screen)
    assert scanned.channel == channel_of(dingtalk, previews=False)
    assert await DINGTALK.verify(scanned.channel) == "DingTalk robot"
    with pytest.raises(BadCredentials):
        await DINGTALK.verify(channel_of(dingtalk, app_secret="wrong"))
    assert dingtalk.connects == 0


async def test_a_scan_that_fails_says_why(dingtalk, idle_clock):
    for act, why in (dingtalk.expire_scan, "expired"), (dingtalk.refuse_scan, "用户取消授权"):
        with pytest.raises(ScanFailed, match=why):
            await DINGTALK.scan(channel_of(dingtalk), SimpleNamespace(show_code=lambda _, act=act: act()))
    dingtalk.fail("scan_init", 40035)
    with pytest.raises(ScanFailed, match="40035"):
        await DINGTALK.scan(channel_of(dingtalk), None)


async def test_the_check_finds_what_is_missing_and_sends_nothing(dingtalk, idle_clock):
    async def check(previews):
        return await DINGTALK.check_setup(channel_of(dingtalk, previews))

    assert await check(previews=True) == []
    dingtalk.api_quota_used_up = True
    assert await check(previews=True) == [say.OUT_OF_CALLS]
    dingtalk.api_quota_used_up = False
    dingtalk.permissions -= {SEND_PERMISSION, STREAM_PERMISSION}
    assert await check(previews=True) == [say.CANNOT_SEND, say.CANNOT_PREVIEW]
    assert await check(previews=False) == [say.CANNOT_SEND]
    assert dingtalk.sent == []
