"""`/stop`, and an app's stop button: what happens once the cancelled job has unwound."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from claw.chat.chat import Chat
from claw.chat.job import Activity, Job, Placement
from claw.chat.parsing import command_in, tidy
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.services import Services
from claw.chat.turn.pending import drop_pending_files
from claw.core.inbound import AppRequest, Event, Message
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.core.outbound import STOP_TASK, AppResponse, Text
from claw.texts import Say, sentences


def is_stop(message: Message) -> bool:
    """`/cancel` is one too, unless it names a number: whoever types that means one waiting message."""
    if (typed := command_in(message)) is None:
        return False
    return typed.name == "stop" or (typed.name == "cancel" and not tidy(typed.argument).isdecimal())


def is_stale_stop(message: Message, activity: Activity) -> bool:
    """Whether it is a press of the Stop button of a task that is no longer the current one."""
    if not (message.pressed and message.text.startswith(STOP_TASK)):
        return False
    if any(job.event.ref == message.ref for job in activity.jobs):
        return False  # it was obeyed while the store failed, and comes again now that it is recorded
    job = activity.current
    return job is None or job.has_ended or job.event.ref.code != message.text.removeprefix(STOP_TASK)


class StopForTopics(Message, frozen=True, kw_only=True):
    """A `/stop` in a chat where nothing runs, while its sender has tasks in the chat's topics."""

    def passed_on(self, topic: ChatKey) -> Message:
        """The stop as that topic gets it. Each topic confirms its own, once its task has ended."""
        ref = replace(self.ref, id=f"{UNQUOTABLE}stop:{self.ref.id}:{topic.topic}")
        return Message(chat=topic, ref=ref, text="/stop", pressed=True)


class StopJob(Job):
    """Ends the chat's background commands and the cancelled messages, with one notice of what was done."""

    placement = Placement.STOP

    def __init__(self, services: Services, chat: Chat, work: Message | AppRequest) -> None:
        self.event = work
        self._services = services
        self._store = services.store
        self._chat = chat
        self._cancelled: list[Job] = []
        self._retries: set[MessageRef] = set()  # the tasks that were to run later
        self._had_sign_in = False

    def cover(self, jobs: Iterable[Job | None]) -> None:
        """Take on the ending of these jobs' messages."""
        self._cancelled += (job for job in jobs if job and job.placement is not Placement.STOP)

    def cancel_waits(self) -> None:
        """Cancel what waits outside the queue. A retry could fall due before `run` does anything."""
        chat, offers = self._chat, self._services.offers
        self._had_sign_in |= self._services.sign_in.cancel_in(chat.key)

        def write() -> None:
            for task in self._store.due_retries.in_chat(chat.key):
                offers.discard(chat, task, self._services.files)
                self._retries.add(task)

        self._store.save(chat.key, write)

    async def run(self) -> None:
        store, key = self._store, self._chat.key
        background = self._services.background(self._chat)
        about_commands = await background.end(await store.retry(background.threads, after=key))
        store.save(key, partial(self._confirm, about_commands))
        for job in self._cancelled:
            job.after_stop()

    def _confirm(self, about_commands: list[str]) -> None:
        chat, store = self._chat, self._store
        store.messages.record(self.event)  # a stop is obeyed even before it can be recorded
        # A job may have ended its message just before the stop reached it.
        cut_short = [job for job in self._cancelled if chat.end(job.event, "stopped", shown=job.progress)]
        said = [job.stop_notice for job in cut_short if job.stop_notice and job.started_at is not None]
        if had_roundtable := Checkpoints(chat, store, self._services.questions).abandon():
            said.append(Say.ROUNDTABLE_STOPPED)
        if had_flood := chat.pause_flood():
            said.append(Say.FLOOD_PAUSED)
        if self._had_sign_in:
            said.append(Say.SIGN_IN_CANCELLED)
        if isinstance(self.event, StopForTopics):
            said.append(Say.STOPPING_IN_TOPICS)
        if not said:
            said.append(Say.STOPPED_NOTHING)
        if discarded := sum(job.started_at is None for job in cut_short):
            said.append(Say.DISCARDED)
        told = [chat.text(phrase, count=discarded) for phrase in said]
        if self._retries:
            told.append(chat.text(Say.DUE_CANCELLED, count=len(self._retries)))
        told += [*about_commands, *drop_pending_files(chat, store, self._services.files)]
        found = any((cut_short, had_roundtable, had_flood, self._retries, self._had_sign_in))
        _answer(chat, self.event, sentences(*told), found=found)


def stop_job(services: Services, chat: Chat, work: Message | AppRequest, activity: Activity) -> Job:
    """A new stop, or the one that already waits, which then covers what has come since."""
    stop = next((job for job in activity.waiting if isinstance(job, StopJob)), None)
    if stop is None:
        stop = StopJob(services, chat, work)
        stop.cover([activity.current])
    elif stop.event.ref != work.ref:
        services.store.save(
            chat.key, lambda: _answer(chat, work, chat.text(Say.ALREADY_STOPPING), found=True)
        )
    stop.cover(activity.waiting)
    stop.cancel_waits()
    return stop


def _answer(chat: Chat, stop: Event, notice: str, *, found: bool) -> None:
    """An app's button gets its own answer too, and no notice if there was nothing to stop."""
    if not isinstance(stop, AppRequest):
        chat.end(stop, "answered", notice, urgent=True)
        return
    response = AppResponse(stop.context, "ok" if found else "not_found")
    if chat.end(stop, "answered", response, urgent=True) and found:
        chat.post(Text(notice), urgent=True)
