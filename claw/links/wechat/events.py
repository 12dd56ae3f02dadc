"""Reading WeChat's messages as claw's events. A message is a list of items: texts, files and voice notes."""

import hashlib

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Message, Quote, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.links.quotable import FORGOTTEN, QuotableMessages
from claw.links.rest import field

FROM_USER, FROM_BOT = 1, 2  # the types of a message
TEXT, IMAGE, VOICE, FILE, VIDEO = 1, 2, 3, 4, 5  # the types of an item
ITEM_FIELDS = {
    TEXT: "text_item",
    IMAGE: "image_item",
    VOICE: "voice_item",
    FILE: "file_item",
    VIDEO: "video_item",
}
MAX_ID = 256  # characters; ids are stored
MAX_ITEMS = 4 * MAX_FILES  # that are read of one message


class Media(Struct, frozen=True, array_like=True):
    """Where an encrypted file is. As JSON, it is an attachment's `handle`."""

    url: str
    parameter: str  # names it at the CDN, if there is no `url`
    hex_key: str  # a picture's, which wins over the other
    base64_key: str


def read_event(
    wire: object, account: str, now: float, earlier: QuotableMessages
) -> Message | Unsupported | None:
    """None for a malformed message, for the bot's own, and for a group's, which it could not answer."""
    items = field(wire, "item_list", kind=list)[:MAX_ITEMS]
    sender = field(wire, "from_user_id", kind=str)
    ids = (id_in(wire, "message_id"), *(id_in(item, "msg_id") for item in items))
    message_id = next(filter(None, ids), "")
    if not (message_id and 0 < len(sender) <= MAX_ID) or field(wire, "group_id", kind=str):
        return None
    if field(wire, "message_type", kind=int) not in (0, FROM_USER):
        return None
    stamp = field(wire, "create_time_ms", kind=int)
    sent_at = stamp / 1000 if 0 < stamp < 2**53 else now
    chat, ref = ChatKey(account, "private", sender), MessageRef(message_id, sender, sent_at)
    content, age = content_of(items, sender), max(now - sent_at, 0)
    if not (content.text or content.attachments):
        return Unsupported(chat=chat, ref=ref, age=age)
    reference = next(filter(None, (field(item, "ref_msg", kind=dict) for item in items)), None)
    quote = _quote(reference, chat, earlier) if reference else None
    return Message(
        chat=chat, ref=ref, age=age, text=content.text, attachments=content.attachments, quote=quote
    )


def id_in(value: object, key: str) -> str:
    """An id, which comes as a number or as a string. Empty if there is none."""
    found = str(field(value, key, kind=int) or field(value, key, kind=str)).strip()
    return found if len(found) <= MAX_ID and found != "0" else ""


def content_of(items: list[object], sender: str) -> Quote:
    """The words and files in some items, in the form in which a later message would quote them."""
    texts = (field(item, "text_item", "text", kind=str) for item in items)
    files = filter(None, map(_attachment, items))
    return Quote(sender, "\n".join(filter(None, texts)), tuple(files))


def _attachment(item: object) -> Attachment | None:
    kind = field(item, "type", kind=int)
    body = field(item, ITEM_FIELDS.get(kind, ""), kind=dict)
    if kind == VOICE and (transcript := field(body, "text", kind=str).strip()):
        return Attachment("", is_voice=True, transcript=transcript)
    url, parameter, key = (
        field(body, "media", name, kind=str) for name in ("full_url", "encrypt_query_param", "aes_key")
    )
    if not (url or parameter):
        return None
    handle = msgspec.json.encode(Media(url, parameter, field(body, "aeskey", kind=str), key)).decode()
    name = "video.mp4" if kind == VIDEO else field(body, "file_name", kind=str)
    size = int(length) if (length := id_in(body, "len")).isdecimal() else 0
    return Attachment(name, handle=handle, size=size, is_voice=kind == VOICE)


def _quote(reference: object, chat: ChatKey, earlier: QuotableMessages) -> Quote:
    """Older phones send the quoted item itself, and newer ones only its id."""
    item = field(reference, "message_item", kind=dict)
    quoted_id = id_in(reference, "svr_id") or id_in(item, "msg_id")
    quote = content_of([item], chat.peer)
    if not (quote.text or quote.attachments):
        summary = field(reference, "title", kind=str).strip() or FORGOTTEN
        quote = earlier.find(chat, quoted_id) or Quote(chat.peer, summary)
    return replace(quote, text=_selection(quote.text, field(reference, "partial_text", kind=dict)))


def _selection(text: str, part: object) -> str:
    """The passage that the user has selected, or the whole text if its checksum fits none.

    It is named by its first and last characters, and by how many of each come before. Phones count the
    last ones either from the start of the text, or from within the passage.
    """
    first, last = field(part, "start", kind=str), field(part, "end", kind=str)
    start = _find(text, first, field(part, "startindex", kind=int), 0)
    for origin in (0, start + len(first)):
        end = _find(text, last, field(part, "endindex", kind=int), origin)
        passage = text[start : end + len(last)] if 0 <= start <= end else ""
        digest = hashlib.md5(passage.encode(), usedforsecurity=False).hexdigest()
        if passage and field(part, "quotemd5", kind=str).lower() in ("", digest):
            return passage
    return text


def _find(text: str, mark: str, skipped: int, origin: int) -> int:
    """Where `mark` stands after so many others of its kind, or -1."""
    if not (mark and 0 <= skipped < len(text)):
        return -1
    *before, rest = text[origin:].split(mark, skipped + 1)
    return len(text) - len(rest) - len(mark) if len(before) > skipped else -1
