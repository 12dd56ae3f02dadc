"""What the outbox hands to links.

Durable items are stored as JSON under their tags, so tags and fields are part of the store's format.
"""

from typing import Literal

from msgspec import Struct

from claw.core.keys import MessageRef


class Text(Struct, frozen=True, tag="text", omit_defaults=True):
    markdown: str
    reply_to: MessageRef | None = None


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


Durable = Text | AppResponse | JoinRoom
Fleeting = Typing | Receipt
Outbound = Durable | Fleeting
