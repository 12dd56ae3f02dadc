"""`/retry`: listing the tasks that are on offer, and running one now or later, or discarding it."""

import time
from functools import partial

import trio
from msgspec.structs import asdict, replace

from claw.chat.chat import Refused, clock
from claw.chat.commands.job import Call, CommandJob, refusal
from claw.chat.due_retries import MAX_LATE, USUAL_WAIT, Due, not_run
from claw.chat.job import Job, Placement
from claw.chat.joining import has_own_words, join
from claw.chat.offers import Retried, is_never_retried, project_id, project_with_id
from claw.chat.parsing import needs_senders_rights, tidy
from claw.core.errors import ClawError
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.core.outbound import Question, Text
from claw.store.due_retries import MAX_DUE, DueRetry
from claw.store.messages import Offer
from claw.texts import Say

OFFERS_LISTED = 50
MAX_DUE_PER_CHAT = 10

_DISCARD = ("discard", "cancel", "放弃", "取消")
_LATER = ("later", "稍后")


def retry(call: Call) -> Job:
    match [tidy(word) for word in call.argument.split(maxsplit=2)]:
        case []:
            return CommandJob(call.store, call.chat, call.message, lambda _: _list(call))
        case [code]:
            return _RetryJob(call, code)
        case [code, verb] if verb in _DISCARD:
            return CommandJob(call.store, call.chat, call.message, lambda _: _discard(call, code))
        case [code, verb] if verb in _LATER:
            return CommandJob(call.store, call.chat, call.message, lambda _: _run_later(call, code))
    return refusal(call, call.chat.text(Say.RETRY_USAGE))


def _list(call: Call) -> str:
    chat, offers, rows = call.chat, call.services.offers, []
    waiting = {task: due for task, due in call.store.due_retries.in_chat(chat.key).items() if not due.is_sent}
    latest = list(offers.open_in(chat))[:OFFERS_LISTED]
    for task in sorted({*latest, *waiting}, key=lambda task: (task.sent_at, task.id)):
        if not offers.has_words(chat, task):
            continue
        kept = offers.kept(chat, task)
        parts = kept.corrected(kept.parts)
        what = chat.excerpt(join(parts, under=parts[0])) if parts else ""
        row = chat.text(Say.RETRY_ROW, time=clock(task.sent_at, seconds=True), what=what, code=task.code)
        if due := waiting.get(task):
            row += f" {chat.text(Say.RETRY_SET_FOR, time=clock(due.due_at))}"
        rows.append(row)
    return "\n".join([chat.text(Say.RETRIES), "", *rows]) if rows else chat.text(Say.NO_RETRIES)


def _discard(call: Call, code: str) -> str | None:
    chat, offers = call.chat, call.services.offers
    task, _ = _find(call, code)
    offers.discard(chat, task, call.services.files)
    is_shown = call.message.pressed and offers.kept(chat, task).shown  # in place of the buttons
    return None if is_shown else chat.text(Say.RETRY_DISCARDED)


def _run_later(call: Call, code: str) -> str | None:
    """Set the task to run when its limit resets, or after the usual wait if that time is not known."""
    chat, offers, messages, ref = call.chat, call.services.offers, call.store.messages, call.message.ref
    task, _ = _find(call, code)
    waiting = [due for due in call.store.due_retries.all() if not due.is_sent]
    here = {due.task: due for due in waiting if due.chat == chat.key}
    if task in here:
        return chat.text(Say.RETRY_SET, time=clock(here[task].due_at))
    for count, limit in ((len(here), MAX_DUE_PER_CHAT), (len(waiting), MAX_DUE)):
        if count >= limit:
            raise Refused(chat.text(Say.TOO_MANY_DUE, limit=limit))
    if not offers.has_words(chat, task):
        raise Refused(chat.text(Say.NO_COPY))
    kept = offers.kept(chat, task)
    if parts := kept.corrected(kept.parts):  # otherwise this has to wait until they have been read
        _check_rights(call, parts)
    failed, now = messages.failed(chat.key, task), time.time()
    if failed.project is None:
        messages.set_failed(
            chat.key, task, failed._replace(project=project_id(call.choices.require_project()))
        )
    due_at = max(failed.resets_at, now) if failed.resets_at else now + USUAL_WAIT
    offer = offers.postpone(chat, DueRetry(chat.key, task, replace(ref, sent_at=due_at)))
    if not isinstance(offer, Question):
        return offer.markdown
    reply = None if call.message.pressed else chat.text(Say.RETRY_SET_FOR, time=clock(due_at))
    chat.end(call.message, "answered", reply, urgent=True)
    chat.post(offer, urgent=True)
    return None


def _find(call: Call, code: str) -> tuple[MessageRef, Offer]:
    """Raises `Refused`."""
    for task, offer in call.services.offers.open_in(call.chat).items():
        if task.code == code:
            return task, offer
    raise Refused(call.chat.text(Say.NO_SUCH_RETRY))


def _check_rights(call: Call, parts: list[Message]) -> None:
    """Raise `Refused` unless the sender of the `/retry` may run the task in these messages."""
    chat, roster, words = call.chat, call.services.roster(call.chat), _with_the_words(parts)
    if not all(roster.allows(sender) for sender in {part.ref.sender for part in parts}):
        raise Refused(chat.text(Say.REVOKED))
    if is_never_retried(words):
        raise Refused(chat.text(Say.SEND_AGAIN))
    if needs_senders_rights(words) and words.ref.sender != call.message.ref.sender:
        raise Refused(chat.text(Say.ANOTHERS_COMMAND))


