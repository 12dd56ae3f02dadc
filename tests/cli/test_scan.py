"""A scan without a terminal. `tests/e2e` has the terminal."""

import pytest
import trio
from msgspec.structs import replace

from claw.cli.scan import scan_for_bot
from claw.links import bots, scanning
from claw.links.feishu.kind import FEISHU
from tests.cli.rig import claw_in_thread, saved
from tests.fakes.feishu import open_feishu
from tests.fakes.wechat import ALICE, open_wechat


async def test_a_script_gets_a_scan_only_by_its_flag_and_can_pipe_the_digits(
    bare_environ, monkeypatch, nursery
):
    async def scan():
        await wechat.until(lambda: wechat.qr_codes, 60)
        wechat.scan(digits="4821")

    monkeypatch.setattr(scanning, "MAX_GAP", 0.02)
    async with open_wechat() as wechat:
        words = "channel", "add", "wechat", "--api-url", wechat.url
        refused = await claw_in_thread(*words)
        assert refused.exit_code == 2 and "--scan" in refused.stderr and not wechat.qr_codes
        nursery.start_soon(scan)
        done = await claw_in_thread(*words, "--scan", typed="4821\n")
    assert done.exit_code == 0 and wechat.qr_codes[0].url in done.stdout and "press T" not in done.output
    assert saved()["channels"]["wechat"]["main"]["userId"] == ALICE


async def test_no_wrong_flag_and_no_ctrl_c_after_the_scan_wastes_the_bot(bare_environ, monkeypatch, nursery):
    async def scan():
        await feishu.until(lambda: feishu.scans, 60)
        feishu.confirm_scan()

    async def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(scanning, "MAX_GAP", 0.02)
    monkeypatch.setattr(bots, "verified", interrupted)
    async with open_feishu() as feishu:
        words = "feishu", "--scan", "--api-url", feishu.url
        nursery.start_soon(scan)
        refused = await claw_in_thread("init", "--yes", "--run", "later", "--chat", *words)
        assert "--run must be" in refused.stderr and not feishu.scans
        done = await claw_in_thread("channel", "add", *words)
    assert done.exit_code == 0 and "without a check" in done.stderr and "is the owner" in done.stdout
    assert saved()["channels"]["feishu"]["main"]["appSecret"] == feishu.app_secret


def test_ctrl_c_inside_a_librarys_nursery_comes_out_bare():
    """Click turns only a bare one into a quiet exit."""

    async def scan(channel, screen):
        async with trio.open_nursery():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan_for_bot(replace(FEISHU, scan=scan), None)
