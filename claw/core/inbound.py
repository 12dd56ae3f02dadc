"""What links hand to the router. None of it is trusted until it has passed the gate."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from claw.core.files import Attachment
from claw.core.keys import ChatKey, MessageRef


class Event(Struct, frozen=True, kw_only=True):
    """What every inbound event has. `ref.id` is unique within the account."""

    chat: ChatKey
    ref: MessageRef
    age: float = 0.0  # seconds between sending and arrival, by the IM server's clock
    wants_receipt: bool = False
    from_bot: bool = False
    barred: bool = False  # the service's own switches shut it out, whoever else allows its sender
    relayed_by: str = ""  # who really sent it in `ref.sender`'s name; only the coordinator may


class Quote(Struct, frozen=True):
    """Earlier words that a message refers to. The quoting client supplies every field."""

    sender: str
    text: str
    attachments: tuple[Attachment, ...] = ()


class Message(Event, frozen=True, kw_only=True):
    """Words from a person: a prompt or a command."""

    text: str  # with our own mention removed
    addressed: bool = True  # false in a group, unless the message names us
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    pressed: bool = False  # a button typed it: it is never a prompt, is not quoted, and gets no `Ended`


class Unsupported(Event, frozen=True, kw_only=True):
    """Something a person sent that claw cannot read, such as a voice note."""

    addressed: bool = True


class AppRequest(Event, frozen=True, kw_only=True):
    """A button or screen of the IM's app asks for something. It is answered with an `AppResponse`.

    `stop` works like `/stop`, and is `not_found` if nothing ran or waited. `reset` is the coordinator's
    order to forget a room's current thread, and has no answer.
    """

    action: Literal["status", "new_thread", "delete_thread", "control_device", "stop", "reset"]
    thread: str = ""
    context: str = ""  # the link's own note on how to answer; it comes back untouched


class Invitation(Event, frozen=True, kw_only=True):
    """A request to join a room. If the gate agrees, the link is sent a `JoinRoom`."""

    room: str


class Frame(Event, frozen=True, kw_only=True):
    """A discussion's JSON object, as yet unchecked. It never becomes a prompt of a chat."""

    fields: Mapping[str, object]


Inbound = Message | Unsupported | AppRequest | Invitation | Frame
