"""Writing to a Telegram chat: the Bot API's side of the shared sender."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from claw.core.keys import ChatKey
from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.delivery.buttons import in_rows
from claw.delivery.offload import offload
from claw.links.sender import Draft, FormatRejected, MessageApi
from claw.links.telegram.api import Api, ApiError
from claw.links.telegram.events import message_number
from claw.links.telegram.render import plain, render, split
from claw.links.telegram.wire import Sent
from claw.net.http import Upload

TYPING_TIMEOUT = 5.0  # seconds: as long as the indicator lasts

Fields = Mapping[str, object]
T = TypeVar("T")


class TelegramMessages(MessageApi[int]):
    """A bot's messages, each known by its number in its chat."""

    picture_types = frozenset({"image/jpeg", "image/png"})

    def __init__(self, api: Api) -> None:
        self._api = api
        self._moved = Recent[str, int]()  # groups that became supergroups, and their new ids
        self._drafted = Recent[ChatKey, None]()  # the chats where a draft came after our last message

    async def post(self, chat: ChatKey, draft: Draft) -> int:
        async def post_to(destination: Fields) -> Sent:
            fields = {**destination, **_keyboard(draft.buttons)}
            if draft.is_preview:
                fields["disable_notification"] = True
            # In a group that has moved, the old number would name another message.
            if draft.reply_to and chat.peer not in self._moved and (number := message_number(draft.reply_to)):
                fields["reply_parameters"] = {"message_id": number, "allow_sending_without_reply": True}
            return await self._write("sendMessage", fields, draft, Sent)

        return (await self._following_chat(chat, post_to)).message_id

    async def edit(self, chat: ChatKey, message: int, draft: Draft) -> None:
        fields = {**self._address(chat, message), **_keyboard(draft.buttons)}
        try:
            await self._write("editMessageText", fields, draft, object)
        except ApiError as error:
            if not error.says("not modified"):
                raise

    async def delete(self, chat: ChatKey, message: int) -> None:
        await self._api.call("deleteMessage", self._address(chat, message), object)

    async def remove_buttons(self, chat: ChatKey, message: int) -> None:
        await self._api.call("editMessageReplyMarkup", self._address(chat, message), object)

    async def show_typing(self, chat: ChatKey) -> None:
        fields = {**self._destination(chat), "action": "typing"}
        await self._api.call("sendChatAction", fields, object, timeout=TYPING_TIMEOUT)

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        method, part = ("sendPhoto", "photo") if as_picture else ("sendDocument", "document")
        # Or Telegram would turn a GIF into a video, and a WebP picture into a sticker.
        options = {} if as_picture else {"disable_content_type_detection": "true"}
        try:
            await self._following_chat(
                chat, lambda destination: self._api.upload(method, {**destination, **options}, {part: upload})
            )
        except ApiError as error:
            if as_picture and error.blames_content:
                raise FormatRejected(error.code) from None
            raise

    async def show_draft(self, chat: ChatKey, number: int, markdown: str) -> None:
        """Show Telegram's native draft, with its Stop button."""
        fields = {**self._destination(chat), "draft_id": number, "can_stop": True}
        await self._api.call(
            "sendMessageDraft", {**fields, **await _wording(Draft(markdown, is_preview=True))}, object
        )
        self._drafted[chat] = None

    def shows_draft(self, chat: ChatKey) -> bool:
        return chat in self._drafted

    async def clear_draft(self, chat: ChatKey) -> None:
        """Only a message removes a draft, so send a silent one and delete it."""
        self._drafted.pop(chat, None)
        await self.delete(chat, await self.post(chat, Draft("…", is_preview=True)))

    async def _write(self, method: str, fields: Fields, draft: Draft, result: type[T]) -> T:
        """Call a method that takes a message's text."""
        text = await _wording(draft)
        # Telegram would fetch a link to show what it leads to, and an answer's links may be anyone's choice.
        fields = {**fields, **text, "link_preview_options": {"is_disabled": True}}
        try:
            return await self._api.call(method, fields, result)
        except ApiError as error:
            if text.get("entities") and error.blames_content:
                raise FormatRejected(error.code) from None
            raise

    async def _following_chat(self, chat: ChatKey, send: Callable[[Fields], Awaitable[T]]) -> T:
        """Send to a chat. Follow a group that has moved, and leave a topic that is gone for its chat."""
        try:
            sent = await send(self._destination(chat))
        except ApiError as error:
            if error.moved_to is not None:
                self._moved[chat.peer] = error.moved_to
            elif not (chat.topic and error.blames_topic):
                raise
            sent = await send(self._destination(chat.whole))
        self._drafted.pop(chat, None)
        return sent

    def _destination(self, chat: ChatKey) -> Fields:
        topic = {"message_thread_id": int(chat.topic)} if chat.topic else {}
        return {"chat_id": self._moved.get(chat.peer) or int(chat.peer), **topic}

    def _address(self, chat: ChatKey, message: int) -> Fields:
        return {**self._destination(chat.whole), "message_id": message}


async def _wording(draft: Draft) -> Fields:
    # A preview is bounded as Markdown, and may still have too many entities for one message.
    markdown = (await offload(split, draft.markdown))[-1] if draft.is_preview else draft.markdown
    if not draft.is_plain and (rendered := await offload(render, markdown)).text.strip():
        return {"text": rendered.text, "entities": rendered.entities}
    return {"text": plain(markdown)}


def _keyboard(buttons: Sequence[Button]) -> Fields:
    rows = [[{"text": each.label, "callback_data": each.command} for each in row] for row in in_rows(buttons)]
    return {"reply_markup": {"inline_keyboard": rows}} if rows else {}
