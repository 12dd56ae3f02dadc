"""Writing to a room: Matrix's side of the shared sender.

By default Synapse takes ten events from an account at once, and then one in five seconds. Edits, reactions
and redactions count too. So those go only while they leave room for answers, and previews leave the most.
"""

import secrets
from http import HTTPStatus
from typing import NamedTuple, NoReturn

import msgspec
import trio

from claw.core.keys import UNQUOTABLE, ChatKey
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable
from claw.delivery.markdown_html import to_html
from claw.delivery.offload import offload
from claw.links.matrix.api import Api, ApiError, path
from claw.links.matrix.events import BUTTONS, Json
from claw.links.matrix.rooms import Place, Rooms
from claw.links.reactions import commands_by_emoji, with_legend
from claw.links.sender import Draft, MessageApi
from claw.net.errors import NetError
from claw.net.http import Upload

MAX_TEXT_BYTES = 24_000  # as JSON, for each of a message's two forms; a whole event holds 65,536
FOR_ANSWERS = 3  # sends that reactions and tidying up leave
FOR_QUESTIONS = 7  # sends that previews leave: also enough for a question and its reactions
MAX_UNOFFERED = 16  # questions whose reactions wait; an older one has only its legend
TYPING_LASTS = 8_000  # milliseconds


class Posted(NamedTuple):
    """A message of the bot's."""

    room: str
    event: str


def split(markdown: str) -> list[str]:
    return split_markdown(markdown, MAX_TEXT_BYTES, _size, rendered=lambda part: _size(to_html(part)))


def _size(text: str) -> int:
    return len(msgspec.json.encode(encodable(text)))


class MatrixMessages(MessageApi[Posted]):
    """A bot's messages. It outlives connections, and each one gives it its `rooms`."""

    picture_types = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
    rooms: Rooms

    def __init__(self, api: Api) -> None:
        self._api = api
        self._askers = Recent[ChatKey, str]()  # whom the bot answered last in each group
        self._uploads = Recent[str, str](16)  # by key, so that a send that was put off does not upload again
        self._unoffered = Recent[Posted, list[str]](MAX_UNOFFERED)  # the emoji that each question still lacks
        self._asked = Wakeup()
        self._preview_salt = secrets.token_hex(8)

    @property
    def spares_previews(self) -> bool:
        return not self._api.allowance.spares(leaving=FOR_QUESTIONS)

    async def post(self, chat: ChatKey, draft: Draft) -> Posted:
        if draft.reply_to:
            self._askers[chat] = draft.reply_to.sender
        content, place = await _content(draft), await self.rooms.place_for(chat, self._askers.get(chat, ""))
        content |= _relation(place, draft.reply_to.id if draft.reply_to else "")
        # The server answers a repeated key with the first event, whatever the text. But a prompt that runs
        # again has a new preview, and an offer may come again in other words.
        key = draft.key + (self._preview_salt if draft.is_preview else draft.markdown * bool(draft.buttons))
        posted = Posted(place.room, await self._api.send(place.room, content, key=draft.key and key))
        if draft.buttons:
            self._unoffered[posted] = list(content[BUTTONS])
            self._asked.ring()
        return posted

    async def edit(self, chat: ChatKey, message: Posted, draft: Draft) -> None:
        self._unoffered.pop(message, None)
        content = await _content(draft)
        if not await self.rooms.is_fit(message.room, chat):
            raise ApiError(HTTPStatus.FORBIDDEN)
        relation = {"rel_type": "m.replace", "event_id": message.event}
        fallback = {"msgtype": "m.notice", "body": f"* {content['body']}"}  # a notice notifies nobody
        await self._api.send(message.room, fallback | {"m.new_content": content, "m.relates_to": relation})

    async def delete(self, chat: ChatKey, message: Posted) -> None:
        self._preview_salt = secrets.token_hex(8)
        await self._api.allowance.wait(leaving=FOR_ANSWERS)
        await self._api.put_event(path("rooms", message.room, "redact", message.event), {})

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        name, file, media_type = upload
        content = file if isinstance(file, bytes) else await trio.to_thread.run_sync(file.read)
        self._uploads[key] = url = (key and self._uploads.get(key)) or await self._api.upload(
            content, media_type
        )
        place = await self.rooms.place_for(chat, self._askers.get(chat, ""))
        message = {
            "msgtype": "m.image" if as_picture else "m.file",
            "body": name,
            "filename": name,
            "url": url,
        }
        info = {"info": {"mimetype": media_type, "size": len(content)}}
        await self._api.send(place.room, message | info | _relation(place, ""), key=key)

    async def show_typing(self, chat: ChatKey) -> None:
        if place := self.rooms.usual_place(chat):
            address = path("rooms", place.room, "typing", self.rooms.bot)
            await self._api.call("PUT", address, {"typing": True, "timeout": TYPING_LASTS})

    async def keep_offering(self) -> NoReturn:
        """Put each option's emoji under its question, newest question first, so that one tap answers it."""
        while True:
            await self._api.allowance.wait(leaving=FOR_ANSWERS)
            if not self._unoffered:
                await self._asked.wait()
                continue
            question = list(self._unoffered)[-1]
            emoji = self._unoffered[question]
            relation = {"rel_type": "m.annotation", "event_id": question.event, "key": emoji[0]}
            address = path("rooms", question.room, "send", "m.reaction")
            try:
                await self._api.put_event(address, {"m.relates_to": relation})
            except ApiError as error:
                if error.status == HTTPStatus.TOO_MANY_REQUESTS:
                    continue
            except NetError:
                pass  # the legend still says how to answer
            del emoji[0]
            if not emoji:
                self._unoffered.pop(question, None)


async def _content(draft: Draft) -> Json:
    markdown = encodable(with_legend(draft.markdown, draft.buttons, "!"))
    content: Json = {
        "msgtype": "m.notice" if draft.is_preview else "m.text",
        "body": markdown,
        "m.mentions": {},
    }
    if _size(html := await offload(to_html, markdown)) <= MAX_TEXT_BYTES and html:
        content |= {"format": "org.matrix.custom.html", "formatted_body": html}
    return content | ({BUTTONS: commands_by_emoji(draft.buttons)} if draft.buttons else {})


def _relation(place: Place, reply_to: str) -> Json:
    """What puts a message in its thread, and makes it a reply."""
    quoted = "" if place.is_detour or reply_to.startswith(UNQUOTABLE) else reply_to
    relation: Json = {"m.in_reply_to": {"event_id": quoted or place.thread}}
    if place.thread:
        relation |= {"rel_type": "m.thread", "event_id": place.thread, "is_falling_back": not quoted}
    return {"m.relates_to": relation} if quoted or place.thread else {}
