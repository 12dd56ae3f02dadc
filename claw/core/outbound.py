"""What the outbox hands to links.

Durable items are stored as JSON under their tags, so tags and fields are part of the store's format.
"""

from typing import Literal

from msgspec import Struct

from claw.core.keys import MessageRef
from claw.core.roundtable import Speaker
from claw.core.turns import Consent, Todo, TokenUsage, ToolActivity

MAX_QUESTION_BYTES = 2000
MAX_COMMAND_BYTES = 64  # of a button's command; Telegram takes no more
MAX_RELAYED_BYTES = 60_000  # of an answer that a coordinator posts for us; it must fit one message as JSON
MAX_ENDED_CHARACTERS = 65_000  # of a reply in its `Ended`; more than any link shows or relays from there

# What a preview's Stop button types, before the `MessageRef.code` of its task. Once that task has ended,
# the press is stale, and stops nothing.
STOP_TASK = "/stop task "

Ending = Literal["ignored", "expired", "refused", "answered", "failed", "stopped", "unknown"]


class Scene(Struct, frozen=True, omit_defaults=True):
    """A text's place in a roundtable, for a link that can show more than the text's own first line does."""

    kind: Literal["seats", "contribution", "stumble", "checkpoint"]
    round: int = 0
    speakers: tuple[Speaker, ...] = ()  # all of the seats, or the one whom it is about


class Text(Struct, frozen=True, tag="text", omit_defaults=True):
    """A message in Markdown."""

    markdown: str
    reply_to: MessageRef | None = None
    ends: str = ""  # for a link with previews: the id of the message that this text ends
    scene: Scene | None = None
    key: str = ""  # for a link that `wants_keys`: the same at every try, even after a restart
    # For a link that `groups_replies`: the id of the message that it is for, but does not end.
    during: str = ""


class File(Struct, frozen=True, tag="file", omit_defaults=True):
    """A file to send. It is a staged copy, which the outbox deletes once it is confirmed or refused."""

    path: str
    name: str
    media_type: str  # judged by content
    size: int
    key: str = ""  # as a text's
    # For a link that `groups_replies`, these are as a text's too.
    ends: str = ""
    during: str = ""


class Ended(Struct, frozen=True, tag="ended", omit_defaults=True):
    """A message's last state, for a link with previews. Its reply, if it has one, follows as a `Text`.

    A relayed turn gets one on any link, and no `Text` unless its reply passes `MAX_RELAYED_BYTES`.
    """

    ref: MessageRef
    ending: Ending
    markdown: str = ""  # that reply, up to `MAX_ENDED_CHARACTERS`
    steps: tuple[ToolActivity, ...] = ()
    usage: TokenUsage | None = None
    never_started: bool = False  # a stop, a crash or a shutdown ended it while it still waited
    dropped_steps: int = 0  # as a `Progress`'s

    def last_status(self, step: ToolActivity) -> Literal["done", "failed"]:
        """A step that still runs was cut short, unless the turn answered and left it in the background."""
        if step.status == "running":
            return "done" if self.ending == "answered" else "failed"
        return step.status


class AppResponse(Struct, frozen=True, tag="app_response", omit_defaults=True):
    """The answer to an `AppRequest`."""

    context: str
    outcome: Literal["ok", "not_found", "declined"]
    thread: str = ""  # the thread made or deleted; for a status, the current one
    threads: tuple[str, ...] = ()  # for a status: this chat's threads, newest first
    busy: bool = False
    facts: tuple[tuple[str, str], ...] = ()  # for a status: labels and values


class Button(Struct, frozen=True, omit_defaults=True):
    """One of a question's options."""

    label: str
    command: str  # what a press types for the user: a chat command of at most `MAX_COMMAND_BYTES`
    consent: Consent | None = None  # on an approval's buttons, for a service that has a card for approvals
    column: int = 0  # from 1: the one of several things that it is about, such as a race's entrant


class Question(Struct, frozen=True, tag="question", omit_defaults=True):
    """A question, for a link with buttons. A press comes back as a `Message` that is `pressed`."""

    id: str  # random, and of letters and digits
    markdown: str  # at most `MAX_QUESTION_BYTES` of UTF-8; anything longer goes before it as a `Text`
    buttons: tuple[Button, ...]
    reply_to: MessageRef | None = None
    # An offer, for which no task waits. Its buttons work until it is settled, if it ever is, even after a
    # restart.
    optional: bool = False
    columns: tuple[str, ...] = ()  # for a link that `shows_columns`: Markdown that goes above, side by side


class Settled(Struct, frozen=True, tag="settled", omit_defaults=True):
    """Takes a question's buttons away. A link that no longer knows the question sends the outcome alone."""

    id: str
    markdown: str  # the question's own
    outcome: str  # one plain line
    optional: bool = False  # it is not worth a message of its own: if no question can be edited, send nothing


class JoinRoom(Struct, frozen=True, tag="join_room"):
    """Accepts an invitation to a room."""

    room: str


class Typing(Struct, frozen=True):
    """Shows that the bot is at work."""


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
    scene: Scene | None = None  # of the contribution that `text` begins
    todos: tuple[Todo, ...] = ()
    columns: tuple[str, ...] = ()  # as a `Question`'s, below the text
    dropped_steps: int = 0  # how many earlier ones `steps` leaves out


class Signal(Struct, frozen=True):
    """A discussion's frame, as JSON that fits in one message. It is revocable, and never stored."""

    body: bytes


class Slice(Struct, frozen=True):
    """One message of an item that takes several. Only the link that made it can read it."""

    kind: str
    body: bytes


Durable = Text | File | Ended | AppResponse | Question | Settled | JoinRoom
Ephemeral = Typing | Receipt | Progress
Outbound = Durable | Ephemeral | Signal | Slice

# A released name, kept for programs that import it.
Fleeting = Ephemeral
