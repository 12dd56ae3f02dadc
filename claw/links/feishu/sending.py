"""Putting texts, cards and files into a chat. Calls raise `ApiError` or `NetError`."""

import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from claw.core.files import PICTURE_TYPES
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Button, File, Question, Settled, Text
from claw.core.recent import Recent
from claw.delivery.previews import EditedPreviews
from claw.links.feishu.api import MESSAGES, Api
from claw.links.feishu.codes import BAD_CONTENT, TARGET_GONE, ApiError
from claw.links.feishu.events import PRESS, ButtonValue
from claw.links.feishu.render import card, plain, render
from claw.links.feishu.topics import Topics

MAX_IMAGE_BYTES = 10 * 10**6


class _Sent(Struct):
    message_id: str


class Sender:
    """It outlives connections, so that a preview or a question can still be edited after one is lost."""

    def __init__(self, api: Api, topics: Topics, is_ours: Recent[str, bool]) -> None:
        self._api = api
        self._topics = topics
        self._is_ours = is_ours
        self._questions = Recent[str, str]()  # the message that shows each, until it is settled
        self.previews = EditedPreviews(self._start_preview, self._edit, self._recall)

    async def say(self, chat: ChatKey, text: Text) -> None:
        await self._post_card(chat, render(text.markdown), text.markdown, text.key, text.reply_to)

    async def ask(self, chat: ChatKey, question: Question) -> None:
        elements = [*render(question.markdown), *(_button(chat, button) for button in question.buttons)]
        typed = "".join(f"\n\n{button.label}: {button.command}" for button in question.buttons)
        if message_id := await self._post_card(chat, elements, question.markdown + typed, question.id):
            self._questions[question.id] = message_id

    async def settle(self, chat: ChatKey, settled: Settled) -> None:
        message_id = self._questions.get(settled.id)
        try:
            if message_id:
                await self._edit(chat, message_id, f"{settled.markdown}\n\n{settled.outcome}")
        except ApiError as error:
            if error.may_pass:
                raise
            message_id = None
        if not message_id:
            await self.say(chat, Text(settled.outcome, key=f"{settled.id}:settled"))
        self._questions.pop(settled.id, None)

    async def send_file(self, chat: ChatKey, file: File) -> None:
        if file.media_type in PICTURE_TYPES and file.size <= MAX_IMAGE_BYTES:
            try:
                uploaded = await self._upload("image", {"image_type": "message"}, file)
            except ApiError as error:
                if error.may_pass:
                    raise
                # Such as one with too many pixels, which is still good as a file.
            else:
                await self._post(chat, "image", uploaded, file.key)
                return
        uploaded = await self._upload("file", {"file_type": "stream", "file_name": file.name}, file)
        await self._post(chat, "file", uploaded, file.key)

    async def _upload(self, kind: str, form: Mapping[str, str], file: File) -> dict[str, Any]:
        with Path(file.path).open("rb") as content:  # noqa: ASYNC230 (a local copy, read a little at a time)
            data = await self._api.upload(
                f"/im/v1/{kind}s", form, {kind: (file.name, content, file.media_type)}
            )
        return {f"{kind}_key": data.get(f"{kind}_key")}

    async def _start_preview(self, chat: ChatKey, ref: MessageRef, markdown: str) -> str:
        reply_to = None if chat.kind == "private" else ref
        return await self._post(chat, "interactive", card(render(markdown)), f"{ref.id}:preview", reply_to)

    async def _edit(self, chat: ChatKey, message_id: str, markdown: str) -> None:
        body = {"content": _as_string(card(render(markdown)))}
        await self._api.call("PATCH", _path(message_id), body, reply=object)

    async def _recall(self, chat: ChatKey, message_id: str) -> None:
        try:
            await self._api.call("DELETE", _path(message_id), reply=object)
        except ApiError as error:
            if error.may_pass:  # or else the preview stays, which is no reason to hold up the chat
                raise

    async def _post_card(
        self,
        chat: ChatKey,
        elements: list[dict[str, Any]],
        markdown: str,
        key: str,
        reply_to: MessageRef | None = None,
    ) -> str | None:
        """The card's id, or None if Feishu rejected it and `markdown` went as plain text."""
        try:
            return await self._post(chat, "interactive", card(elements), key, reply_to)
        except ApiError as error:
            if error.code not in BAD_CONTENT:
                raise
        await self._post(chat, "text", {"text": plain(markdown)}, key, reply_to)
        return None

    async def _post(
        self, chat: ChatKey, kind: str, content: object, key: str, reply_to: MessageRef | None = None
    ) -> str:
        """Reply to the first target that is still there, or else send afresh."""
        key = key or secrets.token_hex()
        body = {"msg_type": kind, "content": _as_string(content)}
        quoted = [reply_to.id] if reply_to and not reply_to.id.startswith(PRESS) else []
        for target in dict.fromkeys([*quoted, *self._topics.anchors(chat.topic)]):
            reply = {**body, "reply_in_thread": bool(chat.topic), "uuid": _uuid(key, kind, "reply")}
            try:
                return await self._create(f"{_path(target)}/reply", reply)
            except ApiError as error:
                if error.code not in TARGET_GONE:
                    raise
        id_type = "open_id" if chat.kind == "private" else "chat_id"
        fresh = {**body, "receive_id": chat.peer, "uuid": _uuid(key, kind, "fresh")}
        return await self._create(f"{MESSAGES}?receive_id_type={id_type}", fresh)

    async def _create(self, path: str, body: object) -> str:
        sent = await self._api.call("POST", path, body, reply=_Sent)
        self._is_ours[sent.message_id] = True
        return sent.message_id


def _button(chat: ChatKey, button: Button) -> dict[str, Any]:
    value = ButtonValue(button.command, "private" if chat.kind == "private" else "group", chat.topic)
    return {
        "tag": "button",
        "text": {"tag": "plain_text", "content": button.label},
        "type": "default",
        "behaviors": [{"type": "callback", "value": value}],
    }


def _uuid(*parts: str) -> str:
    """A fallback has its own, lest Feishu take it for a repeat of the request that it rejected."""
    return hashlib.blake2s("\0".join(parts).encode(), digest_size=16).hexdigest()


def _path(message_id: str) -> str:
    return f"{MESSAGES}/{quote(message_id, safe='')}"


def _as_string(content: object) -> str:
    return msgspec.json.encode(content).decode()
