"""The fake Telegram, against aiogram."""

from tests.fakes.sdk_checks.child import open_child
from tests.fakes.telegram import ALICE, BOB, BOT, FORUM, GROUP, open_telegram


async def test_aiogram_and_the_fake_agree(tmp_path):
    async with (
        open_telegram() as telegram,
        open_child("aiogram_client.py", telegram.url, telegram.token, home=tmp_path) as sdk,
    ):
        for check in (connecting, updates, messages, drafts, menus, copies, groups, files, refusals):
            await check(telegram, sdk)
        assert not telegram.violations


async def connecting(telegram, sdk):
    me = await sdk.call("get_me", {})
    assert (me["id"], me["username"]) == (BOT, telegram.username)
    telegram.webhook = "https://hooks.example/bot"
    assert (await sdk.call("get_webhook_info", {}))["url"] == telegram.webhook
    assert await sdk.call("get_updates", {}) == {"error": "TelegramConflictError"}
    assert await sdk.call("delete_webhook", {}) is True


async def updates(telegram, sdk):
    made = [
        telegram.say("你好 🙂"),
        first := telegram.say(f"🙂 @{telegram.username} /status", chat=GROUP),
        telegram.say("why?", chat=GROUP, sender=BOB, reply_to=first),
        telegram.say("in a topic", chat=FORUM, topic=7),
        telegram.send_document("报告.txt", b"words", caption="/read this"),
        telegram.send_photo(b"pixels"),
        telegram.send_voice(),
        telegram.send_sticker(),
        *(telegram.send_media(kind) for kind in ("audio", "video", "video_note", "animation")),
        typed := telegram.type("**a __b** c__ `d` [e](https://example.org/) ```py\nf\n```"),
        telegram.edit(typed, "~~g~~ ||h||"),
        *telegram.paste("word " * 1000),
        *telegram.forward("hi", (b"pixels", "`a`"), comment="see"),
        *telegram.forward(b"one", b"two", author="Ann", as_album=True),
        *telegram.forward("news", author=-1005),
    ]
    poll = {"timeout": 30, "allowed_updates": ["message", "edited_message", "callback_query"]}
    assert await sdk.call("get_updates", poll) == made
    assert await sdk.call("get_updates", {"offset": made[-1]["update_id"] + 1}) == []
    assert all(map(telegram.confirmed, made))
    assert await sdk.call("download", {"file_id": made[4]["message"]["document"]["file_id"]}) == "words"


async def messages(telegram, sdk):
    bold = [{"type": "bold", "offset": 3, "length": 2}]
    ask = {
        "chat_id": FORUM,
        "message_thread_id": 7,
        "text": "🙂 可以?",
        "entities": bold,
        "reply_parameters": {"message_id": 999, "allow_sending_without_reply": True},
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {"inline_keyboard": [[{"text": "Allow", "callback_data": "q1"}]]},
    }
    made = await sdk.call("send_message", ask)
    [sent] = telegram.sent
    assert (made["message_id"], made["entities"]) == (sent.id, bold)
    assert (sent.text, sent.topic, sent.buttons) == ("🙂 可以?", 7, {"Allow": "q1"})

    press = telegram.press(sent, "Allow")
    assert await sdk.call("get_updates", {}) == [press]
    query = press["callback_query"]["id"]
    assert await sdk.call("answer_callback_query", {"callback_query_id": query, "text": "好"}) is True
    assert telegram.presses == {query: "好"}

    which = {"chat_id": FORUM, "message_id": sent.id}
    assert "reply_markup" not in await sdk.call("edit_message_reply_markup", which)
    assert (await sdk.call("edit_message_text", {**which, "text": "done"}))["text"] == "done"
    assert await sdk.call("edit_message_text", {**which, "text": "done"}) == {"error": "TelegramBadRequest"}
    assert await sdk.call("delete_message", which) is True
    assert await sdk.call("send_chat_action", {"chat_id": ALICE, "action": "typing"}) is True


async def drafts(telegram, sdk):
    draft = {"chat_id": ALICE, "message_thread_id": 7, "draft_id": 2**32, "text": "so far", "can_stop": True}
    assert await sdk.call("send_message_draft", draft) is True
    stop = telegram.stop_draft(telegram.drafts[-1])
    poll = {"offset": stop["update_id"], "allowed_updates": ["stopped_message_generation"]}
    assert await sdk.call("get_updates", poll) == [stop]


async def menus(telegram, sdk):
    menu = {"commands": [{"command": "new", "description": "开始新线程"}], "language_code": "zh"}
    assert await sdk.call("set_my_commands", menu) is True
    assert telegram.menus == {"zh": {"new": "开始新线程"}}


async def copies(telegram, sdk):
    said = telegram.say("hi", chat=FORUM, topic=7, reply_to=telegram.say("first", chat=FORUM, topic=7))
    reply = {"chat_id": FORUM, "text": "…", "reply_parameters": {"message_id": said["message"]["message_id"]}}
    copy = (await sdk.call("send_message", reply))["reply_to_message"]
    assert (copy["text"], "reply_to_message" in copy) == ("hi", False)
    telegram.delete(said)
    assert await sdk.call("send_message", reply) == {"error": "TelegramBadRequest"}


async def groups(telegram, sdk):
    assert (await sdk.call("get_chat", {"chat_id": GROUP}))["title"] == "Team"
    telegram.admin_of.add(FORUM)
    for chat, status in ((GROUP, "member"), (FORUM, "administrator")):
        assert (await sdk.call("get_chat_member", {"chat_id": chat, "user_id": BOT}))["status"] == status


async def files(telegram, sdk):
    for kind in ("document", "photo"):
        made = await sdk.call(
            f"send_{kind}", {"chat_id": ALICE, kind: ["a.bin", "1\r\n2\n"], "caption": "看"}
        )
        file = telegram.sent[-1].file
        assert made[kind]
        assert (file.name, file.content, made["caption"]) == ("a.bin", b"1\r\n2\n", "看")


async def refusals(telegram, sdk):
    async def send(chat):
        return await sdk.call("send_message", {"chat_id": chat, "text": "hi"})

    telegram.fail("sendMessage", 429, "Too Many Requests: retry after 7", retry_after=7)
    assert await send(ALICE) == {"error": "TelegramRetryAfter", "retry_after": 7}
    telegram.migrated[GROUP] = FORUM
    assert await send(GROUP) == {"error": "TelegramMigrateToChat", "migrate_to_chat_id": FORUM}
    telegram.blocked.add(BOB)
    assert await send(BOB) == {"error": "TelegramForbiddenError"}
    telegram.token = f"{BOT}:renewed"
    assert await send(ALICE) == {"error": "TelegramUnauthorizedError"}
