"""Offers to run a task that did not run or did not finish: it was too old, was cut short or failed.

The store holds an offer without its words. Those stay in memory for a while, and after that `/retry` reads
the chat service's own copy. Nothing runs until a person takes the offer, and an offer is taken once.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeGuard

from msgspec import Struct

from claw.chat.chat import Chat, clock
from claw.chat.joining import Companion, Joined, edited, has_own_words, parts_of
from claw.chat.parsing import command_in
from claw.config.settings import Project
from claw.core.files import Attachment, Files, SavedFile
from claw.core.inbound import Edit, Event, Forward, Message
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import KeepsCopies
from claw.core.log import log
from claw.core.outbound import Button, Ending, Question, Settled, Text
from claw.core.recent import Recent
from claw.core.triggers import trigger_of
from claw.store.due_retries import MAX_DUE, DueRetry
from claw.store.messages import Offer, Unfinished
from claw.store.store import Store
from claw.texts import Phrase, Say, sentences

MAX_KEPT = 100  # offers in memory, in all chats
MAX_KEPT_TEXT = 100_000  # characters of one, if the service has a copy of it
MAX_OFFERS = 1_000  # of one chat, that `/retry` can find
MAX_NOTICES = 10  # at a time, each about one task; any further tasks share one

# Run later, these would act on something other than what they were meant for.
_NEVER_RETRIED = ("allow", "deny", "pair", "stop", "cancel", "queue", "retry", "answer", "login")


def may_retry(message: Message) -> bool:
    """Whether it makes sense to offer to run a message later."""
    return not (message.pressed or is_never_retried(message))


def is_never_retried(message: Message) -> bool:
    """A press is not among these: if it started a turn that failed, it can be retried like any task."""
    typed = command_in(message)
    return bool(message.relayed_by or message.ref.is_triggered or (typed and typed.name in _NEVER_RETRIED))


def project_id(project: Project) -> str:
    """Unlike `place`, it changes with the default project's folder, which depends on where claw starts."""
    return project.place or f":{project.own_folder}"


def project_with_id(projects: Sequence[Project], wanted: str) -> Project | None:
    """A repository under `projectRoots` still answers to its id once the config file has given it a name."""
    for project in projects:
        if project_id(project) == wanted or (project.name and project.found_place == wanted):
            return project
    return None


class HandedOver(Struct, frozen=True):
    """What earlier messages had left for a task, which went to its agent and so no longer waits."""

    files: tuple[SavedFile, ...] = ()
    absent: tuple[str, ...] = ()  # the names of those that were refused
    forwards: tuple[Forward, ...] = ()
    messages: tuple[str, ...] = ()  # the ids of those that brought them


class Retried(Joined, frozen=True, kw_only=True):
    """An offered task, under the id of the `/retry` that took the offer."""

    skips_refused: bool
    saved: Mapping[Attachment, SavedFile]  # the files that were fetched the first time
    handed_over: HandedOver | None = None  # None unless an agent has had the task
    place: str | None = None  # that of the only project in which it may run
    is_due: bool = False  # it runs at a time that was set earlier


def is_failed_task(event: Event) -> TypeGuard[Retried]:
    """Whether it is the retry of a turn that failed. That is a task of its own, whatever else goes on."""
    return isinstance(event, Retried) and event.place is not None


