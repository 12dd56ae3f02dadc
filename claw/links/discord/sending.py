"""Writing to a Discord chat: its side of the shared sender."""

import hashlib
from contextlib import suppress

from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.link import SendTooLong
from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.delivery.buttons import in_rows
from claw.delivery.markdown_blocks import utf16_units
from claw.delivery.offload import offload
from claw.links.discord.api import Api, ApiError
from claw.links.discord.render import MAX_UNITS, render, split
from claw.links.discord.wire import Identified
from claw.links.sender import Draft, MessageApi
from claw.net.http import Upload

MAX_ROWS, MAX_LABEL = 5, 80  # of buttons, and of characters on one
_NO_EMBEDS, _SILENT = 1 << 2, 1 << 12  # with embeds, Discord would fetch any link that an answer names
_NO_PINGS = {"allowed_mentions": {"parse": [], "replied_user": False}}
_CANNOT_REPLY = 160002  # the bot may not read the channel's history


class DiscordMessages(MessageApi[str]):
    """A bot's messages. Discord itself shows a file as a picture if it is one."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._private = Recent[str, str]()  # each user's channel
        self.split = split

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        flags = _NO_EMBEDS | (_SILENT if draft.is_preview else 0)
        body = {**await _wording(draft), **_nonce(chat, draft.key), "flags": flags}
        # A press is no message, and the one that a thread began with is in the channel outside.
        if draft.reply_to and draft.reply_to.id.isdecimal() and draft.reply_to.id != chat.topic:
            body["message_reference"] = {"message_id": draft.reply_to.id, "fail_if_not_exists": False}
        try:
            return (await self._api.call("POST", f"{await self._path(chat)}/messages", Identified, body)).id
        except ApiError as error:
            if error.code == _CANNOT_REPLY and draft.reply_to:
                return await self.post(chat, replace(draft, reply_to=None))
            raise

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
        body = {**_NO_PINGS, **_nonce(chat, key), "attachments": [{"id": 0, "filename": upload[0]}]}
        await self._api.call("POST", f"{await self._path(chat)}/messages", object, body, upload)

    async def _call(self, method: str, chat: ChatKey, path: str, body: object = None) -> None:
        await self._api.call(method, f"{await self._path(chat)}/{path}", object, body)

    async def _path(self, chat: ChatKey) -> str:
        if chat.kind != "private":
            return f"/channels/{chat.topic or chat.peer}"
        if chat.peer not in self._private:
            self._private[chat.peer] = (await self._api.open_private_chat(chat.peer)).id
        return f"/channels/{self._private[chat.peer]}"


async def _wording(draft: Draft) -> dict[str, object]:
    if (
        utf16_units(content := await offload(render, draft.markdown)) > MAX_UNITS
    ):  # a heading was put before it
        raise SendTooLong
    rows = [{"type": 1, "components": list(map(_button, row))} for row in in_rows(draft.buttons, MAX_ROWS)]
    return {**_NO_PINGS, "content": content, "components": rows}


def _nonce(chat: ChatKey, key: str) -> dict[str, object]:
    """For a few minutes, Discord answers a repeat with the first message. A nonce has up to 25 characters."""
    nonce = hashlib.blake2s(f"{chat}{key}".encode(), digest_size=12).hexdigest()
    return {"nonce": nonce, "enforce_nonce": True} if key else {}


def _button(button: Button) -> object:
    return {"type": 2, "style": 2, "label": button.label[:MAX_LABEL], "custom_id": button.command}
