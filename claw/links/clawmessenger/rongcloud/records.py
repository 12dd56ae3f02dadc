"""The protobuf bodies of frames. A field that is None is not written."""

import zlib
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated, TypeVar

from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

from claw.links.clawmessenger.rongcloud.errors import Malformed
from claw.links.protobuf import read_record

MAX_PAGE_BYTES = 16 * 1024 * 1024  # over a hundred messages of the greatest size

STORED, COUNTED = 1, 2  # flags of a message: it stays in the history; it counts as unread
RECALL = "RC:RcCmd"  # the class name of a message that recalls another
CONTENT_CHANGED = 1  # the kind of change that is an edit

_Record = TypeVar("_Record", bound=BaseMessage)


class ConversationType(IntEnum):
    """RongCloud's number for a kind of chat."""

    PRIVATE = 1
    GROUP = 3
    ROOM = 4


@dataclass
class Reference(BaseMessage):
    """The message that an outgoing one quotes."""

    uid: Annotated[str, Field(1)] = ""
    sender: Annotated[str, Field(2)] = ""
    classname: Annotated[str, Field(3)] = ""


@dataclass
class Outgoing(BaseMessage):
    """A message to send. Its class name says what the JSON in `content` means."""

    flags: Annotated[int, Field(1)]
    classname: Annotated[str, Field(2)]
    content: Annotated[bytes, Field(3)]
    recipients: Annotated[list[str], Field(6)] = field(default_factory=list)
    config: Annotated[int, Field(9)] = 2
    unique_id: Annotated[int | None, Field(10)] = None
    reference: Annotated[Reference | None, Field(25)] = None


@dataclass
class Incoming(BaseMessage):
    """A message that was pushed or pulled."""

    sender: Annotated[str, Field(1)] = ""  # in our own private message, the peer
    conversation: Annotated[int, Field(2)] = 0
    group: Annotated[str, Field(3)] = ""
    classname: Annotated[str, Field(4)] = ""
    content: Annotated[bytes, Field(5)] = b""
    time: Annotated[int, Field(6)] = 0
    uid: Annotated[str, Field(9)] = ""
    sent_by_us: Annotated[bool, Field(10)] = False
    options: Annotated[int, Field(23)] = 0
    changes: Annotated[str, Field(24)] = ""  # JSON that says when it was last edited

    @property
    def wants_receipt(self) -> bool:
        return bool(self.options & 2)

    def age(self, now: int) -> float:
        """Seconds since it was sent."""
        return max(0, now - self.time) / 1000


@dataclass
class Notice(BaseMessage):
    """A push which says that there are messages to pull, or that a room has changed."""

    kind: Annotated[int, Field(1)] = 0
    time: Annotated[int, Field(2)] = 0
    room: Annotated[str, Field(3)] = ""


@dataclass
class Pull(BaseMessage):
    """A request for the private and group messages after these cursors."""

    inbox: Annotated[int, Field(1)]
    polling: Annotated[bool, Field(2)] = False
    include_sent: Annotated[bool, Field(4)] = True
    outbox: Annotated[int, Field(6)] = 0
    broadcast: Annotated[int, Field(7)] = 1
    compress: Annotated[bool, Field(9)] = True


@dataclass
class Page(BaseMessage):
    """The answer to a `Pull`. If it is `compressed`, the real page is in `gzipped`."""

    # Each is an `Incoming`, left encoded so that a bad one cannot spoil the page.
    messages: Annotated[list[bytes], Field(1)] = field(default_factory=list)
    cursor: Annotated[int, Field(2)] = 0
    finished: Annotated[bool, Field(3)] = False
    broadcast: Annotated[int, Field(4)] = 0
    compressed: Annotated[bool, Field(8)] = False
    gzipped: Annotated[bytes, Field(9)] = b""


@dataclass
class EditPull(BaseMessage):
    """A request for the private and group messages that were edited after a cursor."""

    cursor: Annotated[int, Field(1)]
    compress: Annotated[bool, Field(2)] = True
    kind: Annotated[int, Field(3)] = CONTENT_CHANGED


@dataclass
class Change(BaseMessage):
    """A message as it reads after a change."""

    kind: Annotated[int, Field(1)] = 0
    message: Annotated[bytes, Field(2)] = b""  # an `Incoming`


