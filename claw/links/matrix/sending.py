"""Writing to a room: Matrix's side of the shared sender."""

import secrets
from http import HTTPStatus
from typing import NamedTuple

import trio

from claw.core.files import PICTURE_TYPES
from claw.core.keys import UNQUOTABLE, ChatKey
from claw.core.recent import Recent
from claw.delivery.markdown_blocks import encodable
from claw.delivery.markdown_html import json_size, to_html
from claw.delivery.offload import offload
from claw.links.matrix.api import FOR_QUESTIONS, Api, ApiError
from claw.links.matrix.events import BUTTONS
from claw.links.matrix.rooms import Place, Rooms
from claw.links.reactions import ReactionQueue, commands_by_emoji, with_legend
from claw.links.rest import Json, path
from claw.links.sender import Draft, MessageApi
from claw.net.http import Response, Upload

MAX_TEXT_BYTES = 24_000  # as JSON, for each of a message's two forms; a whole event holds 65,536


class Posted(NamedTuple):
    """A message of the bot's."""

    room: str
    event: str


class MatrixMessages(MessageApi[Posted]):
    """A bot's messages. It outlives connections, and each one gives it its `rooms`."""

    picture_types = PICTURE_TYPES
    rooms: Rooms

    def __init__(self, api: Api) -> None:
        self.reactions = ReactionQueue[Posted]()
        self._api = api
        self._askers = Recent[ChatKey, str]()  # whom the bot answered last in each chat
        self._uploads = Recent[str, str](16)  # by key, so that a send that was put off does not upload again
        self._preview_salt = secrets.token_hex()

    @property
    def spares_previews(self) -> bool:
        return not self._api.allowance.spares(leaving=FOR_QUESTIONS)

    async def post(self, chat: ChatKey, draft: Draft) -> Posted:
        if draft.reply_to:
            self._askers[chat] = draft.reply_to.sender
        content, place = await _content(draft), await self.rooms.safe_place(chat, self._askers.get(chat, ""))
        content |= _relation(place, draft.reply_to.id if draft.reply_to else "")
        # The server answers a repeated key with the first event, whatever the text. But a prompt that runs
        # again needs a new preview, and an offer may come again in other words.
        key = draft.key and draft.key + (self._preview_salt if draft.is_preview else draft.markdown)
        posted = Posted(place.room, await self._api.send(place.room, content, key=key))
        if draft.buttons:
            self.reactions.add(posted, content[BUTTONS])
        return posted

    async def edit(self, chat: ChatKey, message: Posted, draft: Draft) -> None:
        self.reactions.drop(message)
        content, relation = await _content(draft), {"rel_type": "m.replace", "event_id": message.event}
        if not await self.rooms.is_fit(message.room, chat):
            raise ApiError(Response(HTTPStatus.FORBIDDEN, b""))
        fallback = {"msgtype": "m.notice", "body": f"* {content['body'][:500]}"}  # a notice notifies nobody
        await self._api.send(message.room, fallback | {"m.new_content": content, "m.relates_to": relation})

    async def delete(self, chat: ChatKey, message: Posted) -> None:
        self._preview_salt = secrets.token_hex()
        await self._api.wait_for_spare()
        await self._api.put_event(path("rooms", message.room, "redact", message.event), {})

    async def react(self, message: Posted, emoji: str) -> None:
        relation = {"rel_type": "m.annotation", "event_id": message.event, "key": emoji}
        address = path("rooms", message.room, "send", "m.reaction")
        await self._api.put_event(address, {"m.relates_to": relation})

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        name, file, media_type = upload
        data = file if isinstance(file, bytes) else await trio.to_thread.run_sync(file.read)
        self._uploads[key] = (key and self._uploads.get(key)) or await self._api.upload(data, media_type)
        content: Json = {"msgtype": "m.image" if as_picture else "m.file", "body": name, "filename": name}
        content |= {"url": self._uploads[key], "info": {"mimetype": media_type, "size": len(data)}}
        place = await self.rooms.safe_place(chat, self._askers.get(chat, ""))
        await self._api.send(place.room, content | _relation(place, ""), key=key)

    async def show_typing(self, chat: ChatKey) -> None:
        if room := self.rooms.usual_place(chat).room:
            address = path("rooms", room, "typing", self.rooms.bot)
            await self._api.call("PUT", address, {"typing": True, "timeout": 8000})


async def _content(draft: Draft) -> Json:
    body = encodable(with_legend(draft.markdown, draft.buttons, "!"))
    content: Json = {"msgtype": "m.notice" if draft.is_preview else "m.text", "body": body, "m.mentions": {}}
    if (html := await offload(to_html, body)) and json_size(html) <= MAX_TEXT_BYTES:
        content |= {"format": "org.matrix.custom.html", "formatted_body": html}
    return content | ({BUTTONS: commands_by_emoji(draft.buttons)} if draft.buttons else {})


def _relation(place: Place, reply_to: str) -> Json:
    """What puts a message in its thread, and makes it a reply."""
    quoted = "" if place.is_detour or reply_to.startswith(UNQUOTABLE) else reply_to
    relation: Json = {"m.in_reply_to": {"event_id": quoted or place.thread}}
    if place.thread:
        relation |= {"rel_type": "m.thread", "event_id": place.thread, "is_falling_back": not quoted}
    return {"m.relates_to": relation} if quoted or place.thread else {}