def _with_the_words(parts: list[Message]) -> Message:
    """The first of a task's messages that is more than files or forwards."""
    return next(filter(has_own_words, parts), parts[0])


class _RetryJob(Job):
    """Holds a place in the queue while it reads an offered task, whose own job then takes that place.

    Whatever can refuse the task is checked before the offer is closed, so that it can be taken again.
    """

    placement = Placement.STEER

    def __init__(self, call: Call, code: str) -> None:
        self.event = call.message
        self._call = call
        self._code = code
        self._chat = call.chat
        self._store = call.store
        self._offers = call.services.offers
        self._is_due = isinstance(call.message, Due)
        self._scope = trio.CancelScope()

    @property
    def is_trying(self) -> bool:
        return True

    def cancel(self) -> None:
        self._scope.cancel()

    async def try_early(self) -> bool:
        chat = self._chat
        with self._scope:
            try:
                self._check_room()
                task, _ = await self._store.retry(partial(_find, self._call, self._code), after=chat.key)
                parts = await self._read(task)
                await trio.lowlevel.checkpoint_if_cancelled()
                self.successor = await self._store.retry(partial(self._take, parts), after=chat.key)
            except Refused as why:
                self._store.save(chat.key, partial(self._refuse, str(why)))
                return True
            self._offers.forget(chat, task)
        return True

    def _check_room(self) -> None:
        limit, activity = self._call.services.settings.max_queued_per_chat, self._call.activity
        queued = sum(job.placement in (Placement.QUEUE, Placement.STEER) for job in activity.waiting)
        if activity.jobs and queued >= limit:
            raise Refused(self._chat.text(Say.QUEUE_FULL, limit=limit))

    async def _read(self, task: MessageRef) -> list[Message]:
        """All of the task's messages. Raises `Refused`."""
        chat = self._chat
        try:
            parts = await self._offers.read(chat, task)
        except ClawError as error:
            raise Refused(chat.text(Say.COPY_FAILED, why=str(error).rstrip("."))) from None
        if parts:
            return parts
        await self._store.retry(partial(self._withdraw, task))
        raise Refused(chat.text(Say.NO_COPY))

    def _withdraw(self, task: MessageRef) -> None:
        with self._store.transaction():
            self._refuse(self._chat.text(Say.NO_COPY), may_try_again=False)
            self._offers.discard(self._chat, task, self._call.services.files)

    def _take(self, parts: list[Message]) -> Message:
        """Close the offer, so that it runs once, and return the task as corrected. Raises `Refused`."""
        chat, messages = self._chat, self._store.messages
        with self._store.transaction():
            task, offer = _find(self._call, self._code)  # it may have been discarded meanwhile
            kept = self._offers.kept(chat, task)
            if not (parts := kept.corrected(parts)):
                raise Refused(chat.text(Say.NO_COPY))
            _check_rights(self._call, parts)
            place = self._place_of(task)
            if due := self._due():
                if time.time() - due.due_at > MAX_LATE:
                    raise Refused(chat.text(Say.DUE_TOO_LATE))
                chat.post_answer(Text(chat.text(Say.RETRY_DUE), task))
            self._offers.close(chat, task, Say.RETRY_TAKEN)
            messages.hand_over(chat.key, task, self.event.ref)
        stand_in = replace(self._call.message, pressed=False, sender_name=_with_the_words(parts).sender_name)
        retried = Retried(
            **asdict(stand_in),
            parts=(),
            skips_refused=offer == "run_without_refused",
            saved=kept.saved,
            handed_over=kept.handed_over,
            place=place,
            is_due=self._is_due,
        )
        return join(parts, under=retried)

    def _place_of(self, task: MessageRef) -> str | None:
        """The `place` of the only project in which the task may run, if it has one. Raises `Refused`."""
        chat, choices = self._chat, self._call.choices
        if (wanted := self._store.messages.failed(chat.key, task).project) is None:
            return None
        project = project_with_id(choices.configured_projects, wanted)
        if project is None:
            raise Refused(chat.text(Say.RETRY_PROJECT_LEFT))
        is_there = (current := choices.project) is not None and current.place == project.place
        # A queued command may yet take the chat back there. The turn checks again when it is next.
        if not is_there and not any(job.changes_choices for job in self._call.activity.jobs):
            raise Refused(chat.text(Say.RETRY_ELSEWHERE, project=project.label))
        return project.place

    def _due(self) -> DueRetry | None:
        """The waiting retry that claw sent this message for."""
        waiting = self._store.due_retries.in_chat(self._chat.key).values() if self._is_due else ()
        return next((due for due in waiting if due.task.code == self._code), None)

    def _refuse(self, why: str, *, may_try_again: bool = True) -> None:
        """Nobody has just pressed anything for a retry that is due, so its notice says what it is about."""
        chat = self._chat
        if not self._is_due:
            chat.end(self.event, "refused", why)
        elif (due := self._due()) is None:
            chat.end(self.event, "refused")  # it was cancelled or run at the last moment
        else:
            self._offers.stop_waiting(chat, due, Say.WAIT_ENDED)
            notice = not_run(chat, due, why)
            if may_try_again:
                chat.end(self.event, "refused", self._offers.remind(chat, due.task, notice, self.event.ref))
            else:
                chat.end(self.event, "refused", Text(notice, due.task))
