"""The fake DingTalk against dingtalk-stream, which has no calls for the robot API's sends or for the scan."""

from tests.fakes.dingtalk import ALICE, BOB, CARD_PERMISSION, GROUP, open_dingtalk
from tests.fakes.dingtalk.people import PNG
from tests.fakes.sdk_checks.child import TIMEOUT, open_child


async def test_dingtalks_own_sdk_and_the_fake_agree(tmp_path):
    async with (
        open_dingtalk(retry_delays=()) as fake,  # on a busy machine, an acknowledgement can be late
        open_child("dingtalk_client.py", fake.url, fake.client_id, fake.client_secret, home=tmp_path) as sdk,
    ):
        for check in (connecting, messages, pictures, cards):
            await check(fake, sdk)
            assert await sdk.call("take_errors") == []
        await refusals(fake, sdk)
        assert fake.violations == []


async def connecting(fake, sdk):
    await sdk.call("listen")
    await fake.until(lambda: fake.online, TIMEOUT)
    fake.ping()
    await fake.until(lambda: fake.pongs)
    fake.disconnect()
    await fake.until(lambda: fake.connects == 2 and fake.online)


async def messages(fake, sdk):
    said = fake.say("你好 🙂", user=BOB, group=GROUP)
    read = await sdk.next("message")
    assert read == said.data | {"texts": [" 你好 🙂"], "images": None, "unknown": []}
    await fake.until(lambda: said.acked)
    fake.redeliver(said)
    assert await sdk.next("message") == read

    assert (await sdk.call("reply_text", said.id, "**一**\n二"))["errcode"] == 0
    assert (await sdk.call("reply_markdown", said.id, "**一**\n二  \n三"))["errcode"] == 0
    assert fake.texts(GROUP) == ["**一**\n二", "一 二\n三"]
    assert fake.sent[0].mentions == [BOB]
    fake.expire_webhooks()
    assert (await sdk.call("reply_text", said.id, "late"))["errcode"] == 300001


async def pictures(fake, sdk):
    content = PNG + b"\r\n--\r\n" + bytes(range(256))
    for said in fake.send_picture(content), fake.send_rich_text("look", content):
        assert (await sdk.next("message"))["unknown"] == []
        [media_id] = await sdk.call("upload_pictures_of", said.id)
        assert fake.media[media_id] == ("image", "image.png", content)


async def cards(fake, sdk):
    for group in None, GROUP:
        said = fake.say("a card, please", group=group)
        await sdk.next("message")
        await sdk.call("stream_card", said.id, "one", " **two**")
        await sdk.call("send_card", said.id, "three")
        streamed, plain = fake.shown(group or ALICE)[-2:]
        assert [version.text for version in streamed.versions] == ["", "", "one", "one two", "one two"]
        assert (streamed.is_open, plain.text) == (False, "three")


async def refusals(fake, sdk):
    async def error_of_a_card():
        await sdk.call("send_card", fake.incoming[-1].id, "refused")
        [error] = await sdk.call("take_errors")
        return error

    fake.api_quota_used_up = True
    assert "ApiCountLimitForOrg" in await error_of_a_card()
    fake.permissions.remove(CARD_PERMISSION)
    assert CARD_PERMISSION in await error_of_a_card()
    fake.expire_tokens()
    assert "InvalidAuthentication" in await error_of_a_card()
