"""Writing to a Discord chat: its side of the shared sender."""

import hashlib
from contextlib import suppress
from functools import partial

from claw.core.keys import ChatKey
from claw.core.link import SendTooLong
from claw.core.outbound import STOP_TASK, Button
from claw.core.recent import Recent
from claw.delivery.buttons import in_rows
from claw.delivery.markdown_blocks import utf16_units
from claw.delivery.offload import offload
from claw.links.discord.api import Api, ApiError
from claw.links.discord.render import MAX_UNITS, render, split
from claw.links.discord.wire import Identified
from claw.links.opened_threads import OpenedThreads
from claw.links.sender import ChatApiError, Draft, MessageApi
from claw.net.http import Upload

MAX_ROWS, MAX_LABEL = 5, 80  # of buttons, and of characters on one
_NO_EMBEDS, _SILENT = 1 << 2, 1 << 12  # with embeds, Discord would fetch any link that an answer names
_NO_PINGS = {"allowed_mentions": {"parse": [], "replied_user": False}}
_CANNOT_REPLY = 160002  # the bot may not read the channel's history
_CLOSED = (10003, 50001, 50083, 160005)  # a channel that is deleted, out of reach, archived or locked
Fields = dict[str, object]


class DiscordMessages(MessageApi[str]):
    """A bot's messages. Discord itself shows a file as a picture if it is one."""

    def __init__(self, api: Api, threads: OpenedThreads) -> None:
        self._api = api
        self._threads = threads
        self._private = Recent[str, str]()  # each user's channel
        self.split = split

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        body = {**await _wording(draft), "flags": _NO_EMBEDS | (_SILENT if draft.is_preview else 0)}

        async def send_to(place: ChatKey) -> str:
            # A press is no message, and the one that a thread began with is in the channel outside.
            quoted = draft.reply_to.id if draft.reply_to and place == chat else ""
            if quoted.isdecimal() and quoted != chat.topic:
                reference = {"message_reference": {"message_id": quoted, "fail_if_not_exists": False}}
                try:
                    return await self._create(place, body | reference, draft.key)
                except ApiError as error:
                    if error.code != _CANNOT_REPLY:
                        raise
            return await self._create(place, body, draft.key)

        if draft.is_preview:  # it could not be edited anywhere else
            return await send_to(chat)
        asker = draft.reply_to.sender if draft.reply_to else ""
        return await self._threads.send(chat, asker, send_to, _means_closed)

    async def edit(self, chat: ChatKey, message: str, draft: Draft) -> None:
        await self._call("PATCH", chat, f"messages/{message}", await _wording(draft))

    async def delete(self, chat: ChatKey, message: str) -> None:
        await self._call("DELETE", chat, f"messages/{message}")

    async def remove_buttons(self, chat: ChatKey, message: str) -> None:
        await self._call("PATCH", chat, f"messages/{message}", {**_NO_PINGS, "components": []})

    async def show_typing(self, chat: ChatKey) -> None:
        with suppress(ApiError):  # its rate limit is its own, and must not pause the chat's answers
            await self._call("POST", chat, "typing")

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        body: Fields = {**_NO_PINGS, "attachments": [{"id": 0, "filename": upload[0]}]}
        send_to = partial(self._create, body=body, key=key, file=upload)
        await self._threads.send(chat, "", send_to, _means_closed)

    async def _create(self, chat: ChatKey, body: Fields, key: str, file: Upload | None = None) -> str:
        if key:  # for a few minutes, Discord answers a repeat with the first message
            nonce = hashlib.blake2s(f"{chat}{key}".encode(), digest_size=12).hexdigest()  # 25 characters fit
            body = body | {"nonce": nonce, "enforce_nonce": True}
        return (await self._api.call("POST", f"{await self._path(chat)}/messages", Identified, body, file)).id

    async def _call(self, method: str, chat: ChatKey, path: str, body: object = None) -> None:
        await self._api.call(method, f"{await self._path(chat)}/{path}", object, body)

    async def _path(self, chat: ChatKey) -> str:
        if chat.kind != "private":
            return f"/channels/{chat.topic or chat.peer}"
        if chat.peer not in self._private:
            self._private[chat.peer] = (await self._api.open_private_chat(chat.peer)).id
        return f"/channels/{self._private[chat.peer]}"


async def _wording(draft: Draft) -> Fields:
    content, buttons = await offload(render, draft.markdown), draft.buttons
    if utf16_units(content) > MAX_UNITS:  # a heading was put before it
        raise SendTooLong
    if draft.is_preview and draft.reply_to:  # in a server, where typing it would take a mention
        buttons = (Button("⏹ !stop", STOP_TASK + draft.reply_to.code),)
    rows = [{"type": 1, "components": list(map(_button, row))} for row in in_rows(buttons, MAX_ROWS)]
    return {**_NO_PINGS, "content": content, "components": rows}


def _means_closed(error: ChatApiError) -> bool:
    return isinstance(error, ApiError) and error.code in _CLOSED


def _button(button: Button) -> object:
    return {"type": 2, "style": 2, "label": button.label[:MAX_LABEL], "custom_id": button.command}
