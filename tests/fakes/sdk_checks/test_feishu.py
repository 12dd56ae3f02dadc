"""The fake Feishu, against lark-oapi."""

import base64
import json

from tests.fakes.feishu import open_feishu, private_chat
from tests.fakes.feishu.registration import asked_by
from tests.fakes.sdk_checks.child import open_child

ALICE, TEAM = "ou_alice", "oc_team"


def card(text):
    button = {
        "tag": "button",
        "text": {"tag": "plain_text", "content": "Allow"},
        "behaviors": [{"type": "callback", "value": {"id": "q1"}}],
    }
    return json.dumps({"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": text}, button]}})


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return value


async def test_feishus_own_sdk_and_the_fake_agree(tmp_path):
    async with (
        open_feishu(rate_limit=None) as feishu,
        open_child("lark_client.py", feishu.url, feishu.app_id, feishu.app_secret, home=tmp_path) as sdk,
    ):
        for check in (registering, connecting, events, forwards, messages, files, refusals):
            await check(feishu, sdk)
        assert not feishu.violations


async def registering(feishu, sdk):
    addons = {"scopes": {"tenant": ["im:resource"]}, "callbacks": {"items": ["card.action.trigger"]}}
    await sdk.call("register", {"addons": addons, "app_id": feishu.app_id})
    asked = asked_by((await sdk.next("code"))["url"])
    assert (asked["addons"], asked["clientID"]) == (addons, feishu.app_id)
    feishu.confirm_scan(ALICE, brand="lark")
    assert await sdk.next("registered") == {
        "client_id": feishu.app_id,
        "client_secret": feishu.app_secret,
        "user_info": {"open_id": ALICE, "tenant_brand": "lark"},
    }
    for error, raised in {
        "access_denied": "AppAccessDeniedError",
        "expired_token": "AppExpiredError",
    }.items():
        await sdk.call("register", {})
        await sdk.next("code")
        feishu.fail_scan(error)
        assert await sdk.next("registered") == {"error": raised}


async def connecting(feishu, sdk):
    feishu.refuse_upgrade = {
        "handshake-status": 514,
        "handshake-msg": "too many",
        "handshake-autherrcode": 1000040350,
    }
    await sdk.call("listen")
    assert await sdk.next("refused") == {"code": 514}
    feishu.refuse_upgrade = None
    await sdk.call("listen")
    await feishu.until(lambda: feishu.pings)


async def events(feishu, sdk):
    first = await feishu.say(ALICE, "你好 🙂", pieces=3)
    second = await feishu.say(
        ALICE, "why?", group=TEAM, mention=True, reply_to=first.message.id, thread="omt_1"
    )
    for event in (first, second):
        assert await sdk.next("message") == without_nulls(event.payload)
        assert await feishu.acked(event) == {"code": 200}
    await feishu.redeliver(first)
    assert (await sdk.next("message"))["event"]["message"]["message_id"] == first.message.id
    assert await feishu.acked(first, times=2) == {"code": 200}


async def forwards(feishu, sdk):
    event = await feishu.forward(ALICE, [("ou_bob", [("ou_carol", feishu.picture(b"pixels"))])])
    assert await sdk.next("message") == without_nulls(event.payload)
    which = {"message_id": event.message.id}
    items = (await sdk.call("message", "get", which | {"with_sender_name": True}))["data"]["items"]
    assert [item["sender"]["sender_name"] for item in items] == ["Alice", "Bob", "Carol"]
    assert [item["upper_message_id"] for item in items[1:]] == [item["message_id"] for item in items[:2]]
    recall = await feishu.recall(event.message)
    assert await sdk.next("recall") == recall.payload


async def send(sdk, kind, content, **more):
    body = {"receive_id": ALICE, "msg_type": kind, "content": content, **more}
    return await sdk.call("message", "create", {"receive_id_type": "open_id"}, body)


async def messages(feishu, sdk):
    made = await send(sdk, "interactive", card("**多**"), uuid="once")
    assert await send(sdk, "interactive", card("**多**"), uuid="once") == made
    [sent] = feishu.sent
    assert (made["data"]["message_id"], sent.chat, sent.text) == (sent.id, private_chat(ALICE), "**多**")

    which = {"message_id": sent.id}
    assert (await sdk.call("message", "patch", which, {"content": card("done")}))["code"] == 0
    [fetched] = (await sdk.call("message", "get", which))["data"]["items"]
    assert json.loads(fetched["body"]["content"]) == json.loads(card("done"))
    assert fetched["sender"] == {"id": feishu.app_id, "id_type": "app_id", "sender_type": "app"}

    feishu.press_frames = "event"  # the SDK ignores the other type
    press = await feishu.press(ALICE, sent, "Allow")
    assert await sdk.next("press") == press.payload
    answer = json.loads(base64.b64decode((await feishu.acked(press))["data"]))
    assert answer == {"toast": {"type": "info", "content": "好"}}

    body = {"msg_type": "text", "content": '{"text": "more"}', "reply_in_thread": True}
    reply = (await sdk.call("message", "reply", which, body))["data"]
    assert (reply["parent_id"], reply["thread_id"]) == (sent.id, sent.thread)
    assert (await sdk.call("message", "delete", which))["code"] == 0
    assert (await sdk.call("message", "reply", which, body))["code"] == 230011


async def files(feishu, sdk):
    forms = {
        "file": {"file_type": "stream", "file_name": "报告.txt", "file": "one\r\ntwo\n"},
        "image": {"image_type": "message", "image": "pixels"},
    }
    for kind, form in forms.items():
        content = (await sdk.call(kind, "create", {}, form))["data"]
        key = content[f"{kind}_key"]
        assert feishu.files[key] == (form.get("file_name", ""), form[kind].encode())
        sent = (await send(sdk, kind, json.dumps(content)))["data"]
        which = {"message_id": sent["message_id"], "file_key": key, "type": kind}
        assert await sdk.call("message_resource", "get", which) == {"code": 0, "data": form[kind]}


async def refusals(feishu, sdk):
    assert (await send(sdk, "interactive", card("x" * 30_000)))["code"] == 230025
    feishu.throttle(3)
    assert (await send(sdk, "interactive", card("x")))["code"] == 99991400
    feishu.expire_tokens()
    assert (await send(sdk, "interactive", card("x")))["code"] == 99991663
