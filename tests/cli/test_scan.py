"""A scan without a terminal. `tests/e2e` has the terminal."""

from claw.links import scanning
from tests.cli.rig import claw_in_thread, saved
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
