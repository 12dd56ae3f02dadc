"""Which messages were sent together, and the one message that they make. Nothing here does I/O.

Some apps cut a long paste into pieces, and send a comment apart from the forwards that it is about. The gate
marks each message that goes on from the one before. The chat then joins it to that one's task, unless the
task has started.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from claw.core.inbound import Edit, Event, Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.recent import Recent
from claw.core.triggers import Triggered
from claw.store.messages import Part

TOGETHER = 1.0  # seconds between messages that were sent at once; Telegram's dates are whole seconds
MAX_PARTS = 300  # of one task; enough for the longest prompt in Telegram's pieces
MAX_SENDERS = 256  # whose latest message is remembered; it matters for a second only
TRIMMED = 16  # characters of white space that an app may drop at a cut


class Joined(Message, frozen=True, kw_only=True):
    """Several messages as one. It has the id of the one that began the task, which stands for them all."""

    parts: tuple[Message, ...]


class Companion(Struct, frozen=True):
    """A message that was sent together with an earlier one."""

    message: Message
    follows: str  # the id of the one just before it
    task: str  # the id of the first of them
    follows_words: bool  # one of the earlier ones is a prompt, so this is only the rest of it


def parts_of(event: Event) -> tuple[Message, ...]:
    """The messages that a person really sent for this one."""
    if isinstance(event, Joined):
        return event.parts
    return (event,) if isinstance(event, Message) else ()


def join(parts: Sequence[Message], under: Message) -> Message:
    """The message `under`, with the content of the parts in place of its own."""
    if len(parts) == 1 and parts[0].ref == under.ref and not isinstance(under, Joined):
        return parts[0]
    joined = under if isinstance(under, Joined) else Joined(**asdict(under), parts=())
    return replace(
        joined,
        parts=tuple(parts),
        text=_joined_text([part for part in parts if part.text]),
        quote=next((part.quote for part in parts if part.quote), None),
        attachments=tuple(file for part in parts for file in part.attachments),
        forwards=tuple(forward for part in parts for forward in part.forwards),
    )


def _joined_text(pieces: Sequence[Message]) -> str:
    """A piece that had room left was cut at a line break or a space, which the app then dropped."""
    texts = [piece.text for piece in pieces[:1]]
    for before, piece in pairwise(pieces):
        first = piece.text[0]
        was_full = before.room_left == 0 or (before.room_left == 1 and first > "\uffff")  # an emoji takes two
        is_seamless = was_full or before.text[-1].isspace() or first.isspace()
        texts.append(piece.text if is_seamless else f"\n{piece.text}")
    return "".join(texts)


def edited(part: Message, edit: Edit) -> Message:
    """An edit changes a message's own words and files. What it replies to, and where it was cut, stay."""
    new = edit.message
    return replace(part, text=new.text, attachments=part.attachments if edit.only_text else new.attachments)


def has_own_words(message: Message) -> bool:
    """Whether a message is a prompt by itself, and not only material for one."""
    is_spoken = any(file.is_voice for file in message.attachments)
    return is_spoken or bool(message.text.strip() or (message.quote and message.quote.text.strip()))


class _Latest(NamedTuple):
    """What is needed of a sender's latest message to judge the next. It holds none of its words."""

    ref: MessageRef
    task: str
    parts: int
    has_words: bool  # any of its task's messages
    room_left: int | None  # None unless it may be a piece of a longer text


class Companions:
    """Tells which messages go on from their sender's latest."""

    def __init__(self) -> None:
        self._latest = Recent[tuple[ChatKey, str], _Latest](MAX_SENDERS)
        self._unaddressed = Recent[tuple[ChatKey, str], Message](MAX_SENDERS)  # files and forwards in groups

    def match(self, message: Message) -> Companion | Message:
        """The message as a companion, if it goes on from its sender's latest. It changes nothing.

        In a group, only one of the messages that are sent together names the bot. So any other message comes
        back joined to the unaddressed files and forwards that its sender sent just before it.
        """
        if (latest := self._latest.get(_sender(message))) and _goes_on(latest, message):
            return Companion(replace(message, addressed=True), latest.ref.id, latest.task, latest.has_words)
        earlier = self._unaddressed.get(_sender(message))
        if earlier and _is_together(earlier.ref, message.ref) and len(parts_of(earlier)) < MAX_PARTS:
            return join([*parts_of(earlier), message], under=message)
        return message

    def note(self, matched: Companion | Message) -> None:
        """Remember what `match` returned, once the message is recorded."""
        message = matched.message if isinstance(matched, Companion) else matched
        sender = _sender(message)
        before = self._latest.pop(sender, None)
        self._unaddressed.pop(sender, None)
        if message.addressed:
            before = before if isinstance(matched, Companion) else None
            self._latest[sender] = _Latest(
                message.ref,
                task=before.task if before else message.ref.id,
                parts=before.parts + 1 if before else 1,
                has_words=has_own_words(message) or bool(before and before.has_words),
                room_left=message.room_left if message.may_be_cut else None,
            )
        elif not has_own_words(message):  # a comment that names us may follow at once
            self._unaddressed[sender] = message

    def resume(self, chat: ChatKey, task: MessageRef, parts: Sequence[Part]) -> None:
        """Remember a task of an earlier run, so that the rest of a paste does not run by itself."""
        last = parts[-1]
        self._latest[chat, task.sender] = _Latest(last.ref, task.id, len(parts), True, last.room_left)

    def forget_latest(self, event: Event) -> None:
        """Nothing joins across a command, or any other message that is no part of a task."""
        self._latest.pop(_sender(event), None)
        self._unaddressed.pop(_sender(event), None)


def _goes_on(latest: _Latest, message: Message) -> bool:
    """Whether it is the next piece of a paste, material for the words before it, or the words for that."""
    if latest.parts >= MAX_PARTS or not _is_together(latest.ref, message.ref):
        return False
    if not has_own_words(message):
        return not message.for_others
    if latest.room_left is not None and message.room_left is not None:
        return len(message.text) + TRIMMED > latest.room_left  # or it would have fitted
    return message.addressed and not latest.has_words


def _sender(event: Event) -> tuple[ChatKey, str]:
    return event.chat, event.ref.sender


def _is_together(earlier: MessageRef, later: MessageRef) -> bool:
    """By the service's clock, because a backlog arrives all at once."""
    return abs(later.sent_at - earlier.sent_at) <= TOGETHER


def is_all_from(event: Event, people: Collection[str | None]) -> bool:
    """Words have someone's rights only if such people sent all of them, and in person."""
    if isinstance(event, Triggered) and event.trigger == "webhook":
        return False  # a stranger may have written its data
    return all(each.ref.sender in people and not each.relayed_by for each in (event, *parts_of(event)))
