"""Reading WeCom's callbacks as claw's events."""

from claw.core.files import Attachment
from claw.core.inbound import Forward, Message, Quote, Unsupported
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.links.wecom.mentions import without_mention
from claw.links.wecom.wire import Frame, text_at, value_at

MAX_ID = 256  # characters; ids are stored
_MEDIA = ("image", "file", "video")


def read_event(frame: Frame, account: str, now: float, bot_name: str = "") -> Message | Unsupported | None:
    """None for a callback that is not for claw, such as the opening of a chat, and for a malformed one."""
    is_group = frame.text("chattype") == "group"
    sender, message_id = frame.text("from", "userid"), frame.text("msgid")
    peer = frame.text("chatid") if is_group else sender
    if not all(0 < len(each) <= MAX_ID for each in (sender, message_id, peer)):
        return None
    chat = ChatKey(account, "group" if is_group else "private", peer)
    if frame.cmd == "aibot_event_callback":
        command, ref = card_field(frame, "event_key"), MessageRef(UNQUOTABLE + message_id, sender, now)
        return Message(chat=chat, ref=ref, text=command, pressed=True) if command else None
    if frame.cmd != "aibot_msg_callback":
        return None
    ref = MessageRef(message_id, sender, now)
    text, files = _words_and_files(frame.body)
    if not (text or files):
        return Unsupported(chat=chat, ref=ref)
    quoted_text, quoted_files = _words_and_files(value_at(frame.body, "quote"))
    # A quote names no author. In private, it can only be the sender or the bot. A group delivers no file, so
    # quoting one is the way to pass it on to the bot, and it counts as a forward.
    quote = Quote("", quoted_text) if is_group else Quote(sender, quoted_text, quoted_files)
    return Message(
        chat=chat,
        ref=ref,
        text=without_mention(text, bot_name) if is_group else text,
        quote=quote if quote.text or quote.attachments else None,
        forwards=(Forward("", "", quoted_files),) if is_group and quoted_files else (),
        attachments=files,
    )


def card_field(frame: Frame, name: str) -> str:
    """A field of a button's press. WeCom's SDK and its plugin look for them in different places."""
    if frame.text("event", "eventtype") != "template_card_event":
        return ""
    return frame.text("event", "template_card_event", name) or frame.text("event", name)


def key_and_url(handle: str) -> tuple[str, str]:
    key, _, url = handle.partition(" ")
    return key, url


def _words_and_files(content: object) -> tuple[str, tuple[Attachment, ...]]:
    items = value_at(content, "mixed", "msg_item")
    words, files = [], []
    for item in items if isinstance(items, list) else [content]:
        kind = text_at(item, "msgtype")
        if kind == "text":
            words.append(text_at(item, kind, "content"))
        elif kind == "voice" and (transcript := text_at(item, kind, "content").strip()):
            files.append(Attachment("", is_voice=True, transcript=transcript))
        elif kind in _MEDIA and (url := text_at(item, kind, "url")):
            files.append(Attachment("", handle=f"{text_at(item, kind, 'aeskey').strip()} {url}"))
    return "\n".join(filter(None, words)), tuple(files)
