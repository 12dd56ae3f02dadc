"""What a person's message holds: its words and files, the message that it quotes, or those that it forwards.

The sender's app writes all of it, names included. Nothing here does I/O, so a URL is only ever listed.
"""

import binascii
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from claw.core.errors import ClawError
from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Forward, Quote
from claw.links.clawmessenger.content import FILE_MESSAGE, Content

MAX_NAME_LENGTH = 64

# RongCloud's class names for what people send.
TEXT_CLASSES = frozenset({"RC:TxtMsg", "RC:ReferenceMsg"})
_LINK, _VOICE, _INLINE_VOICE, _LOCATION = "RC:ImgTextMsg", "RC:HQVCMsg", "RC:VcMsg", "RC:LBSMsg"
_PICTURE_URLS = {"RC:ImgMsg": "imageUri", "RC:GIFMsg": "remoteUrl"}
_FILE_URLS = {"RC:FileMsg": "fileUrl", "RC:SightMsg": "sightUrl"}
# Merged forwards, each with the name of the file that may hold its messages.
MERGED = {"RC:CombineMsg": "forwarded-messages.html", "RC:CombineV2Msg": "forwarded-messages.json"}
PERSON_CLASSES = TEXT_CLASSES | {
    _LINK,
    _VOICE,
    _INLINE_VOICE,
    _LOCATION,
    *_PICTURE_URLS,
    *_FILE_URLS,
    *MERGED,
}


def read_text(classname: str, content: Content) -> str | None:
    """A message's words, or None if it is of a kind that has none. Those have other things in `content`."""
    if classname == _LINK:
        title, url = content.text("title"), content.text("url").strip()
        heading = f"[{title}]({url})" if title and url else title or url
        return "\n".join(filter(None, [heading, content.text("content")])) or None
    has_words = classname in TEXT_CLASSES and isinstance(content.get("content"), str)
    return content.text("content") if has_words else None


def read_attachments(classname: str, content: Content) -> tuple[Attachment, ...]:
    """A message's files. One with no URL is kept, so that it is refused rather than overlooked."""
    if classname == FILE_MESSAGE:
        return (_file(content.child("file"), "url"),)
    if classname in _FILE_URLS:
        return (_file(content, _FILE_URLS[classname]),)
    if classname in _PICTURE_URLS:  # a photo's name, if it has one, is from before the app converted it
        return (_file(content, _PICTURE_URLS[classname], named=False),)
    if classname in (_VOICE, _INLINE_VOICE):
        url, transcript = content.text("remoteUrl").strip(), content.child("sttInfo").text("text").strip()
        sound = content.text("content") if classname == _INLINE_VOICE else ""
        return (Attachment("", url, handle=sound, is_voice=True, transcript=transcript),)
    entries = content.items("attachments")[: MAX_FILES + 1]  # enough for the prompt to be refused as too many
    return tuple(_file(Content(entry), "url") for entry in entries)


@asynccontextmanager
async def open_inline(handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
    """A `Download` for the older kind of voice note, which has no URL: its handle is its sound, in base64."""
    try:
        sound = binascii.a2b_base64(handle)
    except ValueError:
        raise ClawError("the voice note is damaged; record it again") from None

    async def chunks() -> AsyncIterator[bytes]:
        yield sound

    yield chunks()


def read_name(content: Content, user: str) -> str:
    """What a message's author calls themselves, or else their id."""
    return content.child("user").text("name").strip()[:MAX_NAME_LENGTH] or user


def read_quote(content: Content, own_id: str) -> Quote | None:
    quoted, sender = content.child("referMsg"), content.id("referMsgUserId")
    if not quoted.fields:
        return None
    classname = content.text("objName") or ("RC:ImgMsg" if quoted.text("imageUri") else "RC:TxtMsg")
    if forwards := read_forwards(classname, quoted):
        text = "\n".join(": ".join(filter(None, [each.author, each.text])) for each in forwards)
        files = tuple(file for each in forwards for file in each.attachments)
    else:
        text, files = read_material(classname, quoted)
    return Quote(sender, text, files, is_ours=sender == own_id) if text or files else None


def read_forwards(classname: str, content: Content) -> tuple[Forward, ...]:
    """What a merged forward holds, or nothing for any other message."""
    if classname not in MERGED:
        return ()
    from claw.links.clawmessenger.forwards import read_merged

    return read_merged(classname, content)


def read_material(classname: str, content: Content) -> tuple[str, tuple[Attachment, ...]]:
    """A quoted or forwarded message. One that claw cannot read leaves a trace."""
    text, files = read_text(classname, content), read_attachments(classname, content)
    if text is None and not files:
        text = f"[{classname[:MAX_NAME_LENGTH] or 'a message'}, which claw cannot read]"
    return text or "", files


def _file(content: Content, url_field: str, *, named: bool = True) -> Attachment:
    size = content.id("size")  # some apps write it as text
    name = content.text("name") if named else ""
    return Attachment(name, content.text(url_field).strip(), size=int(size) if size.isdecimal() else 0)
