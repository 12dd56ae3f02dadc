"""The Bot API's methods, apart from the poll."""

import math
import re
from urllib.parse import urlsplit

import trio

from tests.fakes.telegram.people import People
from tests.fakes.telegram.state import Draft, Refusal, Sent, Upload, Violation, units

MB = 2**20
MAX_TEXT, MAX_CAPTION, MAX_ENTITIES, MAX_DOWNLOAD = 4096, 1024, 100, 20 * MB
MAX_UPLOAD = {"document": 50 * MB, "photo": 10 * MB}
DETECTED = (".gif", ".mp4", ".tgs", ".webm", ".webp")  # Policy: the real server judges by content
ENTITY_TYPES = {
    *("bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link", "url"),
    *("blockquote", "expandable_blockquote", "mention", "text_mention", "bot_command"),
}
ADMIN_RIGHTS = (
    *("can_be_edited", "can_manage_chat", "can_delete_messages", "can_manage_video_chats"),
    *("can_restrict_members", "can_promote_members", "can_change_info", "can_invite_users"),
    *("can_post_stories", "can_edit_stories", "can_delete_stories", "can_send_welcome_messages"),
)
PLACING = "message_thread_id reply_parameters reply_markup disable_notification"
# Method -> its required parameters, and its optional ones. `parse_mode` is left out: it is not parsed here.
METHODS = {
    "getMe": ("", ""),
    "getChat": ("chat_id", ""),
    "getChatMember": ("chat_id user_id", ""),
    "getUpdates": ("", "offset limit timeout allowed_updates"),
    "getWebhookInfo": ("", ""),
    "deleteWebhook": ("", "drop_pending_updates"),
    "setMyCommands": ("commands", "scope language_code"),
    "getFile": ("file_id", ""),
    "answerCallbackQuery": ("callback_query_id", "text show_alert"),
    "sendChatAction": ("chat_id action", "message_thread_id"),
    "sendMessage": ("chat_id text", f"entities link_preview_options {PLACING}"),
    "sendMessageDraft": ("chat_id draft_id", "message_thread_id text entities can_stop keep_on_stop"),
    "sendDocument": (
        "chat_id document",
        f"caption caption_entities disable_content_type_detection {PLACING}",
    ),
    "sendPhoto": ("chat_id photo", f"caption caption_entities {PLACING}"),
    "editMessageText": ("chat_id message_id text", "entities link_preview_options reply_markup"),
    "editMessageReplyMarkup": ("chat_id message_id", "reply_markup"),
    "deleteMessage": ("chat_id message_id", ""),
}


def check_parameters(method, params):
    if method not in METHODS:
        raise Violation("no such method", 404)
    required, optional = (set(names.split()) for names in METHODS[method])
    if not required <= params.keys() <= required | optional:
        raise Violation(f"the parameters are {sorted(params)}")


def buttons_of(markup):
    buttons = [button for row in (markup or {}).get("inline_keyboard", ()) for button in row]
    if not all(button["text"] and 1 <= len(button["callback_data"].encode()) <= 64 for button in buttons):
        raise Violation("BUTTON_DATA_INVALID")
    return {button["text"]: button["callback_data"] for button in buttons}


def check_entity(entity, text):
    start, end = entity["offset"], entity["offset"] + entity["length"]
    if entity["type"] not in ENTITY_TYPES or not 0 <= start < end <= units(text):
        raise Violation("can't parse entities: an entity is unknown or lies outside the text")
    try:
        text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le")
    except UnicodeDecodeError:
        raise Violation("can't parse entities: an entity ends in the middle of a UTF-16 symbol") from None
    if entity["type"] == "text_link" and not urlsplit(entity["url"]).netloc:  # Policy
        raise Refusal(400, "Bad Request: entity URL is invalid: Wrong HTTP URL")


