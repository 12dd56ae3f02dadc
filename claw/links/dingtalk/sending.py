"""Writing to a DingTalk chat: by its session webhook while that lasts, and then by the robot API."""

import re
from http import HTTPStatus
from pathlib import PurePath

import msgspec

from claw.core.keys import ChatKey
from claw.core.link import SendHeld, SendRefused
from claw.delivery.markdown_blocks import encodable
from claw.delivery.offload import offload
from claw.links.dingtalk import render
from claw.links.dingtalk.api import Api, ApiError
from claw.links.dingtalk.cards import Cards
from claw.links.dingtalk.events import is_outsider
from claw.links.dingtalk.quotes import Quotes
from claw.links.reply_tokens import ReplyToken, ReplyTokens
from claw.links.rest import Json
from claw.links.sender import Draft, FormatRejected, MessageApi
from claw.links.session import size_of
from claw.net.http import Upload

MAX_FILE_BYTES = 20 * 2**20
_WEBHOOK_ENDED, _UNKNOWN_USER = "300001", "invalidStaffId"
FRESH = 60.0  # seconds in which a webhook cannot have ended, so that its refusal is about the message


class DingTalkMessages(MessageApi[str | None]):
    """A robot's messages. Only a preview can change, so only that has an id."""

    picture_types = frozenset({"image/png", "image/jpeg", "image/gif"})
    plain_is_editable = False

    def __init__(self, api: Api) -> None:
        self.webhooks = ReplyTokens()  # each is a whole address
        self.cards = Cards(api)
        self.quotes = Quotes()
        self._api = api

    @property
    def spares_previews(self) -> bool:
        return self.cards.lacks_permission or self._api.obstacle is not None

    async def post(self, chat: ChatKey, draft: Draft) -> str | None:
        if draft.is_preview:
            text = await offload(render.render_preview, draft.markdown)
            return None if is_outsider(chat) else await self.cards.open(chat, text)
        if draft.is_plain:
            kind, message = "text", {"content": encodable(draft.markdown)}
        elif text := await offload(render.render, draft.markdown):
            text = f"{text}\n\n{render.button_rows(draft.buttons)}" if draft.buttons else text
            title = await offload(render.title_of, draft.markdown)
            kind, message = "markdown", {"title": title, "text": text}
        else:
            raise FormatRejected
        asker = draft.reply_to.sender if draft.reply_to and chat.kind == "group" else ""
        await self._send(chat, kind, message, asker)
        if chat.kind != "private" or self.webhooks.is_of_user(chat.peer):  # and so no hint to a stranger
            self.quotes.note_sent(chat, draft.markdown, self._api.session.now())
        return None

    async def edit(self, chat: ChatKey, message: str | None, draft: Draft) -> None:
        await self.cards.write(message or "", await offload(render.render_preview, draft.markdown))

    async def delete(self, chat: ChatKey, message: str | None) -> None:
        await self.cards.close(message or "")

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        """No webhook takes a file. It is held only if no notice could go, or it might block the chat."""
        if is_outsider(chat):
            raise SendRefused(HTTPStatus.FORBIDDEN)
        if size_of(upload) > MAX_FILE_BYTES:
            raise SendRefused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        try:
            await self._send_file(chat, upload, as_picture=as_picture)
        except ApiError as error:
            if error.is_blocked_route and not self.live_webhook(chat):
                raise SendHeld(error.status) from None
            raise

    async def _send_file(self, chat: ChatKey, upload: Upload, *, as_picture: bool) -> None:
        try:
            media = await self._api.upload("image" if as_picture else "file", upload)
        except ApiError as error:
            if as_picture and not (error.is_temporary or error.is_out_of_quota):
                raise FormatRejected from None
            raise
        extension = PurePath(upload[0]).suffix[1:].lower() or "file"
        file = {"mediaId": media, "fileName": upload[0], "fileType": extension}
        await self._by_api(chat, *(("ImageMsg", {"photoURL": media}) if as_picture else ("File", file)))

    def live_webhook(self, chat: ChatKey) -> ReplyToken | None:
        webhook = self.webhooks.of(chat.peer)
        return webhook if webhook and self._api.session.now() < webhook.ends_at else None

    async def _send(self, chat: ChatKey, kind: str, message: Json, asker: str) -> None:
        """Raises `SendHeld` if neither way is open, which the chat's next message will change."""
        # That of a webhook which may be alive. An ended one has been seen to answer with any error.
        failure: ApiError | None = None
        if webhook := self.live_webhook(chat):
            try:
                await self._api.post(webhook.value, _for_webhook(kind, message, asker))
                return
            except ApiError as error:
                if error.code == _WEBHOOK_ENDED or error.is_out_of_quota:
                    self.webhooks.forget(chat.peer, webhook)
                elif error.wait is not None or not (error.is_temporary or error.is_blocked_route):
                    raise
                elif error.is_temporary or self._api.session.now() - webhook.given_at < FRESH:
                    failure = error
        try:
            await self._by_api(chat, kind.title(), message)
        except ApiError as error:
            if error.is_blocked_route:
                raise failure or SendHeld(error.status) from None
            raise

    async def _by_api(self, chat: ChatKey, template: str, message: Json) -> None:
        if is_outsider(chat):
            raise ApiError(_UNKNOWN_USER)
        fields = {"msgKey": f"sample{template}", "msgParam": msgspec.json.encode(message).decode()}
        if chat.kind != "private":
            await self._api.call_robot("groupMessages/send", openConversationId=chat.peer, **fields)
            return
        reply = await self._api.call_robot("oToMessages/batchSend", userIds=[chat.peer], **fields)
        if reply.get("flowControlledStaffIdList"):
            raise ApiError("send.too.fast")
        if reply.get("invalidStaffIdList"):
            raise ApiError(_UNKNOWN_USER)


def _for_webhook(kind: str, message: Json, asker: str) -> Json:
    """A bot cannot quote, so in a group it mentions whom it answers. The app shows the name for the id."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", asker):
        return {"msgtype": kind, kind: message}
    key = "content" if kind == "text" else "text"
    mentioning = message | {key: f"{message[key]}\n\n@{asker}"}
    return {"msgtype": kind, kind: mentioning, "at": {"atUserIds": [asker]}}
