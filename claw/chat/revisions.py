"""The jobs that change a waiting task: a message that was sent with it, an edit, and a deletion.

Each replaces the task's job by the job of what the task now says, in the same place in the queue.
"""

from collections.abc import Callable, Sequence
from functools import partial

from claw.chat.chat import Chat
from claw.chat.commands.job import CommandJob
from claw.chat.commands.stop import is_stop
from claw.chat.job import Activity, Job, Placement, Revision
from claw.chat.joining import Companion, edited, has_own_words, join, parts_of
from claw.chat.offers import Retried
from claw.chat.services import Services
from claw.core.inbound import Deletion, Edit, Message
from claw.core.outbound import Text
from claw.store.database import StoreError
from claw.store.store import Store
from claw.texts import Say

MakeJob = Callable[[Message, Activity], Job]


class _Joining(Job):
    """The job of a message that joins a task. The message then ends when the task does."""

    placement = Placement.AT_ONCE

    def __init__(self, store: Store, message: Message, task: str, revision: Revision | None = None) -> None:
        self.event = message
        self.revision = revision
        self._store = store
        self._task = task

    def begin(self, activity: Activity) -> bool:
        key = self.event.chat
        self._store.save(key, partial(self._store.messages.join, key, self.event.ref, self._task))
        return True


class Revisions:
    """Chooses the job for one companion, edit or deletion, given what its chat is doing."""

    def __init__(self, services: Services, chat: Chat, activity: Activity, make_job: MakeJob) -> None:
        self._services = services
        self._store = services.store
        self._chat = chat
        self._activity = activity
        self._make_job = make_job

    def for_companion(self, companion: Companion) -> Job:
        """One that comes after its task has started is a message of its own."""
        message = companion.message
        if target := self._waiting_with(companion.follows):
            revision = self._revised(target, [*parts_of(target.event), message])
            return _Joining(self._store, message, target.event.ref.id, revision)
        state = self._state_of(companion.task) if companion.follows_words else None
        # Half a paste must not run. But files that follow another person's /stop were not covered by its
        # confirmation, and keeping them for the next prompt runs nothing.
        if state in ("refused", "unknown", "expired") or (state == "stopped" and has_own_words(message)):
            return _Joining(self._store, message, companion.task)
        if companion.follows_words:  # the late rest of a long `/plan` must not run as a task
            key = self._chat.key
            self._store.save(
                key, partial(self._store.messages.pass_on_only_plans, key, companion.task, message.ref)
            )
        return self._make_job(message, self._activity)

    def for_edit(self, edit: Edit) -> Job:
        ref = edit.message.ref
        target = self._waiting_with(ref.id)
        if target is None or _is_the_retry(target, ref.id):
            return CommandJob(self._store, self._chat, edit, lambda _: self._edit_too_late(edit))
        parts = [edited(part, edit) if part.ref.id == ref.id else part for part in parts_of(target.event)]
        updated = Text(self._chat.text(Say.EDITED), ref)
        return CommandJob(
            self._store, self._chat, edit, lambda _: updated, revision=self._revised(target, parts)
        )

    def for_deletion(self, deletion: Deletion) -> Job:
        chat = self._chat
        if (target := self._waiting_with(deletion.target)) is None:
            return CommandJob(self._store, chat, deletion, lambda _: self._deletion_too_late(deletion))
        rest = [part for part in parts_of(target.event) if part.ref.id != deletion.target]
        is_cancelled = not rest or _is_the_retry(target, deletion.target)

        def confirm(_: Activity) -> Text:
            self._store.messages.forget_source(chat.key, deletion.target)
            if is_cancelled:
                chat.end(target.event, "stopped")
            return Text(chat.text(Say.MESSAGE_DELETED))

        revision = Revision(target) if is_cancelled else self._revised(target, rest)
        return CommandJob(self._store, chat, deletion, confirm, revision=revision)

    def _state_of(self, task: str) -> str | None:
        try:
            recorded = self._store.messages.find(self._chat.key.account, task)
        except StoreError:  # a job has to be chosen now
            return None
        return recorded.state if recorded else None

    def _waiting_with(self, message_id: str) -> Job | None:
        """The job of the task that has this message, if it can still be changed."""
        return next((job for job in reversed(self._activity.revisable) if _has(job, message_id)), None)

    def _revised(self, target: Job, parts: Sequence[Message]) -> Revision:
        assert isinstance(target.event, Message), "only a message has parts"
        message = join(parts, under=target.event)
        others = self._activity.without(target) if is_stop(message) else self._activity.ahead_of(target)
        return Revision(target, self._make_job(message, others))

    def _edit_too_late(self, edit: Edit) -> Text:
        chat, ref = self._chat, edit.message.ref
        if self._is_running(ref.id):
            return Text(chat.text(Say.EDITED_WHILE_RUNNING), ref)
        if (task := self._services.offers.task_with(chat, ref.id)) is None:
            return Text(chat.text(Say.EDITED_TOO_LATE), ref)
        self._services.offers.edit_part(chat, task, edit)
        return Text(chat.text(Say.EDITED), ref)

    def _deletion_too_late(self, deletion: Deletion) -> Text | None:
        """It may still take back an offer, or what waits for the next prompt."""
        chat, offers = self._chat, self._services.offers
        if self._is_running(deletion.target):
            return Text(chat.text(Say.DELETED_WHILE_RUNNING))
        task = offers.task_with(chat, deletion.target)
        if task and not offers.delete_part(chat, task, deletion.target):
            offers.discard(chat, task, self._services.files)
        if (files := self._store.pending_files.remove_message(chat.key, deletion.target)) is None:
            return None
        self._services.files.discard(files)
        return Text(chat.text(Say.MESSAGE_DELETED))

    def _is_running(self, message_id: str) -> bool:
        """Words that are being added to the running turn count too."""
        activity = self._activity
        return any(_has(job, message_id) for job in activity.jobs if job is activity.working or job.is_trying)


def _has(job: Job, message_id: str) -> bool:
    return _is_the_retry(job, message_id) or any(part.ref.id == message_id for part in parts_of(job.event))


def _is_the_retry(job: Job, message_id: str) -> bool:
    """Whether the message is the `/retry` that the job runs for. It is none of the task's own."""
    return isinstance(job.event, Retried) and job.event.ref.id == message_id
