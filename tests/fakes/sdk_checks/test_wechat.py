"""The fake WeChat, against Tencent's own client, whose `fetch` is replaced to reach only the fake."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.fakes.sdk_checks.child import open_child
from tests.fakes.wechat import ALICE, BOB, BOT, open_wechat

PLUGIN = Path(sys.prefix, "tencent", "node_modules", "@tencent-weixin", "openclaw-weixin")
BLOCKED = {"error": "sendMessage ret=-2 errmsg=prepare failed"}

pytestmark = pytest.mark.package_index


@pytest.fixture
async def wechat():
    async with open_wechat() as wechat:
        yield wechat
    assert not wechat.violations


@pytest.fixture
async def sdk(wechat, tmp_path):
    if not (node := shutil.which("node")) or not PLUGIN.exists():
        pytest.skip("Tencent's client is not installed. With npm on PATH, `make test` installs it.")
    args = PLUGIN, wechat.url, wechat.token
    async with open_child("wechat_client.cjs", *args, home=tmp_path, program=node) as sdk:
        yield sdk


async def test_texts_quotes_typing_and_the_cursor(wechat, sdk):
    assert await sdk.call("start") == {"ret": 0}
    said = wechat.say("你好 🙂")
    first = await sdk.call("poll", "")
    got = await sdk.call("read", *first["msgs"])
    assert (got["Body"], got["From"], got["MessageSidFull"]) == ("你好 🙂", ALICE, str(said.id))
    for status, is_typing in (1, True), (2, False):
        await sdk.call("type", ALICE, got["context_token"], status)
        assert wechat.typing == {ALICE: is_typing}
    result = await sdk.call("send", ALICE, got["context_token"], "一二一二三二")
    [sent] = wechat.sent
    assert (sent.text, str(sent.id), said.acked) == ("一二一二三二", result["serverMessageId"], False)

    wechat.quote(said, "whole")
    wechat.quote(sent, "a part", part="一二三二")
    wechat.send_voice(transcript="跑测试")
    messages = (await sdk.call("poll", first["get_updates_buf"]))["msgs"]
    whole, part, voice = [await sdk.call("read", message) for message in messages]
    assert (whole["ReplyToBody"], part["ReplyToId"], voice["Body"]) == ("你好 🙂", str(sent.id), "跑测试")
    selected = messages[1]["item_list"][0]["ref_msg"]["partial_text"]
    assert await sdk.call("part", sent.text, selected) == "一二三二" and said.acked
    assert await sdk.call("stop") == {"ret": 0}
    wechat.revoke()
    await sdk.call("stop")  # this one may meet the connection that was cut
    assert (await sdk.call("poll", ""))["errcode"] == -14


async def test_encrypted_media_both_ways(wechat, sdk, tmp_path):
    cursor = ""
    for wechat.full_urls, content in (True, bytes(range(256)) * 9), (False, "不满一块".encode()):
        for key_in in "item", "media", "nowhere":
            wechat.send_image(content, key_in=key_in)
        wechat.send_file("报告.pdf", content)
        wechat.send_voice(content)
        wechat.send_video(content)
        polled = await sdk.call("poll", cursor)
        cursor, token = polled["get_updates_buf"], polled["msgs"][-1]["context_token"]
        downloads = [await sdk.call("download", *message["item_list"]) for message in polled["msgs"]]
        assert downloads == [content.hex()] * 6
        for name, kind, shown in ("a.png", "image", ""), ("a.mp4", "video", ""), ("表.csv", "file", "表.csv"):
            (tmp_path / name).write_bytes(content)
            assert "error" not in await sdk.call("sendFile", ALICE, token, str(tmp_path / name))
            assert (wechat.sent[-1].kind, wechat.sent[-1].file) == (kind, (shown, content))


async def test_the_ration_is_enforced_and_each_breach_is_recorded(wechat, sdk):
    async def send(said):
        return await sdk.call("send", said.user, said.wire["context_token"], "hi")

    said = wechat.say("go")
    assert [await send(said) == BLOCKED for _ in range(11)] == [False] * 10 + [True]
    assert await send(wechat.say("late", age=wechat.window + 1)) == BLOCKED
    said = wechat.say("again")
    assert await send(said) != BLOCKED
    wechat.close_window()
    assert await send(said) == BLOCKED and len(wechat.violations) == 2
    assert await send(said) == BLOCKED
    assert await send(wechat.say("the retry has prolonged the block")) == BLOCKED
    assert await send(wechat.say("but not for me", user=BOB)) != BLOCKED
    overspent, late, retried = wechat.violations
    assert "ration" in overspent and "window" in late and "retry" in retried
    assert len(wechat.texts()) == 11
    wechat.violations.clear()


async def test_a_scan_with_an_expired_code_a_redirect_and_digits(wechat, sdk):
    assert await sdk.call("logIn") == wechat.qr_codes[0].url
    wechat.expire_qr_code()
    await wechat.until(lambda: len(wechat.qr_codes) == 2)
    wechat.scan(BOB, digits="4821", redirect=True)
    for digits in "1111", "4821":
        while "数字" not in await sdk.next("prompt"):
            pass
        await sdk.call("enter", digits)
    login = await sdk.next("login")
    assert (login["botToken"], login["baseUrl"]) == (wechat.token, wechat.url)
    assert (login["accountId"], login["userId"], wechat.qr_codes[1].wrong) == (BOT, BOB, 1)
