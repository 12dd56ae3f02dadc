"""Writing to a Feishu chat: the Open API's side of the shared sender."""

import hashlib
import secrets

import msgspec
from msgspec import Struct

from claw.core.files import PICTURE_TYPES
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.core.outbound import Button
from claw.core.recent import Recent
from claw.delivery.offload import offload
from claw.links.feishu import audit
from claw.links.feishu.api import BAD_CONTENT, MESSAGES, NO_REPLY, SCREENED, Api, ApiError, message_path
from claw.links.feishu.events import ButtonValue
from claw.links.feishu.receiving import KnownMessages
from claw.links.feishu.render import Element, card, plain, render
from claw.links.sender import Draft, FormatRejected, MessageApi
from claw.net.http import Upload

_CARD = "interactive"  # the type of such a message


class _Sent(Struct):
    """Feishu's answer to a new message."""

    message_id: str


class FeishuMessages(MessageApi[str]):
    """An app's messages. A formatted one is a card, and only a card can be edited or have buttons."""

    picture_types = PICTURE_TYPES
    plain_is_editable = False

    def __init__(self, api: Api, known: KnownMessages) -> None:
        self._api = api
        self._known = known
        self._audited = Recent[str, None]()  # cards that had to be masked, as their next edit will be

    @property
    def spares_previews(self) -> bool:
        return self._api.is_out_of_quota

    async def post(self, chat: ChatKey, draft: Draft) -> str:
        if draft.is_plain:
            return await self._post_text(chat, draft)
        try:
            return await self._post_card(chat, draft)
        except ApiError as error:
            if error.code in BAD_CONTENT:
                raise FormatRejected(error.code) from None
            raise

    async def _post_text(self, chat: ChatKey, draft: Draft) -> str:
        text = plain(draft.markdown)
        try:
            return await self._post(chat, "text", {"text": text}, draft.key, draft.reply_to)
        except ApiError as error:
            if error.code not in SCREENED or (masked := await offload(audit.mask, text)) == text:
                raise
        content = {"text": f"{masked}\n\n{audit.NOTE}"}
        return await self._post(chat, "text", content, _masked_key(draft), draft.reply_to)

    async def _post_card(self, chat: ChatKey, draft: Draft) -> str:
        elements = await offload(render, draft.markdown)
        elements += [_button(chat, button) for button in draft.buttons]
        try:
            return await self._post(chat, _CARD, card(elements), draft.key, draft.reply_to)
        except ApiError as error:
            if error.code not in SCREENED or (masked := await _for_audit(elements)) == elements:
                raise
        message = await self._post(chat, _CARD, card(masked), _masked_key(draft), draft.reply_to)
        self._audited[message] = None
        return message

    async def edit(self, chat: ChatKey, message: str, draft: Draft) -> None:
        elements = await offload(render, draft.markdown)
        if message not in self._audited:
            try:
                await self._patch(message, elements)
                return
            except ApiError as error:
                if error.code not in SCREENED or await _for_audit(elements) == elements:
                    raise
            self._audited[message] = None
        await self._patch(message, await _for_audit(elements))

    async def _patch(self, message: str, elements: list[Element]) -> None:
        body = {"content": _as_string(card(elements))}
        await self._api.call("PATCH", message_path(message), body, reply=object)

    async def delete(self, chat: ChatKey, message: str) -> None:
        await self._api.call("DELETE", message_path(message), reply=object)

    async def post_file(self, chat: ChatKey, upload: Upload, key: str, *, as_picture: bool) -> None:
        kind = "image" if as_picture else "file"
        form = {"image_type": "message"} if as_picture else {"file_type": "stream", "file_name": upload[0]}
        try:
            uploaded = await self._api.upload(f"/im/v1/{kind}s", form, {kind: upload})
        except ApiError as error:
            if as_picture and not error.is_temporary:  # such as one with too many pixels
                raise FormatRejected(error.code) from None
            raise
        await self._post(chat, kind, {f"{kind}_key": uploaded.get(f"{kind}_key")}, key)

    async def _post(
        self, chat: ChatKey, kind: str, content: object, key: str, reply_to: MessageRef | None = None
    ) -> str:
        """Reply to the first target that takes a reply, or else send a message that replies to none."""
        key = key or secrets.token_hex()
        body = {"msg_type": kind, "content": _as_string(content)}
        quoted = [reply_to.id] if reply_to and not reply_to.id.startswith(UNQUOTABLE) else []
        for target in dict.fromkeys([*quoted, *self._known.reply_targets(chat.topic)]):
            reply = {**body, "reply_in_thread": bool(chat.topic), "uuid": _uuid(key, kind, "reply")}
            try:
                return await self._create(f"{message_path(target)}/reply", reply)
            except ApiError as error:
                if error.code not in NO_REPLY:
                    raise
        id_type = "open_id" if chat.kind == "private" else "chat_id"
        fresh = {**body, "receive_id": chat.peer, "uuid": _uuid(key, kind, "fresh")}
        return await self._create(f"{MESSAGES}?receive_id_type={id_type}", fresh)

    async def _create(self, path: str, body: object) -> str:
        sent = await self._api.call("POST", path, body, reply=_Sent)
        self._known.is_ours[sent.message_id] = True
        return sent.message_id


async def _for_audit(elements: list[Element]) -> list[Element]:
    """A card's elements as the audit will take them, with a note if that changes them."""
    masked = [await _masked(each) for each in elements]
    return elements if masked == elements else [*masked, {"tag": "markdown", "content": audit.NOTE}]


async def _masked(element: Element) -> Element:
    if element["tag"] == "button":
        return element | {"text": await _masked(element["text"])}
    return element | {"content": await offload(audit.mask, element["content"])}


def _masked_key(draft: Draft) -> str:
    """A key of its own, or Feishu might drop the masked message as a repeat of the refused one."""
    return draft.key and f"{draft.key}:masked"


def _button(chat: ChatKey, button: Button) -> Element:
    value = ButtonValue(button.command, "private" if chat.kind == "private" else "group", chat.topic)
    return {
        "tag": "button",
        "text": {"tag": "plain_text", "content": button.label},
        "type": "default",
        "behaviors": [{"type": "callback", "value": value}],
    }


def _uuid(*parts: str) -> str:
    """The id by which Feishu drops a repeat. A fallback has its own, or it would count as one."""
    return hashlib.blake2s("\0".join(parts).encode(), digest_size=16).hexdigest()


def _as_string(content: object) -> str:
    return msgspec.json.encode(content).decode()
