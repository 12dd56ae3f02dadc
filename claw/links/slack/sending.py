"""Writing to a Slack chat: the Web API's side of the shared sender."""

import html
import os
import re

from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable, read_blocks, utf16_units
from claw.links.sender import Draft, FormatRejected, MessageApi
from claw.links.slack.api import Api, ApiError
from claw.links.slack.events import thread_in
from claw.links.slack.wire import named
from claw.net.http import Upload

MAX_TEXT = 11_000  # of Slack's 12,000 characters
MAX_DIVIDERS = 20  # headings, rules and tables; each becomes a block, and a message can have 50
MAX_NOTIFICATION, MAX_LABEL = 300, 75  # characters
_SECTION = re.compile(r"(?s).{1,1499}(?:\n|\Z)|.{1500}")  # whole lines, within Slack's 3,000 even as emoji
_AS_WRITTEN = {"unfurl_links": "false", "unfurl_media": "false", "mrkdwn": "false"}
# Where a zero-width space keeps a mention from notifying anyone. No escape would do, since code shows those.
_IN_MENTION = re.compile(
    r"(?<=<)(?=@[A-Z]|!(here|channel|everyone|group|subteam))|(?<=\B@)(?=(here|channel|everyone)\b)"
)


def split(markdown: str) -> list[str]:
    return split_markdown(
        encodable(markdown), MAX_TEXT, lambda p: utf16_units(_quiet(p)), rendered=_by_blocks
    )


def _by_blocks(part: str) -> int:
    dividers = sum(block.kind in ("heading", "rule", "table") for block in read_blocks(part))
    return MAX_TEXT * dividers // MAX_DIVIDERS


class SlackMessages(MessageApi[str]):
    """A bot's messages, each known by its `ts`."""

    preview_gap = 1.5  # a workspace may edit some 50 messages a minute, and questions need a few of those

    def __init__(self, api: Api) -> None:
        self._api = api
        self._direct = Recent[str, str]()  # the channel of each person's private chat

    def place_for(self, chat: ChatKey, message: str) -> ChatKey:
        """A thread under a message of ours is no conversation of its own, but its answers belong in it."""
        return replace(chat, topic=chat.topic or thread_in(message))

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        return await self._write("chat.postMessage", chat, draft, thread_ts=chat.topic, **_AS_WRITTEN)

    async def edit(self, chat: ChatKey, message: str, draft: Draft) -> None:
        await self._write("chat.update", chat, draft, ts=message)

    async def delete(self, chat: ChatKey, message: str) -> None:
        await self._api.call("chat.delete", channel=await self._channel(chat), ts=message)

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        name, content, _ = upload
        size = len(content) if isinstance(content, bytes) else os.fstat(content.fileno()).st_size
        channel = await self._channel(chat)
        place = await self._api.call("files.getUploadURLExternal", filename=name, length=size)
        if (response := await self._api.session.upload(place.upload_url, {}, {"file": upload})).status != 200:
            raise ApiError("upload_refused", response)
        files = [{"id": place.file_id, "title": name}]
        await self._api.call(
            "files.completeUploadExternal", files=files, channel_id=channel, thread_ts=chat.topic
        )

    async def _write(self, method: str, chat: ChatKey, draft: Draft, **fields: str) -> str:
        fields["text"] = html.escape(_quiet(draft.markdown[:MAX_NOTIFICATION]), quote=False)
        try:
            channel = await self._channel(chat)
            return (await self._api.call(method, channel=channel, blocks=_blocks(draft), **fields)).ts
        except ApiError as error:
            if error.name.startswith("invalid_blocks") and not draft.is_plain:
                raise FormatRejected from None
            raise

    async def _channel(self, chat: ChatKey) -> str:
        if chat.kind == "private" and chat.peer not in self._direct:
            opened = await self._api.call("conversations.open", users=chat.peer)
            self._direct[chat.peer] = named(opened.channel).id
        return self._direct.get(chat.peer, chat.peer)


def _quiet(markdown: str) -> str:
    return _IN_MENTION.sub("\u200b", markdown)


def _blocks(draft: Draft) -> list[object]:
    text = _quiet(draft.markdown)
    blocks: list[object] = [{"type": "markdown", "text": text}]
    if draft.is_plain:
        blocks = [{"type": "section", "text": _plain(part)} for part in _SECTION.findall(text)]
    if draft.buttons:
        blocks.append({"type": "actions", "elements": list(map(_button, draft.buttons))})
    return blocks


def _button(button: Button) -> object:
    return {"type": "button", "text": _plain(button.label[:MAX_LABEL]), "value": button.command}


def _plain(text: str) -> object:
    return {"type": "plain_text", "text": text, "emoji": False}
