"""Slack's JSON, as far as claw reads it."""

from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

Ts = Annotated[str, Meta(pattern=r"\A[0-9]{1,12}(\.[0-9]{1,6})?\Z")]


class File(Struct, frozen=True):
    """An upload, a snippet or a voice clip. From another organisation, only its id may come at first."""

    id: str = ""
    name: str | None = None
    size: int | None = None
    subtype: str | None = None
    mode: str = ""
    url_private_download: str = ""
    transcription: Any = None  # of a voice clip


class Card(Struct, frozen=True):
    """One of a message's `attachments`: a shared message, a pasted table, a link's preview or an alert."""

    text: str | None = None
    author_name: str | None = None
    is_share: bool = False  # it was forwarded
    is_msg_unfurl: bool = False  # it was forwarded, or its link was pasted
    files: tuple[File, ...] = ()
    blocks: Any = None
    message_blocks: Any = None


class Post(Struct, frozen=True):
    """A message, or the event that one was changed or deleted. Its `ts` is its time and its id."""

    ts: Ts
    type: str = ""
    edited: Any = None
    channel: str = ""
    subtype: str | None = None
    user: str | None = None
    bot_id: str | None = None
    text: str | None = None
    blocks: Any = None
    files: tuple[File, ...] = ()
    attachments: tuple[Card, ...] = ()
    thread_ts: str | None = None
    parent_user_id: str | None = None
    root: "Post | None" = None  # of a reply that was also sent to the channel
    latest_reply: Ts = "0"
    message: "Post | None" = None
    previous_message: "Post | None" = None

    @property
    def sender(self) -> str:
        return self.user or self.bot_id or ""

    @property
    def thread(self) -> str:
        """The `ts` of the message that it replies to, if any. A thread's first message names itself."""
        return self.thread_ts if self.thread_ts and self.thread_ts != self.ts else ""

    def has_block(self, block_id: str) -> bool:
        return any(isinstance(each, dict) and each.get("block_id") == block_id for each in self.blocks or ())


class Named(Struct, frozen=True):
    """A user, a bot or a channel."""

    id: str = ""
    name: str = ""
    real_name: str = ""
    app_id: str = ""
    user: str = ""  # the other person, in a direct message


class Press(Struct, frozen=True):
    """The payload of a button's press."""

    user: Named
    channel: Named
    message: Post
    actions: tuple[dict[str, Any]]


class Envelope(Struct, frozen=True):
    """Whatever comes over the socket."""

    type: str = ""
    envelope_id: str = ""
    payload: dict[str, Any] = {}
    reason: str = ""  # of a `disconnect`
    num_connections: int = 1  # of a `hello`


class Reply(Struct, frozen=True):
    """The answer to a call. Each method fills in a few of the fields."""

    ok: bool
    error: str = ""
    scopes: str = ""  # the token's, from a header
    url: str = ""
    ts: str = ""
    user_id: str = ""
    bot_id: str = ""
    upload_url: str = ""
    file_id: str = ""
    user: Named | str = ""  # a name or an id where it is a string
    channel: Named | str = ""
    channels: tuple[Named, ...] = ()
    bot: Named = Named()
    file: File = File()
    messages: tuple[Raw, ...] = ()  # read one by one, so that a strange one spoils no other
    response_metadata: dict[str, Any] = {}


def named(field: Named | str) -> Named:
    return field if isinstance(field, Named) else Named(field)


def position(ts: str) -> int:
    """A `ts` in microseconds, without a float's rounding."""
    return int(Decimal(ts) * 10**6)
