"""Writing to a WeCom chat: the socket's side of the shared sender."""

from collections.abc import Sequence
from contextlib import suppress

import trio

from claw.core.inbound import Event
from claw.core.keys import UNQUOTABLE, ChatKey
from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.delivery.durable import command_row
from claw.delivery.offload import offload
from claw.links.sender import Draft, FormatRejected, MessageApi, ignoring_final_errors
from claw.links.wecom.connection import Connection
from claw.links.wecom.events import card_field
from claw.links.wecom.media import upload_media
from claw.links.wecom.quotas import ChatQuotas
from claw.links.wecom.render import MAX_BUTTONS, button_card, outcome_card, render, title_of
from claw.links.wecom.streams import Streams, stream_body
from claw.links.wecom.wire import BAD_REQ_ID, NO_PUSH_HERE, NO_PUSH_NOW, ApiError, Frame, Json
from claw.net.http import Upload

UPDATE_WITHIN = 4.5  # seconds after a press; WeCom allows 5


class WeComMessages(MessageApi[str]):
    """A bot's messages. A preview is known by its prompt's id, and a question by its own."""

    picture_types = frozenset({"image/png", "image/jpeg", "image/gif"})

    def __init__(self, connection: Connection, quotas: ChatQuotas) -> None:
        self.streams = Streams(connection, quotas)
        self._connection = connection
        self._quotas = quotas
        self._latest = Recent[ChatKey, str]()  # the `req_id` of each chat's latest message
        self._presses = Recent[str, tuple[float, Frame]]()  # each question's latest, and when it came

    def note(self, frame: Frame, event: Event) -> None:
        """Keep what a reply to an allowed user's callback needs."""
        if task_id := card_field(frame, "task_id"):
            self._presses[task_id.rpartition("-")[0]] = trio.current_time(), frame
        elif frame.cmd == "aibot_msg_callback" and frame.headers.req_id:
            self._latest[event.chat] = frame.headers.req_id
            self.streams.note_message(event.ref.id, frame.headers.req_id)

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        text = await offload(render, draft.markdown)
        if draft.is_preview:
            # A task that a press or a timer has started has no `req_id` of its own.
            if draft.subject.startswith(UNQUOTABLE) and chat in self._latest:
                self.streams.note_message(draft.subject, self._latest[chat])
            await self.streams.preview(chat, draft.subject, text)
        elif draft.buttons:
            await self._ask(chat, draft.key, text, draft.buttons)
        elif not await self.streams.answer(chat, draft.subject, text):
            await self._push(chat, "markdown", {"content": text})
        return draft.subject or draft.key

    async def edit(self, chat: ChatKey, message: str, draft: Draft) -> None:
        """A card changes only just after a press. Otherwise its outcome follows as a message."""
        if draft.is_preview:
            await self.streams.preview(chat, message, await offload(render, draft.markdown))
            return
        pressed_at, press = self._presses.pop(message, (0, None))
        if press is None or trio.current_time() - pressed_at > UPDATE_WITHIN:
            raise ApiError(BAD_REQ_ID)
        title, outcome = await offload(title_of, draft.markdown), draft.markdown.rpartition("\n\n")[2]
        card = outcome_card(card_field(press, "task_id"), title, outcome)
        self._quotas.count(chat)
        body = {"response_type": "update_template_card", "template_card": card}
        await self._connection.request("aibot_respond_update_msg", body, press.headers.req_id)

    async def delete(self, chat: ChatKey, message: str) -> None:
        await self.streams.end(message)

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        kind = "image" if as_picture else "file"
        try:
            await self._push(chat, kind, {"media_id": await upload_media(self._connection, upload, kind)})
        except ApiError as error:
            if as_picture and not error.is_temporary:
                raise FormatRejected from None
            raise

    async def _ask(self, chat: ChatKey, question: str, text: str, buttons: Sequence[Button]) -> None:
        """A card shows only a few words, so any more go before it. Without cards, it says what to type."""
        title = await offload(title_of, text)
        if title != text:
            await self._push(chat, "markdown", {"content": text})
        with ignoring_final_errors():
            while buttons:
                await self._push(chat, "template_card", button_card(question, title, buttons[:MAX_BUTTONS]))
                buttons = buttons[MAX_BUTTONS:]
        if buttons:
            rows = [text] * (title == text) + [command_row(button, "/") for button in buttons]
            await self._push(chat, "markdown", {"content": await offload(render, "\n".join(rows))})

    async def _push(self, chat: ChatKey, kind: str, content: Json) -> None:
        """Send a new message. Where WeCom refuses that, a reply to the chat's latest message may still go."""
        body = {"msgtype": kind, kind: content}
        to = {"chatid": chat.peer, "chat_type": 1 if chat.kind == "private" else 2}
        self.streams.note_post(chat)
        self._quotas.count(chat)
        try:
            await self._connection.request("aibot_send_msg", to | body)
        except ApiError as error:
            if error.code in (NO_PUSH_NOW, NO_PUSH_HERE) and chat in self._latest:
                reply = stream_body(content["content"]) if kind == "markdown" else body
                with suppress(ApiError):
                    return await self.streams.reply(chat, self._latest[chat], reply)
            raise
