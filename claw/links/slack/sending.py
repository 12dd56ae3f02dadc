"""Writing to a Slack chat: the Web API's side of the shared sender."""

import html
from functools import partial

from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.delivery.offload import offload
from claw.links.repeats import UnconfirmedSends
from claw.links.sender import Draft, FormatRejected, MessageApi
from claw.links.session import size_of
from claw.links.slack.api import Api, ApiError
from claw.links.slack.events import thread_in
from claw.links.slack.render import render
from claw.links.slack.wire import named
from claw.net.http import Upload

MAX_NOTIFICATION, MAX_LABEL = 300, 75  # characters
_AS_WRITTEN = {"unfurl_links": "false", "unfurl_media": "false", "mrkdwn": "false"}


class SlackMessages(MessageApi[str]):
    """A bot's messages, each known by its `ts`."""

    preview_gap = 1.5  # a workspace may edit some 50 messages a minute, and questions need a few of those

    def __init__(self, api: Api) -> None:
        self.unconfirmed = UnconfirmedSends(api.session.now)
        self._api = api
        self._direct = Recent[str, str]()  # the channel of each person's private chat

    def place_for(self, chat: ChatKey, message: str) -> ChatKey:
        """A thread under a message of ours is no conversation of its own, but its answers belong in it."""
        return replace(chat, topic=chat.topic or thread_in(message))

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        """Slack drops no repeats. So the key is the id of the first block, and a retry looks for it."""

        async def find(since: int) -> str:
            posts = await self._api.posts(await self._channel(chat), chat.topic, oldest=str(since))
            return next((post.ts for post in posts if post.has_block(draft.key)), "")

        send = partial(self._write, "chat.postMessage", chat, draft, thread_ts=chat.topic, **_AS_WRITTEN)
        return await self.unconfirmed.once(draft.key, send, find)

    async def edit(self, chat: ChatKey, message: str, draft: Draft) -> None:
        await self._write("chat.update", chat, replace(draft, key=""), ts=message)

    async def delete(self, chat: ChatKey, message: str) -> None:
        await self._api.call("chat.delete", channel=await self._channel(chat), ts=message)

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        to = {"channel_id": await self._channel(chat), "thread_ts": chat.topic}
        slot = await self._api.call("files.getUploadURLExternal", filename=upload[0], length=size_of(upload))
        if (response := await self._api.session.upload(slot.upload_url, {}, {"file": upload})).status != 200:
            raise ApiError("upload_refused", response)
        await self._api.call("files.completeUploadExternal", files=[{"id": slot.file_id}], **to)

    async def _write(self, method: str, chat: ChatKey, draft: Draft, **fields: str) -> str:
        blocks = [await offload(partial(render, is_plain=draft.is_plain, key=draft.key), draft.markdown)]
        if draft.buttons:
            blocks.append({"type": "actions", "elements": list(map(_button, draft.buttons))})
        fields["text"] = html.escape(draft.markdown[:MAX_NOTIFICATION], quote=False)  # so it cannot ping
        fields["channel"] = await self._channel(chat)
        try:
            return (await self._api.call(method, blocks=blocks, **fields)).ts
        except ApiError as error:
            if error.name.startswith("invalid_blocks") and not draft.is_plain:
                raise FormatRejected from None
            raise

    async def _channel(self, chat: ChatKey) -> str:
        if chat.kind == "private" and chat.peer not in self._direct:
            opened = await self._api.call("conversations.open", users=chat.peer)
            self._direct[chat.peer] = named(opened.channel).id
        return self._direct.get(chat.peer, chat.peer)


def _button(button: Button) -> object:
    label = {"type": "plain_text", "text": button.label[:MAX_LABEL], "emoji": False}
    return {"type": "button", "text": label, "value": button.command}
