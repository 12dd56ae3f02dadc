"""The fake WeCom, against WeCom's Node SDK."""

import random
import shutil
import sys
from base64 import b64encode
from pathlib import Path

import pytest

from tests.fakes.sdk_checks.child import open_child
from tests.fakes.wecom import ALICE, BOB, GROUP, Code, open_wecom

PACKAGES = Path(sys.prefix, "tencent", "node_modules")
CARD = {
    "card_type": "button_interaction",
    "main_title": {"title": "可以吗？"},
    "button_list": [{"text": "允许", "key": "yes", "style": 1}, {"text": "拒绝", "key": "no", "style": 2}],
    "task_id": "task-1",
}


def markdown(content):
    return {"msgtype": "markdown", "markdown": {"content": content}}


@pytest.mark.package_index
async def test_wecoms_own_sdk_and_the_fake_agree(tmp_path):
    if not (node := shutil.which("node")) or not PACKAGES.exists():
        pytest.skip("WeCom's SDK is not installed. With npm on PATH, `make test` installs it.")

    def open_sdk(secret):
        args = wecom.socket_url, wecom.bot_id, secret
        return open_child("wecom_client.cjs", *args, home=tmp_path, program=node, NODE_PATH=str(PACKAGES))

    async with open_wecom(event_window=600) as wecom, open_sdk(wecom.secret) as sdk:
        await sdk.next("authenticated")
        await sdk.call("ping")
        for check in streams, rate_limits, cards, downloads, uploads:
            await check(wecom, sdk)
        assert (len(wecom.called("ping")) > 0, await sdk.call("missedPongs")) == (True, 0)

        async with open_sdk("wrong") as impostor:
            assert "853000" in await impostor.next("error")
        assert wecom.evictions == 0
        async with open_sdk(wecom.secret) as second:
            await second.next("authenticated")
            assert (await sdk.next("event"))["body"]["event"]["eventtype"] == "disconnected_event"
            wecom.say("to the second")
            assert (await second.next("message"))["body"]["text"]["content"] == "to the second"
    assert wecom.violations == []


async def streams(wecom, sdk):
    wecom.say("你好 🙂", group=GROUP, quote=wecom.voice("早"))
    frame = await sdk.next("message")
    body = frame["body"]
    assert (body["chattype"], body["chatid"], body["from"]) == ("group", GROUP, {"userid": ALICE})
    assert (body["text"]["content"], body["quote"]["voice"]["content"]) == ("@claw 你好 🙂", "早")
    await sdk.call("replyStream", frame, "first", "一")
    await sdk.call("replyStream", frame, "first", "一二", True)
    await sdk.call("replyStream", frame, "second", "slow")
    shown = [(sent.versions, sent.finished) for sent in wecom.shown(GROUP)]
    assert shown == [(["一", "一二"], True), (["slow"], False)]

    wecom.sent[-1].at -= wecom.stream_life
    assert (await sdk.call("replyStream", frame, "second", "late", True))["errcode"] == Code.STREAM_EXPIRED
    wecom.pushes[-1].at -= wecom.reply_window
    assert (await sdk.call("replyStream", frame, "third", "late", True))["errcode"] == Code.BAD_REQ_ID


async def rate_limits(wecom, sdk):
    assert (await sdk.call("sendMessage", BOB, markdown("unasked")))["errcode"] == Code.THROTTLED
    wecom.say("hi", user=BOB)
    await sdk.next("message")
    wecom.per_hour = 2  # not the minute's limit, which a stalled machine could outlast
    codes = [(await sdk.call("sendMessage", BOB, markdown(text)))["errcode"] for text in "abc"]
    assert (codes, wecom.texts(BOB)) == ([0, 0, Code.THROTTLED], ["a", "b"])
    wecom.per_hour = 1000


async def cards(wecom, sdk):
    await sdk.call("sendMessage", GROUP, {"msgtype": "template_card", "template_card": CARD})
    card = wecom.sent[-1]
    assert (card.text, card.buttons) == ("可以吗？", {"允许": "yes", "拒绝": "no"})
    press = wecom.press(card, "允许")
    frame = await sdk.next("event")
    assert frame["body"]["event"]["template_card_event"]["event_key"] == "yes"
    settled = {"card_type": "text_notice", "main_title": {"title": "已允许"}, "task_id": "task-1"}
    settled["card_action"] = {"type": 1, "url": wecom.url}
    await sdk.call("updateTemplateCard", frame, settled)
    assert (card.text, card.buttons) == ("已允许", {})

    assert (await sdk.call("replyStream", frame, "fourth", "no", True))["errcode"] == Code.BAD_REQ_ID
    assert "template_card_event" in wecom.violations.pop()
    press.at -= wecom.event_window
    assert (await sdk.call("updateTemplateCard", frame, CARD))["errcode"] == Code.BAD_REQ_ID


async def downloads(wecom, sdk):
    for size, url_safe in (1, False), (15, True), (32, False), (70_000, True):
        content = random.randbytes(size)
        wecom.post(wecom.file("报告 1.txt", content, url_safe=url_safe))
        file = (await sdk.next("message"))["body"]["file"]
        assert await sdk.call("download", file) == ["报告 1.txt", b64encode(content).decode()]
    wecom.stored[file["url"]].at -= wecom.url_life
    assert "403" in (await sdk.call("download", file))["error"]


async def uploads(wecom, sdk):
    content = random.randbytes(1_200_000)
    media = await sdk.call("upload", b64encode(content).decode(), {"type": "file", "filename": "结果.bin"})
    await sdk.call("sendMediaMessage", ALICE, "file", media["media_id"])
    await sdk.call("replyMedia", wecom.pushes[-1].frame, "file", media["media_id"])
    assert [sent.file for sent in wecom.shown()] == [("结果.bin", content)] * 2
    assert len(wecom.called("aibot_upload_media_chunk")) == 3
