"""Sending to WeChat. Each item is exactly one message, because the outbox counts them against the ration."""

import secrets

from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.link import SendHeld, SendLater, SendRefused
from claw.core.log import log
from claw.core.recent import Recent
from claw.delivery.offload import offload
from claw.links.quotable import QuotableMessages
from claw.links.reply_tokens import ReplyToken, ReplyTokens
from claw.links.rest import Json, field
from claw.links.sender import Draft, FormatRejected, MessageApi
from claw.links.typing_timer import TypingTimer
from claw.links.wechat.api import BLOCKED, Api, ApiError
from claw.links.wechat.events import FILE, FROM_BOT, IMAGE, TEXT, content_of, id_in
from claw.links.wechat.media import upload_media
from claw.links.wechat.render import render
from claw.net.errors import NetError
from claw.net.http import Upload

MAX_FILE_TRIES = 3  # that WeChat turns down; a file that it never takes must not hold up the chat for good
SURELY_OPEN = 600.0  # seconds after a user's message in which a refused upload is not blamed on the window
_FINISHED = 2  # a message's state
_TYPING_ON, _TYPING_OFF = 1, 2


class WeChatMessages(MessageApi[str]):
    """One bot's calls for writing. `contexts` has the context token that each of them must carry."""

    picture_types = frozenset({"image/png", "image/jpeg", "image/gif"})

    def __init__(self, api: Api, contexts: ReplyTokens, quotable: QuotableMessages) -> None:
        self.typing = TypingTimer()
        self.is_dropping = False  # WeChat accepted the latest message, but did not deliver it
        self._api = api
        self._contexts = contexts
        self._quotable = quotable
        self._tickets = Recent[ReplyToken, str]()  # for typing; they expire, so each message gets a new one
        self._gives_ids = False
        self._file_failures = Recent[ChatKey, int]()

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        text = await offload(render, draft.markdown)
        return await self._send_item(chat, {"type": TEXT, "text_item": {"text": text}})

    async def show_typing(self, chat: ChatKey) -> None:
        context, user = self._context_for(chat), {"ilink_user_id": chat.peer}
        if not (ticket := self._tickets.pop(context, "")):  # it is put back only if it works
            settings = await self._api.call("getconfig", user | {"context_token": context.value})
            ticket = field(settings, "typing_ticket", kind=str)
        if ticket:
            typing = user | {"typing_ticket": ticket}
            self.typing.renew(chat, lambda: self._api.call("sendtyping", typing | {"status": _TYPING_OFF}))
            await self._api.call("sendtyping", typing | {"status": _TYPING_ON})
            self._tickets[context] = ticket

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        context, is_uploaded = self._context_for(chat), False
        try:
            item = await upload_media(self._api, chat.peer, upload, IMAGE if as_picture else FILE)
            is_uploaded = True
            await self._send_item(chat, item)
        except NetError:
            if is_uploaded:
                raise
            raise SendLater(is_unsent=True) from None
        except ApiError as error:
            self._file_failures[chat] = failures = self._file_failures.get(chat, 0) + 1
            is_open = self._api.session.exact_now() - context.given_at < SURELY_OPEN
            if failures >= MAX_FILE_TRIES or (error.code == BLOCKED and is_open and not is_uploaded):
                if as_picture and not is_uploaded:
                    raise FormatRejected(error.code) from None  # it gets one last try, as a file
                del self._file_failures[chat]
                raise SendRefused(error.code) from None
            if is_uploaded or error.code == BLOCKED:
                raise
            raise SendLater(is_unsent=True) from None
        self._file_failures.pop(chat, None)

    def _context_for(self, chat: ChatKey) -> ReplyToken:
        if (context := self._contexts.of(chat.peer)) is None:  # a bot cannot speak first
            raise SendHeld
        return context

    async def _send_item(self, chat: ChatKey, item: Json) -> str:
        message = {
            "from_user_id": "",
            "to_user_id": chat.peer,
            "client_id": f"claw-{secrets.token_hex(16)}",
            "message_type": FROM_BOT,
            "message_state": _FINISHED,
            "context_token": self._context_for(chat).value,
            "item_list": [item],
        }
        answer = await self._api.call("sendmessage", {"msg": message})
        self.typing.end(chat)
        # When WeChat restricts an account, it answers `ret: 0` with no id, and delivers nothing. That can
        # last for weeks, so the reply is held and not retried. Older servers confirm with a bare `{}`.
        message_id = id_in(answer, "message_id")
        self.is_dropping = not message_id and ("ret" in answer or self._gives_ids)
        if self.is_dropping:
            log.warning("send accepted but not delivered, held", account=chat.account, chat=chat.tag)
            raise SendHeld
        self._gives_ids |= bool(message_id)
        if self._contexts.is_of_user(chat.peer):
            self._quotable.note(chat, message_id, replace(content_of([item], ""), is_ours=True))
        return message_id
