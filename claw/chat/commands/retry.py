"""`/retry`: listing the tasks that are on offer, and running or discarding one."""

from functools import partial

import trio
from msgspec.structs import asdict, replace

from claw.chat.chat import Refused, clock
from claw.chat.commands.job import Call, CommandJob, refusal
from claw.chat.job import Job, Placement
from claw.chat.joining import join
from claw.chat.offers import Retried, may_retry
from claw.chat.parsing import tidy
from claw.core.errors import ClawError
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.store.messages import Offer
from claw.texts import Say

OFFERS_LISTED = 50

_DISCARD = ("discard", "cancel", "放弃", "取消")


def retry(call: Call) -> Job:
    match [tidy(word) for word in call.argument.split(maxsplit=2)]:
        case []:
            return CommandJob(call.store, call.chat, call.message, lambda _: _list(call))
        case [code]:
            return _run(call, code)
        case [code, verb] if verb in _DISCARD:
            return CommandJob(call.store, call.chat, call.message, lambda _: _discard(call, code))
    return refusal(call, call.chat.text(Say.NO_SUCH_RETRY))


def _run(call: Call, code: str) -> Job:
    """The queue's limit is checked first, because a task that it refused would have used up the offer."""
    limit = call.services.settings.max_queued_per_chat
    queued = sum(job.placement in (Placement.QUEUE, Placement.STEER) for job in call.activity.waiting)
    if call.activity.jobs and queued >= limit:
        return refusal(call, call.chat.text(Say.QUEUE_FULL, limit=limit))
    return _RetryJob(call, code)


def _list(call: Call) -> str:
    chat, offers, rows = call.chat, call.services.offers, []
    for task in reversed(list(offers.open_in(chat))[:OFFERS_LISTED]):
        if not offers.has_words(chat, task):
            continue
        kept = offers.kept(chat, task)
        parts = kept.corrected(kept.parts)
        what = chat.excerpt(join(parts, under=parts[0])) if parts else ""
        rows.append(
            chat.text(Say.RETRY_ROW, time=clock(task.sent_at, seconds=True), what=what, code=task.code)
        )
    return "\n".join([chat.text(Say.RETRIES), "", *rows]) if rows else chat.text(Say.NO_RETRIES)


def _discard(call: Call, code: str) -> str | None:
    chat, offers = call.chat, call.services.offers
    task, _ = _find(call, code)
    offers.discard(chat, task, call.services.files)
    is_shown = call.message.pressed and offers.kept(chat, task).shown  # in place of the buttons
    return None if is_shown else chat.text(Say.RETRY_DISCARDED)


def _find(call: Call, code: str) -> tuple[MessageRef, Offer]:
    """Raises `Refused`."""
    for task, offer in call.services.offers.open_in(call.chat).items():
        if task.code == code:
            return task, offer
    raise Refused(call.chat.text(Say.NO_SUCH_RETRY))


class _RetryJob(Job):
    """Holds a place in the queue while it reads an offered task, whose own job then takes that place."""

    placement = Placement.STEER

    def __init__(self, call: Call, code: str) -> None:
        self.event = call.message
        self._call = call
        self._code = code
        self._chat = call.chat
        self._store = call.store
        self._offers = call.services.offers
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
                task, offer = await self._store.retry(partial(_find, self._call, self._code), after=chat.key)
                kept = self._offers.kept(chat, task)
                parts = kept.parts or await self._read_copies(task)
                await trio.lowlevel.checkpoint_if_cancelled()
                parts = await self._store.retry(partial(self._take, task, parts), after=chat.key)
            except Refused as why:
                chat.refuse(self.event, str(why))
                return True
            self._offers.forget(chat, task)
            stand_in = replace(self._call.message, pressed=False, sender_name=parts[0].sender_name)
            skips = offer == "run_without_refused"
            retried = Retried(**asdict(stand_in), parts=(), skips_refused=skips, saved=kept.saved)
            self.successor = join(parts, under=retried)
        return True

    async def _read_copies(self, task: MessageRef) -> list[Message]:
        """All of the task as the chat service has it now. Raises `Refused`."""
        chat, link = self._chat, self._call.services.copies.get(self._chat.key.account)
        parts = await self._store.retry(partial(self._store.messages.parts, chat.key, task))
        try:
            copies = [
                await link.fetch_copy(chat.key, part.ref, part.source)
                for part in parts
                if link and part.source
            ]
        except ClawError as error:
            raise Refused(chat.text(Say.COPY_FAILED, why=str(error).rstrip("."))) from None
        if not copies or None in copies:  # half a paste must not run
            await self._store.retry(partial(self._withdraw, task))
            raise Refused(chat.text(Say.NO_COPY))
        return list(filter(None, copies))

    def _withdraw(self, task: MessageRef) -> None:
        with self._store.transaction():
            self._offers.discard(self._chat, task, self._call.services.files)

    def _take(self, task: MessageRef, parts: list[Message]) -> list[Message]:
        """Close the offer, so that it runs once, and return its messages as corrected. Raises `Refused`."""
        chat = self._chat
        with self._store.transaction():
            _find(self._call, self._code)  # it may have been discarded meanwhile
            if not (parts := self._offers.kept(chat, task).corrected(parts)):
                raise Refused(chat.text(Say.NO_COPY))
            if not self._call.services.roster(chat).allows(parts[0].ref.sender):
                raise Refused(chat.text(Say.REVOKED))
            if not may_retry(parts[0]):
                raise Refused(chat.text(Say.SEND_AGAIN))
            self._offers.close(chat, task, Say.RETRY_TAKEN)
            self._store.messages.hand_over(chat.key, task, self.event.ref)
        return parts
