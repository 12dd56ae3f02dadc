"""Offers to run a task that did not run: it was too old, was cut short, or had a file refused.

The store holds an offer without its words. Those stay in memory for a while, and after that `/retry` reads
the chat service's own copy. Nothing runs until a person takes the offer, and an offer is taken once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from claw.chat.chat import Chat, clock
from claw.chat.joining import Companion, Joined, edited, parts_of
from claw.chat.parsing import command_in
from claw.core.files import Attachment, Files, SavedFile
from claw.core.inbound import Edit, Event, Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import KeepsCopies
from claw.core.log import log
from claw.core.outbound import Button, Ending, Question, Settled, Text
from claw.core.recent import Recent
from claw.store.messages import Offer, Unfinished
from claw.store.store import Store
from claw.texts import Phrase, Say

MAX_KEPT = 100  # offers in memory, in all chats
MAX_KEPT_TEXT = 100_000  # characters of one, if the service has a copy of it
MAX_OFFERS = 1_000  # of one chat, that `/retry` can find
MAX_NOTICES = 10  # at a time, each about one task; any further tasks share one

# Run later, these would act on something other than what they were meant for.
_NEVER_RETRIED = ("allow", "deny", "pair", "stop", "cancel", "queue", "retry")


def may_retry(message: Message) -> bool:
    """Whether it makes sense to offer to run a message later."""
    typed = command_in(message)
    return not (message.pressed or message.relayed_by or (typed and typed.name in _NEVER_RETRIED))


class Retried(Joined, frozen=True, kw_only=True):
    """An offered task, under the id of the `/retry` that took the offer."""

    skips_refused: bool
    saved: Mapping[Attachment, SavedFile]  # the files that were fetched the first time


@dataclass
class Kept:
    """What is in memory of an offer."""

    parts: list[Message] = field(default_factory=list)  # empty if they have to be read from the service
    saved: Mapping[Attachment, SavedFile] = field(default_factory=dict)
    shown: str = ""  # the question
    # By message id. They are kept apart from `parts`, so that they also reach a copy that is being read.
    edits: dict[str, Edit] = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)

    def corrected(self, parts: Iterable[Message]) -> list[Message]:
        """The task's messages, after the edits and deletions that have come since it was offered."""
        left = (part for part in parts if part.ref.id not in self.deleted)
        return [edited(part, self.edits[part.ref.id]) if part.ref.id in self.edits else part for part in left]


