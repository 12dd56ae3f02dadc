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
from claw.links.wechat.api import BLOCKED, STALE_TOKEN, Api, ApiError
from claw.links.wechat.events import FILE, FROM_BOT, IMAGE, TEXT, content_of, id_in
from claw.links.wechat.media import upload_media
from claw.links.wechat.refusals import PROBE, Refusals
from claw.links.wechat.render import render
from claw.net.errors import NetError
from claw.net.http import Upload

MAX_UPLOADS = 3  # that WeChat turns down; a file that it never takes must not hold up the chat for good
SURELY_OPEN = 600.0  # seconds after a user's message in which a refused upload is not blamed on the window
_FINISHED = 2  # a message's state
_TYPING_ON, _TYPING_OFF = 1, 2


class WeChatMessages(MessageApi[str]):
    """One bot's calls for writing. `contexts` has the context token that each of them must carry."""

    picture_types = frozenset({"image/png", "image/jpeg", "image/gif"})

    def __init__(self, api: Api, contexts: ReplyTokens, quotable: QuotableMessages) -> None:
        self.typing = TypingTimer()
        self.refusals = Refusals()
        self.is_unconfirmed = False  # WeChat accepted the latest message, but gave it no id
        self._api = api
        self._contexts = contexts
        self._quotable = quotable
        self._tickets = Recent[ReplyToken, str]()  # for typing; they expire, so each message gets a new one
        self._failed_uploads = Recent[ChatKey, int]()

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        await self._probe_if_needed(chat)
        return await self._send_reply(chat, _text_item(await offload(render, draft.markdown)))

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
        await self._probe_if_needed(chat)
        await self._send_reply(chat, await self._upload(chat, upload, as_picture=as_picture))

    async def _upload(self, chat: ChatKey, upload: Upload, *, as_picture: bool) -> Json:
        """Return the item that shows the file. An upload is no message, so a failed one costs no ration."""
        context = self._context_for(chat)
        try:
            item = await upload_media(self._api, chat.peer, upload, IMAGE if as_picture else FILE)
        except NetError:
            raise SendLater(is_unsent=True) from None
        except ApiError as error:
            self._failed_uploads[chat] = failures = self._failed_uploads.get(chat, 0) + 1
            is_open = self._api.session.exact_now() - context.given_at < SURELY_OPEN
            if failures >= MAX_UPLOADS or (error.code == BLOCKED and is_open):
                if as_picture:
                    raise FormatRejected(error.code) from None  # it gets one last try, as a file
                del self._failed_uploads[chat]
                raise SendRefused(error.code) from None
            if error.code in (BLOCKED, STALE_TOKEN):
                raise SendHeld(error.code) from None
            raise SendLater(is_unsent=True) from None
        self._failed_uploads.pop(chat, None)
        return item

    def _context_for(self, chat: ChatKey) -> ReplyToken:
        if (context := self._contexts.of(chat.peer)) is None:  # a bot cannot speak first
            raise SendHeld
        return context

    async def _probe_if_needed(self, chat: ChatKey) -> None:
        """A probe takes the place of this try, so that the outbox counts it, and then tries again."""
        if self.refusals.needs_probe(chat, context := self._context_for(chat)):
            await self._send_item(chat, _text_item(PROBE), context)
            self.refusals.note_probe(chat, context)
            raise SendLater

    async def _send_reply(self, chat: ChatKey, item: Json) -> str:
        context = self._context_for(chat)
        try:
            message_id = await self._send_item(chat, item, context)
        except SendHeld as held:
            if self.refusals.note_refusal(chat, context):
                raise SendRefused(held.code or BLOCKED) from None
            raise
        self.refusals.forget(chat)
        if message_id and self._contexts.is_of_user(chat.peer):
            self._quotable.note(chat, message_id, replace(content_of([item], ""), is_ours=True))
        return message_id

    async def _send_item(self, chat: ChatKey, item: Json, context: ReplyToken) -> str:
        """Raises `SendHeld` only for the two refusals that `Refusals` tells apart."""
        message = {
            "from_user_id": "",
            "to_user_id": chat.peer,
            "client_id": f"claw-{secrets.token_hex(16)}",
            "message_type": FROM_BOT,
            "message_state": _FINISHED,
            "context_token": context.value,
            "item_list": [item],
        }
        try:
            answer = await self._api.call("sendmessage", {"msg": message})
        except ApiError as error:
            if error.code == BLOCKED:
                raise SendHeld(BLOCKED) from None
            raise
        self.typing.end(chat)
        # What WeChat drops gets `ret: 0` and no id. Older servers confirm with a bare `{}`.
        message_id = id_in(answer, "message_id")
        self.is_unconfirmed = not message_id and "ret" in answer
        if message_id:
            self.refusals.note_id()
        elif self.is_unconfirmed and self.refusals.expects_ids:
            log.warning("send accepted but not delivered", account=chat.account, chat=chat.tag)
            raise SendHeld
        return message_id


def _text_item(text: str) -> Json:
    return {"type": TEXT, "text_item": {"text": text}}
