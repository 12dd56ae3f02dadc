"""Sending claw's items as Telegram messages."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.core.outbound import Ended, File, Outbound, Progress, Question, Settled, Text, Typing
from claw.core.recent import Recent
from claw.delivery.previews import EditedPreviews
from claw.links.telegram.api import Api, Refused
from claw.links.telegram.events import message_number
from claw.links.telegram.render import plain, render, split
from claw.links.telegram.wire import Sent
from claw.net.errors import NetError

MAX_PHOTO_BYTES = 10 * 10**6
PHOTO_TYPES = ("image/jpeg", "image/png")
TYPING_TIMEOUT = 5.0  # as long as the sign lasts
BAD_REQUEST, TOO_MANY_REQUESTS, SERVER_ERROR = 400, 429, 500

Fields = Mapping[str, object]
T = TypeVar("T")


class Sender:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._previews = EditedPreviews(self._start_preview, self._edit_preview, self._remove_preview)
        self._questions = Recent[str, int]()  # the message that shows each, until it is settled
        self._moved = Recent[str, int]()  # groups that became supergroups, and their new ids

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        match item:
            case Text():
                await self._say(chat, item.markdown, item.reply_to)
            case File():
                await self._send_file(chat, item)
            case Question():
                rows = [[{"text": button.label, "callback_data": button.command}] for button in item.buttons]
                sent = await self._say(chat, item.markdown, reply_markup={"inline_keyboard": rows})
                self._questions[item.id] = sent
            case Settled():
                await self._settle(chat, item)
            case Progress():
                await self._previews.show(chat, item)
            case Ended():
                await self._previews.end(chat, item)
            case Typing():
                with _translated():
                    fields = {**self._place(chat), "action": "typing"}
                    await self._api.call("sendChatAction", fields, object, timeout=TYPING_TIMEOUT)

    async def _say(
        self, chat: ChatKey, markdown: str, reply_to: MessageRef | None = None, **extras: object
    ) -> int:
        async def say(place: Fields) -> Sent:
            fields = {**place, **extras}
            # In a group that has moved, the old number would name another message.
            if reply_to and not self._moved.get(chat.peer) and (number := message_number(reply_to)):
                fields["reply_parameters"] = {"message_id": number, "allow_sending_without_reply": True}
            return await self._write("sendMessage", fields, markdown, Sent)

        with _translated():
            return (await self._deliver(chat, say)).message_id

    async def _edit(self, chat: ChatKey, message: int, markdown: str) -> None:
        """This takes away the message's buttons too."""
        fields = {"chat_id": self._chat_id(chat), "message_id": message}
        with _translated(harmless="not modified"):
            await self._write("editMessageText", fields, markdown, object)

    async def _write(self, method: str, fields: Fields, markdown: str, result: type[T]) -> T:
        # Telegram would fetch a link to show its preview, and an answer's links may be anyone's choice.
        fields = {**fields, "link_preview_options": {"is_disabled": True}}
        rendered = render(markdown)
        if rendered.text.strip():
            try:
                marked = {**fields, "text": rendered.text, "entities": rendered.entities}
                return await self._api.call(method, marked, result)
            except Refused as refusal:
                if not (rendered.entities and _blames_content(refusal)):
                    raise
        return await self._api.call(method, {**fields, "text": plain(markdown)}, result)

    async def _start_preview(self, chat: ChatKey, ref: MessageRef, markdown: str) -> int:
        quoted = None if chat.kind == "private" else ref
        return await self._say(chat, split(markdown)[-1], quoted, disable_notification=True)

    async def _edit_preview(self, chat: ChatKey, message: int, markdown: str) -> None:
        await self._edit(chat, message, split(markdown)[-1])

    async def _remove_preview(self, chat: ChatKey, message: int) -> None:
        with _translated():
            await self._api.call(
                "deleteMessage", {"chat_id": self._chat_id(chat), "message_id": message}, object
            )

    async def _settle(self, chat: ChatKey, settled: Settled) -> None:
        if (message := self._questions.get(settled.id)) is None:
            await self._say(chat, settled.outcome)
            return
        try:
            await self._edit(chat, message, f"{settled.markdown}\n\n{settled.outcome}")
        except SendRefused:
            with suppress(SendRefused), _translated():
                fields = {"chat_id": self._chat_id(chat), "message_id": message}
                await self._api.call("editMessageReplyMarkup", fields, object)
            await self._say(chat, settled.outcome)
        self._questions.pop(settled.id, None)

    async def _send_file(self, chat: ChatKey, file: File) -> None:
        async def upload(method: str, part: str, place: Fields) -> None:
            async with await trio.open_file(file.path, "rb") as opened:
                await self._api.upload(method, place, {part: (file.name, opened.wrapped, file.media_type)})

        with _translated():
            if file.media_type in PHOTO_TYPES and file.size <= MAX_PHOTO_BYTES:
                try:
                    await self._deliver(chat, partial(upload, "sendPhoto", "photo"))
                    return
                except Refused as refusal:  # a long screenshot, say, is no photo to Telegram
                    if not _blames_content(refusal):
                        raise
            await self._deliver(chat, partial(upload, "sendDocument", "document"))

    async def _deliver(self, chat: ChatKey, send: Callable[[Fields], Awaitable[T]]) -> T:
        """Follow a group that has moved, and leave a topic that is gone for the chat around it."""
        try:
            return await send(self._place(chat))
        except Refused as refusal:
            if refusal.moved_to is not None:
                self._moved[chat.peer] = refusal.moved_to
            elif not (chat.topic and _blames_topic(refusal)):
                raise
        return await send({"chat_id": self._chat_id(chat)})

    def _place(self, chat: ChatKey) -> Fields:
        topic = {"message_thread_id": int(chat.topic)} if chat.topic else {}
        return {"chat_id": self._chat_id(chat), **topic}

    def _chat_id(self, chat: ChatKey) -> int:
        return self._moved.get(chat.peer) or int(chat.peer)


def _blames_topic(refusal: Refused) -> bool:
    return refusal.says("thread not found", "topic closed", "topic deleted")


def _blames_content(refusal: Refused) -> bool:
    """Bad markup and bad pictures are described in many ways, so name what else a 400 can mean."""
    elsewhere = refusal.moved_to or _blames_topic(refusal) or refusal.says("not modified", "not found")
    return refusal.code == BAD_REQUEST and not elsewhere


@contextmanager
def _translated(*, harmless: str = "") -> Iterator[None]:
    try:
        yield
    except NetError:
        raise SendLater from None
    except Refused as refusal:
        if harmless and refusal.says(harmless):
            return
        if refusal.retry_after is not None:
            raise SendLater(refusal.code, after=refusal.retry_after) from None
        if refusal.is_bad_token or refusal.code == TOO_MANY_REQUESTS or refusal.code >= SERVER_ERROR:
            raise SendLater from None  # with no code it is kept for good: for a new token, if need be
        if refusal.says("too long"):
            raise SendTooLong(refusal.code) from None
        raise SendRefused(refusal.code) from None