class Methods(People):
    """The Bot API's methods, each under its own name."""

    def _admit(self, method, chat):
        if chat in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if chat in self.migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refusal(400, description, migrate_to_chat_id=self.migrated[chat])
        left = max(self._throttled.get(key, -math.inf) for key in (chat, None)) - trio.current_time()
        if left > 0 and method != "sendChatAction":  # Policy: typing is not a message
            wait = math.ceil(left)
            raise Refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)

    def _getMe(self):
        return self.me | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy_mode}

    def _getChat(self, chat_id):
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription")
        accepted = dict.fromkeys((*gifts, "gifts_from_channels"), False)
        rest = {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": accepted}
        return self._message(0, self.me, chat_id, None)["chat"] | rest

    def _getChatMember(self, chat_id, user_id):
        if user_id != self.me["id"]:
            raise Violation("the fake knows no member but the bot")
        if chat_id not in self.admin_of:
            return {"status": "member", "user": self.me}
        rights = dict.fromkeys(ADMIN_RIGHTS, False)
        return {"status": "administrator", "user": self.me, "is_anonymous": False, **rights}

    def _getWebhookInfo(self):
        return {
            "url": self.webhook,
            "has_custom_certificate": False,
            "pending_update_count": len(self.pending),
        }

    def _deleteWebhook(self, drop_pending_updates=False):
        self.webhook = ""
        if drop_pending_updates:
            self.pending.clear()
        return True

    def _setMyCommands(self, commands, language_code="", **_):
        menu = {each["command"]: each["description"] for each in commands}
        fits = (
            re.fullmatch("[a-z0-9_]{1,32}", name) and 1 <= len(text) <= 256 for name, text in menu.items()
        )
        if len(commands) > 100 or not all(fits) or len(language_code) not in (0, 2):
            raise Violation("BOT_COMMAND_INVALID")
        self.menus[language_code] = menu
        return True

    def _sendChatAction(self, **_):
        return True

    def _getFile(self, file_id):
        if file_id not in self.files:
            raise Refusal(400, "Bad Request: invalid file_id")
        if (size := len(self.files[file_id])) > MAX_DOWNLOAD:
            raise Refusal(400, "Bad Request: file is too big")
        return {"file_id": file_id, "file_unique_id": "u", "file_size": size, "file_path": f"files/{file_id}"}

    def _answerCallbackQuery(self, callback_query_id, text="", **_):
        if self.presses.get(callback_query_id, "unknown") is not None:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired")
        self.presses[callback_query_id] = text
        return True

    def _sendMessage(self, text, entities=(), **placing):
        return self._post("sendMessage", self._wording(text, entities), **placing)

    def _sendMessageDraft(self, chat_id, draft_id, text="", entities=(), message_thread_id=None, **rest):
        if chat_id < 0 or not draft_id:
            raise Violation("TEXTDRAFT_PEER_INVALID" if draft_id else "RANDOM_ID_INVALID")
        wording = self._wording(text, entities) if text else {}
        can_stop = rest.get("can_stop", False)
        self.drafts.append(
            Draft(draft_id, chat_id, message_thread_id, trio.current_time(), can_stop, **wording)
        )
        self._live_drafts[chat_id, message_thread_id] = self.drafts[-1]
        return True

    def _sendDocument(self, document, disable_content_type_detection=False, **rest):
        message = self._post_file("document", document, **rest)
        self.sent[-1].converted = document.name.endswith(DETECTED) and not disable_content_type_detection
        return message

    def _sendPhoto(self, photo, **rest):
        return self._post_file("photo", photo, **rest)

    def _editMessageText(self, chat_id, message_id, text, entities=(), reply_markup=None, **_):
        sent = self._own(chat_id, message_id, "edit")
        return self._edit(sent, **self._wording(text, entities), buttons=buttons_of(reply_markup))

    def _editMessageReplyMarkup(self, chat_id, message_id, reply_markup=None):
        sent = self._own(chat_id, message_id, "edit")
        return self._edit(sent, sent.text, sent.entities, buttons_of(reply_markup))

    def _deleteMessage(self, chat_id, message_id):
        self._own(chat_id, message_id, "delete").deleted = True
        return True

    def _wording(self, text, entities, limit=MAX_TEXT):
        if not text.strip() and limit == MAX_TEXT:
            raise Violation("message text is empty")
        if len(text) > limit:
            raise Violation("message is too long")
        if entities and self.reject_markup:
            raise Refusal(400, "Bad Request: can't parse entities: unsupported markup")
        for entity in entities:
            check_entity(entity, text)
        return {"text": text, "entities": list(entities[:MAX_ENTITIES])}

    def _post_file(self, kind, file, caption="", caption_entities=(), **placing):
        if not isinstance(file, Upload):
            raise Violation(f"there is no {kind} in the request")
        if not file.content:
            raise Refusal(400, "Bad Request: file must be non-empty")
        if len(file.content) > MAX_UPLOAD[kind]:
            raise Refusal(413, "Request Entity Too Large")
        content = self._wording(caption, caption_entities, MAX_CAPTION) | {"file": file}
        return self._post(f"send{kind.title()}", content, **placing)

    def _post(self, method, content, chat_id, message_thread_id=None, reply_parameters=None, **rest):
        target = (reply := reply_parameters or {}).get("message_id")
        ours = self._find(chat_id, target)
        earlier = self.as_message(ours) if ours else self._messages.get((chat_id, target))
        if target and not earlier:
            if not reply.get("allow_sending_without_reply"):
                raise Refusal(400, "Bad Request: message to be replied not found")
            target = None
        if earlier and earlier.get("is_topic_message") and message_thread_id is None:
            message_thread_id = earlier["message_thread_id"]
        sent = Sent(
            next(self._ids), chat_id, method, trio.current_time(), message_thread_id, target, **content
        )
        sent.buttons = buttons_of(rest.get("reply_markup"))
        keyboard = rest.get("reply_markup", {}).get("inline_keyboard", ())
        sent.rows = [[button["text"] for button in row] for row in keyboard]
        self.sent.append(sent)
        self._live_drafts.pop((chat_id, message_thread_id), None)
        if not earlier:
            return self.as_message(sent)
        copy = {name: value for name, value in earlier.items() if name != "reply_to_message"}
        return self.as_message(sent) | {"reply_to_message": copy}

    def _edit(self, sent, text, entities, buttons):
        if (text, entities, buttons) == (sent.text, sent.entities, sent.buttons):
            raise Refusal(400, "Bad Request: message is not modified")
        if text != sent.text:
            sent.earlier.append(sent.text)
        sent.text, sent.entities, sent.buttons = text, entities, buttons
        return self.as_message(sent)

    def _find(self, chat, number):
        return next((sent for sent in self.shown(chat) if sent.id == number), None)

    def _own(self, chat, number, verb):
        if not (sent := self._find(chat, number)):
            raise Refusal(400, f"Bad Request: message to {verb} not found")
        return sent
