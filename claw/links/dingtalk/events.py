"""Reading DingTalk's messages as claw's events."""

from claw.core.files import Attachment
from claw.core.inbound import Message, Quote, Unsupported
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.links.dingtalk.render import tapped_command
from claw.links.quotable import FORGOTTEN
from claw.links.rest import Json, as_object, field

MAX_ID = 256  # characters; ids are stored
MAX_CARD_DEPTH = 8


def seconds_at(data: Json, key: str) -> float:
    """A time as Unix seconds, or 0 if there is none. DingTalk gives milliseconds."""
    digits = str(field(data, key, kind=int) or field(data, key, kind=str))
    return int(digits) / 1000 if digits.isdecimal() and len(digits) < 16 else 0


def is_outsider(chat: ChatKey) -> bool:
    """Whether it is a private chat with someone who has no staff id, and whom only a webhook reaches."""
    return chat.kind == "private" and chat.peer.startswith("$:")


def read_event(data: Json, account: str, now: float) -> Message | Unsupported | None:
    """None for a malformed message."""
    sender = _text(data, "senderStaffId") or _text(data, "senderId")
    is_group = data.get("conversationType") not in ("1", 1)
    message_id, peer = _text(data, "msgId"), _text(data, "conversationId") if is_group else sender
    # A staff id is unique only in its organization, and a group can have people from several.
    if len({_text(data, "senderCorpId"), _text(data, "chatbotCorpId")} - {""}) > 1:
        sender = _text(data, "senderId")
        peer = peer if is_group else sender
    if not all(0 < len(each) <= MAX_ID for each in (sender, message_id, peer)):
        return None
    chat = ChatKey(account, "group" if is_group else "private", peer)
    sent_at = seconds_at(data, "createAt") or now
    ref, age = MessageRef(message_id, sender, sent_at), max(now - sent_at, 0)
    content = _content(data)
    text, files = _words_and_files(_text(data, "msgtype"), content)
    name = _text(data, "senderNick")
    if command := tapped_command(text):
        ref = MessageRef(UNQUOTABLE + message_id, sender, sent_at)
        return Message(chat=chat, ref=ref, age=age, text=command, pressed=True, sender_name=name)
    if not (text or files or (data.get("msgtype") == "text" and content)):  # that last is a bare mention
        return Unsupported(chat=chat, ref=ref, age=age)
    return Message(
        chat=chat,
        ref=ref,
        age=age,
        wants_receipt=True,
        text=text,
        quote=_quote(quoted_in(data), data),
        attachments=files,
        sender_name=name,
        chat_title=_text(data, "conversationTitle"),
    )


def quoted_in(data: Json) -> Json:
    return as_object(_content(data).get("repliedMsg"))


def _content(data: Json) -> Json:
    return as_object(data.get("content")) | as_object(data.get("text"))


def _text(value: object, key: str) -> str:
    return field(value, key, kind=str)


def _quote(quoted: Json, data: Json) -> Quote | None:
    """It names its author only by the opaque id. A quote of the bot's own Markdown may have no words."""
    content = as_object(quoted.get("content")) or {"text": quoted.get("content") or quoted.get("text")}
    text, files = _words_and_files(_text(quoted, "msgType"), content)
    text, author = text or _card_words(content.get("cardContent")).strip(), _text(quoted, "senderId")
    is_ours = bool(author) and author == data.get("chatbotUserId")
    return Quote(author, text if text or files else FORGOTTEN, files, is_ours) if quoted else None


def _card_words(nodes: object, depth: int = 0) -> str:
    """A card is a tree, with its words in the leaves. Any other node ends a line."""
    words = ""
    for node in nodes if isinstance(nodes, list) and depth < MAX_CARD_DEPTH else ():
        if _text(node, "elementType") == "TEXT":
            words += _text(node, "value")
        elif line := _card_words(field(node, "children", kind=list), depth + 1).strip():
            words += f"{line}\n"
    return words


def _words_and_files(kind: str, content: Json) -> tuple[str, tuple[Attachment, ...]]:
    if kind == "audio":
        transcript, code = _text(content, "recognition").strip(), _text(content, "downloadCode")
        voice = Attachment("", handle=code, is_voice=True, transcript=transcript)
        return "", (voice,) if transcript or code else ()
    # A rich text is a row of pieces, with its line breaks among them. Any other message is like one piece.
    pieces = field(content, "richText", kind=list) or [content]
    words = "".join(_text(each, "text") or _text(each, "content") for each in pieces)
    codes = ((each, _text(each, "downloadCode") or _text(each, "pictureDownloadCode")) for each in pieces)
    unnamed = "video.mp4" if kind == "video" else ""
    files = tuple(Attachment(_text(each, "fileName") or unnamed, handle=code) for each, code in codes if code)
    return words.strip(), files
