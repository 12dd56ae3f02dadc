"""What the outbox hands to links.

Durable items are stored as JSON under their tags, so tags and fields are part of the store's format.
"""

from typing import Literal

from msgspec import Struct

from claw.core.keys import MessageRef
from claw.core.turns import TokenUsage, ToolActivity

Ending = Literal["ignored", "expired", "refused", "answered", "failed", "stopped", "unknown"]


class Text(Struct, frozen=True, tag="text", omit_defaults=True):
    markdown: str
    reply_to: MessageRef | None = None
    ends: str = ""  # for a link with previews: the id of the message that this text ends


class File(Struct, frozen=True, tag="file", omit_defaults=True):
    """A staged copy, which the outbox deletes once it is confirmed or refused."""

    path: str
    name: str
    media_type: str  # judged by content
    size: int


class Ended(Struct, frozen=True, tag="ended", omit_defaults=True):
    """For a link with previews: a message's last state. Its reply, if it has one, follows as a `Text`."""

    ref: MessageRef
    ending: Ending
    markdown: str = ""  # that reply
    steps: tuple[ToolActivity, ...] = ()
    usage: TokenUsage | None = None


class AppResponse(Struct, frozen=True, tag="app_response", omit_defaults=True):
    """The answer to an `AppRequest`."""

    context: str
    outcome: Literal["ok", "not_found", "declined"]
    thread: str = ""  # the thread made or deleted; for a status, the current one
    threads: tuple[str, ...] = ()  # for a status: this chat's threads, newest first
    busy: bool = False
    facts: tuple[tuple[str, str], ...] = ()  # for a status: labels and values


class JoinRoom(Struct, frozen=True, tag="join_room"):
    room: str


class Typing(Struct, frozen=True):
    pass


class Receipt(Struct, frozen=True):
    """Marks a message as read."""

    ref: MessageRef


class Progress(Struct, frozen=True):
    """A prompt's whole state so far. One that arrives after its `Ended` is stale."""

    ref: MessageRef
    place: int = 0  # in line, from 1; 0 once it runs
    text: str = ""
    steps: tuple[ToolActivity, ...] = ()
    usage: TokenUsage | None = None


class Signal(Struct, frozen=True):
    """A discussion's frame, as JSON that fits in one message. It is revocable, and never stored."""

    body: bytes


Durable = Text | File | Ended | AppResponse | JoinRoom
Fleeting = Typing | Receipt | Progress
Outbound = Durable | Fleeting | Signal