@dataclass
class Kept:
    """What is in memory of an offer."""

    parts: list[Message] = field(default_factory=list)  # empty if they have to be read from the service
    saved: Mapping[Attachment, SavedFile] = field(default_factory=dict)
    shown: str = ""  # the question
    handed_over: HandedOver | None = None  # None unless an agent has had the task
    reminder: tuple[str, str] | None = None  # the id and text of the latest question that repeats it
    # By message id. They are kept apart from `parts`, so that they also reach a copy that is being read.
    edits: dict[str, Edit] = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)

    def drop_handed_over(self) -> None:
        """Forget what earlier messages had left, but not that an agent has had the task."""
        self.handed_over = self.handed_over and HandedOver()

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
        self._postponed = Recent[tuple[ChatKey, str], Kept](MAX_DUE)  # apart, so no other offer displaces one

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
        handed_over = task.handed_over if isinstance(task, Retried) else None
        self._keep(chat, task.ref, Kept(list(parts_of(task)), saved or {}, text, handed_over))
        return self._open(chat, task.ref, text, label, offer)

    def make_for_failed(
        self,
        chat: Chat,
        task: Message,
        text: str,
        buttons: Sequence[Button],
        saved: Mapping[Attachment, SavedFile],
        handed_over: HandedOver | None,
    ) -> Question | Text:
        """Open an offer to run a task again whose turn failed, and return the question to post."""
        self._keep(chat, task.ref, Kept(list(parts_of(task)), saved, text, handed_over))
        has_copy = self._has_copy(chat, task.ref)
        for earlier in handed_over.messages if handed_over else ():  # so that they are read again with it
            self._messages.add_ended_part(chat.key, earlier, task.ref)
            if not has_copy:
                self._messages.forget_source(chat.key, earlier)
        skips_refused = isinstance(task, Retried) and task.skips_refused
        self._messages.set_offer(chat.key, task.ref, "run_without_refused" if skips_refused else "run")
        return chat.offer(_question_id(task.ref), text, buttons, task.ref)

    def remind(self, chat: Chat, task: MessageRef, text: str, cause: MessageRef) -> Question | Text:
        """Another question for an open offer, whose first one is far up the chat or has lost its buttons."""
        question = _question_id(cause)
        self._keep_corrections(chat, task).reminder = (question, text)
        return chat.offer(question, text, [Button(chat.text(Say.RETRY), f"/retry {task.code}")], task)

    def postpone(self, chat: Chat, due: DueRetry) -> Question | Text:
        """Set an offered task to run later. Returns the question that can bring it forward or cancel it."""
        task, key = due.task, (chat.key, due.task.id)
        self._store.due_retries.add(due)
        self._postponed[key] = self.kept(chat, task)
        self._kept.pop(key, None)
        self._settle(chat, task, chat.text(Say.RETRY_SET_FOR, time=clock(due.due_at)))
        now = Button(chat.text(Say.RETRY_NOW), f"/retry {task.code}")
        cancel = Button(chat.text(Say.CANCEL), f"/retry {task.code} discard")
        return chat.offer(_due_question_id(due), _due_text(chat, due), (now, cancel), task)

    def stop_waiting(self, chat: Chat, due: DueRetry, outcome: Phrase) -> None:
        """Undo `postpone`. The offer itself stays open."""
        self._store.due_retries.remove(due)
        if kept := self._postponed.pop(key := (chat.key, due.task.id), None):
            self._kept[key] = kept
        if chat.abilities.buttons:
            chat.post(Settled(_due_question_id(due), _due_text(chat, due), chat.text(outcome), optional=True))

    async def read(self, chat: Chat, task: MessageRef) -> list[Message]:
        """A task's messages, from memory or the service. Empty if one is gone. Raises `ClawError`."""
        if kept := self.kept(chat, task).parts:
            return kept
        link = self._copies.get(chat.key.account)
        parts = await self._store.retry(partial(self._messages.parts, chat.key, task))
        copies = [
            await link.fetch_copy(chat.key, part.ref, part.source) for part in parts if link and part.source
        ]
        self.kept(chat, task).drop_handed_over()  # the messages that left it are among the copies
        return [] if None in copies else list(filter(None, copies))  # half a paste must not run

    async def read_ahead(self, chat: Chat, task: MessageRef) -> None:
        """Bring a task that is about to run into memory. Raises `ClawError`."""
        parts = await self.read(chat, task)
        if await self._store.retry(partial(self.task_with, chat, task.id)):  # or it was closed meanwhile
            self._keep_corrections(chat, task).parts = parts

    def add_part(self, chat: Chat, companion: Companion) -> bool:
        """Add a message to the offered task that it was sent with. False if it has not joined one.

        Files that come after the task has failed get a reply of their own, since its notice has gone out
        without them. They then wait for the retry, or for the next task if that comes first.
        """
        if (task := self.task_with(chat, companion.task)) is None:
            return False
        recorded = self._messages.find(chat.key.account, task.id)
        if recorded and recorded.state == "failed" and not has_own_words(companion.message):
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
        kept = self._keep_corrections(chat, task)
        if kept.handed_over and message_id in kept.handed_over.messages:
            return False  # which of the files and forwards were its own is no longer known
        kept.deleted.add(message_id)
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
        key = (chat.key, task.id)
        return self._postponed.get(key) or self._kept.get(key) or Kept()

    def close(self, chat: Chat, task: MessageRef, outcome: Phrase) -> None:
        """Take the offer's buttons away. Call `forget` once that is stored."""
        if due := self._store.due_retries.in_chat(chat.key).get(task):
            self.stop_waiting(chat, due, outcome)
        else:
            self._settle(chat, task, chat.text(outcome))
        self._messages.set_offer(chat.key, task, None)

    def _settle(self, chat: Chat, task: MessageRef, outcome: str) -> None:
        if chat.abilities.buttons:
            kept = self.kept(chat, task)
            for question, text in filter(None, [(_question_id(task), kept.shown), kept.reminder]):
                chat.post(Settled(question, text, outcome, optional=True))

    def discard(self, chat: Chat, task: MessageRef, files: Files) -> None:
        """Close an offer that will never run, and drop its words and its files."""
        self.close(chat, task, Say.RETRY_DISCARDED)
        kept = self.kept(chat, task)
        if kept.saved and not kept.handed_over:  # a thread that has had them may still need them
            files.discard(list(kept.saved.values()))
        kept.drop_handed_over()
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
        if message.ref.is_triggered:
            what = chat.text(Say[f"{trigger_of(message.ref.id).upper()}S_TASK"])
            return Text(sentences(chat.text(why, what=what), self._state(chat, message)), message.ref)
        text = f"{chat.text(why, what=chat.text(Say.THIS_TASK))} {self._state(chat, message)}"
        if not self._has_copy(chat, message.ref):
            when = chat.text(Say.WAS_SENT_AT, time=clock(message.ref.sent_at, seconds=True))
            return Text(f"{text} {when} {chat.text(Say.SEND_AGAIN)}", message.ref)
        self._keep(chat, message.ref, Kept(shown=text))
        return self._open(chat, message.ref, text, Say.RUN_NOW, "run")

    def _state(self, chat: Chat, message: Unfinished) -> str:
        if not message.started:
            return chat.text(Say.WAS_WAITING)
        has_checkpoint = self._messages.has_checkpoint(chat.key, message.ref)
        return chat.text(Say.WAS_RUNNING if has_checkpoint else Say.WAS_RUNNING_UNSAVED)

    def _row(self, chat: Chat, message: Unfinished) -> str:
        row = chat.text(
            Say.SENT_AT, time=clock(message.ref.sent_at, seconds=True), state=self._state(chat, message)
        )
        if not self._has_copy(chat, message.ref):
            return row
        self._messages.set_offer(chat.key, message.ref, "run")
        return f"{row} {chat.command(f'/retry {message.ref.code}')}"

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
        key = (chat.key, task.id)
        return self._postponed.get(key) or self._kept.setdefault(key, Kept())

    def _limit(self, chat: Chat, kept: Kept) -> None:
        """Drop the words of a large task, if they can be read again."""
        size = sum(len(part.text) + sum(len(each.text) for each in part.forwards) for part in kept.parts)
        if size > MAX_KEPT_TEXT and chat.key.account in self._copies:
            kept.parts.clear()


def _question_id(task: MessageRef) -> str:
    return f"retry{task.code}"


def _due_question_id(due: DueRetry) -> str:
    return f"due{due.press.code}"


def _due_text(chat: Chat, due: DueRetry) -> str:
    return chat.text(Say.RETRY_SET, time=clock(due.due_at))