class Offers:
    """Makes, finds and closes the offers of all chats. Its methods write to the store as `Chat`'s do."""

    def __init__(self, store: Store, copies: Mapping[str, KeepsCopies]) -> None:
        self._store = store
        self._messages = store.messages
        self._copies = copies
        self._kept = Recent[tuple[ChatKey, str], Kept](MAX_KEPT)

    def make(
        self,
        chat: Chat,
        task: Message,
        text: str,
        label: Phrase,
        offer: Offer = "run",
        saved: Mapping[Attachment, SavedFile] | None = None,
    ) -> Question | Text:
        """Open an offer, and return the question to post. `label` is on the button that takes it."""
        self._keep(chat, task.ref, Kept(list(parts_of(task)), saved or {}, text))
        return self._open(chat, task.ref, text, label, offer)

    def add_part(self, chat: Chat, companion: Companion) -> bool:
        """Add a message to the offered task that it was sent with. False if that is not on offer."""
        if (task := self.task_with(chat, companion.task)) is None:
            return False
        self._messages.join(chat.key, companion.message.ref, task.id)
        kept = self.kept(chat, task)
        if kept.parts and companion.message not in kept.parts:  # a failed write comes again
            kept.parts.append(companion.message)
            self._limit(chat, kept)
        return True

    def edit_part(self, chat: Chat, task: MessageRef, edit: Edit) -> None:
        self._keep_corrections(chat, task).edits[edit.message.ref.id] = edit

    def delete_part(self, chat: Chat, task: MessageRef, message_id: str) -> bool:
        """Take a deleted message out of an offered task. False if nothing is left to run."""
        self._keep_corrections(chat, task).deleted.add(message_id)
        self._messages.forget_source(chat.key, message_id)
        return self.has_words(chat, task)

    def has_words(self, chat: Chat, task: MessageRef) -> bool:
        """Whether an offered task can still be read, from memory or from the service."""
        kept = self.kept(chat, task)
        return bool(kept.corrected(kept.parts)) or self._has_copy(chat, task)

    def task_with(self, chat: Chat, message_id: str) -> MessageRef | None:
        """The task that has this message, if it is on offer."""
        found = self._messages.find(chat.key.account, message_id)
        if found and found.part_of:
            found = self._messages.find(chat.key.account, found.part_of)
        return found.ref if found and found.offer else None

    def open_in(self, chat: Chat) -> dict[MessageRef, Offer]:
        """Newest first."""
        return self._messages.offers(chat.key, MAX_OFFERS)

    def kept(self, chat: Chat, task: MessageRef) -> Kept:
        return self._kept.get((chat.key, task.id)) or Kept()

    def close(self, chat: Chat, task: MessageRef, outcome: Phrase) -> None:
        """Take the offer's buttons away. Call `forget` once that is stored."""
        self._messages.set_offer(chat.key, task, None)
        if chat.abilities.buttons:
            chat.post(
                Settled(_question_id(task), self.kept(chat, task).shown, chat.text(outcome), optional=True)
            )

    def discard(self, chat: Chat, task: MessageRef, files: Files) -> None:
        """Close an offer that will never run, and drop its words and its files."""
        self.close(chat, task, Say.RETRY_DISCARDED)
        kept = self.kept(chat, task)
        if kept.saved:
            files.discard(list(kept.saved.values()))
        kept.parts, kept.saved, kept.edits = [], {}, {}  # `shown` stays, since a failed write comes again

    def forget(self, chat: Chat, task: MessageRef) -> None:
        self._kept.pop((chat.key, task.id), None)

    def end_unfinished(self, chat: Chat, ending: Ending, why: Phrase, known: Iterable[Event] = ()) -> None:
        """End all that is still open in a chat, each with a notice that replies to it.

        `known` are those of the messages that are still in memory.
        """
        events = {event.ref.id: event for event in known}
        with self._store.transaction():
            if not (unfinished := self._messages.unfinished(chat.key)):
                return
            for message in unfinished[:MAX_NOTICES]:
                chat.end_recorded(message.ref, ending)
                notice = self._notice(chat, message, why)
                if event := events.get(message.ref.id):
                    chat.name_in(notice, event)
                chat.post_answer(notice)
            if rest := unfinished[MAX_NOTICES:]:
                for message in rest:
                    chat.end_recorded(message.ref, ending)
                rows = "\n".join(self._row(chat, message) for message in rest)
                chat.post_answer(Text(f"{chat.text(why, what=chat.text(Say.THESE_TASKS))}\n\n{rows}"))
        log.warning("unfinished messages ended", chat=chat.key.tag, count=len(unfinished), outcome=ending)

    def _notice(self, chat: Chat, message: Unfinished, why: Phrase) -> Question | Text:
        text = f"{chat.text(why, what=chat.text(Say.THIS_TASK))} {_state(chat, message)}"
        if not self._has_copy(chat, message.ref):
            when = chat.text(Say.WAS_SENT_AT, time=clock(message.ref.sent_at, seconds=True))
            return Text(f"{text} {when} {chat.text(Say.SEND_AGAIN)}", message.ref)
        self._keep(chat, message.ref, Kept(shown=text))
        return self._open(chat, message.ref, text, Say.RUN_NOW, "run")

    def _row(self, chat: Chat, message: Unfinished) -> str:
        row = chat.text(
            Say.SENT_AT, time=clock(message.ref.sent_at, seconds=True), state=_state(chat, message)
        )
        if not self._has_copy(chat, message.ref):
            return row
        self._messages.set_offer(chat.key, message.ref, "run")
        return f"{row} `/retry {message.ref.code}`"

    def _open(self, chat: Chat, task: MessageRef, text: str, label: Phrase, offer: Offer) -> Question | Text:
        self._messages.set_offer(chat.key, task, offer)
        take = Button(chat.text(label), f"/retry {task.code}")
        discard = Button(chat.text(Say.DISCARD), f"/retry {task.code} discard")
        return chat.offer(
            _question_id(task), text, (take, discard) if chat.abilities.buttons else (take,), task
        )

    def _has_copy(self, chat: Chat, task: MessageRef) -> bool:
        return chat.key.account in self._copies and any(
            part.source for part in self._messages.parts(chat.key, task)
        )

    def _keep(self, chat: Chat, task: MessageRef, kept: Kept) -> None:
        self._kept[chat.key, task.id] = kept
        self._limit(chat, kept)

    def _keep_corrections(self, chat: Chat, task: MessageRef) -> Kept:
        return self._kept.setdefault((chat.key, task.id), Kept())

    def _limit(self, chat: Chat, kept: Kept) -> None:
        """Drop the words of a large task, if they can be read again."""
        size = sum(len(part.text) + sum(len(each.text) for each in part.forwards) for part in kept.parts)
        if size > MAX_KEPT_TEXT and chat.key.account in self._copies:
            kept.parts.clear()


def _state(chat: Chat, message: Unfinished) -> str:
    return chat.text(Say.WAS_RUNNING if message.started else Say.WAS_WAITING)


def _question_id(task: MessageRef) -> str:
    return f"retry{task.code}"
