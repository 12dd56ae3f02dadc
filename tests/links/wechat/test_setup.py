"""The scan, and the check of a token."""

import pytest

from claw.core.errors import ClawError
from claw.links.description import BadCredentials, ScanFailed, Scanned
from claw.links.wechat.api import Api
from claw.links.wechat.kind import WECHAT
from claw.texts import wechat as say
from claw.texts.scanning import EXPIRED, UNUSABLE
from tests.fakes.screen import Screen
from tests.fakes.wechat import ALICE
from tests.links.wechat.rig import channel_of


class Typist(Screen):
    def __init__(self, on_code, *digits):
        super().__init__(on_code)
        self.digits, self.steps = list(digits), []

    def note_scanned(self):
        self.steps.append("scanned")

    async def ask_for_digits(self, *, were_wrong):
        self.steps.append("wrong" if were_wrong else "digits")
        return self.digits.pop(0)


def answer_with(monkeypatch, wechat, **status):
    async def get_qrcode_status(_):
        return status

    monkeypatch.setattr(wechat, "_get_qrcode_status", get_qrcode_status)


async def test_a_scan_outlasts_an_expired_code_a_failed_poll_a_redirect_and_a_typo(wechat, idle_clock):
    acts = [wechat.expire_qr_code, lambda: wechat.scan(digits="4821", redirect=True)]
    screen = Typist(lambda: acts.pop(0)(), "1111", "４８　21 ")
    wechat.fail("get_qrcode_status", status=524)
    assert await WECHAT.scan(channel_of(wechat, ""), screen) == Scanned(channel_of(wechat), ALICE)
    assert screen.links == [code.url for code in wechat.qr_codes]
    assert screen.steps == ["digits", "wrong", "scanned"]


async def test_scanning_again_gives_a_working_token_and_the_owner_whatever_the_old_one_is(wechat, idle_clock):
    saved = channel_of(wechat, reply_limit=5)
    for change in (lambda: None, wechat.revoke):
        change()
        scanned = await WECHAT.scan(saved, Typist(wechat.scan))
        assert scanned == Scanned(channel_of(wechat, reply_limit=5), ALICE)


async def test_already_bound_keeps_a_token_only_if_it_works(wechat, idle_clock, monkeypatch):
    answer_with(monkeypatch, wechat, status="binded_redirect")
    assert await WECHAT.scan(channel_of(wechat), Screen()) == Scanned(channel_of(wechat))
    for token in ("", "old@im.bot:1"):
        with pytest.raises(ScanFailed) as failed:
            await WECHAT.scan(channel_of(wechat, token), Screen())
        assert failed.value.why == say.ALREADY_BOUND


@pytest.mark.parametrize(
    ("status", "why", "codes"),
    [("expired", EXPIRED, 3), ("verify_code_blocked", say.WRONG_DIGITS, 3), ("confirmed", UNUSABLE, 1)],
)
async def test_a_scan_that_cannot_succeed_ends_and_says_why(wechat, monkeypatch, status, why, codes):
    answer_with(monkeypatch, wechat, status=status)
    with pytest.raises(ScanFailed) as failed:
        await WECHAT.scan(channel_of(wechat, ""), Screen())
    assert (failed.value.why, len(wechat.qr_codes)) == (why, codes)


async def test_no_address_outside_wechat_is_taken_from_a_scan(wechat, monkeypatch):
    other = wechat.url.replace("127.0.0.1", "localhost")  # the fake too, under a name that is not trusted
    bot = {"bot_token": wechat.token, "ilink_user_id": ALICE}
    answer_with(monkeypatch, wechat, status="confirmed", baseurl=other, **bot)
    assert (await WECHAT.scan(channel_of(wechat, ""), Screen())).channel.api_url == wechat.url
    answer_with(
        monkeypatch, wechat, status="scaned_but_redirect", redirect_host=other.removeprefix("http://")
    )
    with pytest.raises(ScanFailed) as failed:
        await WECHAT.scan(channel_of(wechat, ""), Screen())
    assert failed.value.why == UNUSABLE


def test_an_account_on_another_of_tencents_hosts_keeps_the_usual_cdn_and_scan():
    usual, other = (Api(WECHAT.channel("work", {}, url)) for url in ("", "https://ilinkai.wechat.com"))
    assert (other.cdn, other.scan_server) == (usual.cdn, WECHAT.default_url)


async def test_the_check_never_polls_and_tells_a_bad_token_from_an_old_client(wechat):
    wechat.fail("getconfig", -4, "GetTypingTicket rpc failed")  # the real answer, with no chat named
    assert await WECHAT.verify(channel_of(wechat)) == "WeChat ClawBot"
    with pytest.raises(BadCredentials, match="Scan again"):
        await WECHAT.verify(channel_of(wechat, "old@im.bot:1"))
    wechat.fail("getconfig", status=404)
    with pytest.raises(ClawError, match="error 404"):
        await WECHAT.verify(channel_of(wechat))
    wechat.oldest_version = (3, 0, 0)
    [warning] = await WECHAT.check_setup(channel_of(wechat))
    assert "channels.wechat.work.clientVersion" in warning.english
    assert await WECHAT.check_setup(channel_of(wechat, client_version="3.0.0")) == []
    assert not wechat.called("getupdates")
