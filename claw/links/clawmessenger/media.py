"""The images and files that a message names."""

from claw.core.files import Attachment
from claw.links.clawmessenger.content import Content

_URL_FIELDS = {"RC:ImgMsg": "imageUri", "RC:GIFMsg": "remoteUrl", "RC:FileMsg": "fileUrl"}
FILE_CLASSES = frozenset(_URL_FIELDS)
FILE_MESSAGE = "file_message"


def attachments_in(classname: str, content: Content) -> tuple[Attachment, ...]:
    """One with no URL is kept, so that it is refused and not overlooked."""
    if classname == FILE_MESSAGE:
        return (_attachment(content.child("file"), "url", named=True),)
    if field := _URL_FIELDS.get(classname):
        # A photo's name, if it has one, is from before the app converted it.
        return (_attachment(content, field, named=classname == "RC:FileMsg"),)
    return tuple(_attachment(Content(entry), "url", named=True) for entry in content.items("attachments"))


def _attachment(content: Content, url_field: str, *, named: bool) -> Attachment:
    size = content.id("size")  # some apps write it as text
    name = content.text("name") if named else ""
    return Attachment(name, content.text(url_field).strip(), size=int(size) if size.isdecimal() else 0)