@dataclass
class EditPage(BaseMessage):
    """The answer to an `EditPull`, laid out like a `Page`. Each of its messages is a `Change`."""

    messages: Annotated[list[bytes], Field(1)] = field(default_factory=list)
    cursor: Annotated[int, Field(2)] = 0
    finished: Annotated[bool, Field(3)] = False
    compressed: Annotated[bool, Field(4)] = False
    gzipped: Annotated[bytes, Field(5)] = b""


@dataclass
class Join(BaseMessage):
    """A request to join a room."""

    placeholder: Annotated[int, Field(1)] = 1


@dataclass
class Joined(BaseMessage):
    """The answer to a `Join`."""

    time: Annotated[int, Field(3)] = 0


@dataclass
class RoomPull(BaseMessage):
    """A request for a room's messages after a cursor."""

    cursor: Annotated[int, Field(1)]
    count: Annotated[int, Field(2)]
    compress: Annotated[bool, Field(4)] = True


@dataclass
class RoomPage(BaseMessage):
    """The answer to a `RoomPull`, laid out like a `Page`."""

    messages: Annotated[list[bytes], Field(1)] = field(default_factory=list)
    cursor: Annotated[int, Field(2)] = 0
    compressed: Annotated[bool, Field(3)] = False
    gzipped: Annotated[bytes, Field(4)] = b""


@dataclass
class ReadReceipt(BaseMessage):
    """Marks group messages as read, under receipt scheme 4."""

    target: Annotated[str, Field(1)]
    conversation: Annotated[int, Field(2)]
    channel: Annotated[str, Field(3)] = ""
    read_type: Annotated[int, Field(4)] = 0
    uids: Annotated[list[str], Field(5)] = field(default_factory=list)


@dataclass
class GroupReceipt(BaseMessage):
    """Marks group messages as read, under receipt scheme 1."""

    uids: Annotated[list[str], Field(1)]


@dataclass
class UploadRequest(BaseMessage):
    """A request for an `UploadGrant`."""

    kind: Annotated[int, Field(1)]
    key: Annotated[str, Field(2)]
    kibibytes: Annotated[int, Field(7)]


@dataclass
class UploadGrant(BaseMessage):
    """The credentials for one upload, at each storage provider."""

    token: Annotated[str, Field(2)] = ""
    oss_key_id: Annotated[str, Field(6)] = ""
    oss_policy: Annotated[str, Field(7)] = ""
    oss_signature: Annotated[str, Field(8)] = ""
    oss_bucket: Annotated[str, Field(9)] = ""
    s3_credential: Annotated[str, Field(10)] = ""
    s3_algorithm: Annotated[str, Field(11)] = ""
    s3_date: Annotated[str, Field(12)] = ""
    s3_policy: Annotated[str, Field(13)] = ""
    s3_signature: Annotated[str, Field(14)] = ""
    s3_bucket: Annotated[str, Field(15)] = ""
    minio_authorization: Annotated[str, Field(20)] = ""
    minio_sha256: Annotated[str, Field(21)] = ""
    minio_date: Annotated[str, Field(22)] = ""
    minio_bucket: Annotated[str, Field(23)] = ""
    providers: Annotated[str, Field(25)] = ""  # as JSON text


@dataclass
class FileUrlRequest(BaseMessage):
    """A request for the address of an uploaded file."""

    kind: Annotated[int, Field(1)]
    key: Annotated[str, Field(2)]
    name: Annotated[str, Field(3)]


@dataclass
class FileUrl(BaseMessage):
    """The answer to a `FileUrlRequest`."""

    url: Annotated[str, Field(1)] = ""


_Page = TypeVar("_Page", Page, RoomPage, EditPage)


def decode(kind: type[_Record], data: bytes) -> _Record:
    try:
        return read_record(kind, data)
    except ValueError:
        raise Malformed("a record cannot be decoded") from None


def decode_page(kind: type[_Page], data: bytes) -> _Page:
    page = decode(kind, data)
    return decode(kind, _gunzip(page.gzipped)) if page.compressed else page


def _gunzip(data: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    try:
        plain = inflater.decompress(data, MAX_PAGE_BYTES)
    except zlib.error:
        raise Malformed("a page cannot be decompressed") from None
    if not inflater.eof:
        raise Malformed("a page is cut short or too large")
    return plain
