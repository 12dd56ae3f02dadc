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
    is_ours: bool = False  # the bot itself sent it


class Forward(Struct, frozen=True):
    """Someone else's message that the sender has passed on. It is never a command."""

    author: str  # a name for people to read, which its owner chose; empty if the service hides it
    text: str
    attachments: tuple[Attachment, ...] = ()


class Message(Event, frozen=True, kw_only=True):
    """Words from a person: a prompt or a command."""

    text: str  # as it was typed, with our own mention removed
    addressed: bool = True  # false in a group, unless the message names us
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    pressed: bool = False  # a button typed it: it is never a prompt, is not quoted, and gets no `Ended`
    forwards: tuple[Forward, ...] = ()
    sender_name: str = ""  # what the sender calls themselves; in a group, the agent is told
    for_others: bool = False  # in a group, it is plainly meant for another bot or person, and not for us
    # Where the app cuts a long paste into several messages: how many more characters this one had room for.
    room_left: int | None = None
    # What `KeepsCopies.fetch_copy` needs to read it again; empty if the service keeps no copy. It is stored,
    # so it holds only ids.
    source: str = ""
    chat_title: str = ""  # of a group, if the message says
    topic_title: str = ""

    @property
    def may_be_cut(self) -> bool:
        """Whether a longer paste may go on. Apps cut at the best break in a message's second half."""
        return self.room_left is not None and self.room_left <= len(self.text)


class Edit(Event, frozen=True, kw_only=True):
    """A person has changed a message of theirs. Each edit has an id of its own."""

    message: Message  # as it reads now, under the id that it first had
    # For one of several pieces that the link handed on as one message, such as an album's caption.
    only_text: bool = False  # nothing but `message.text` counts, and the rest stays as it was
    adds_mention: bool = False  # it names us only now, so a message that was ignored is taken after all


class Deletion(Event, frozen=True, kw_only=True):
    """A message was deleted. claw looks up its chat, so only the account in `chat` has to be right.

    `ref.sender` is who deleted it, or empty if the service itself vouches for the deletion.
    """

    target: str  # the message's id


class Unsupported(Event, frozen=True, kw_only=True):
    """Something a person sent that claw cannot read, such as a sticker."""

    addressed: bool = True
    is_hidden: bool = False  # it may well be text, but the service shows that only to a bot that it mentions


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


Inbound = Message | Unsupported | Edit | Deletion | AppRequest | Invitation | Frame
