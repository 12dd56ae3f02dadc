"""`/stop`, and an app's stop button: what happens once the cancelled job has unwound."""

from collections.abc import Iterable
from functools import partial

from claw.chat.chat import Chat
from claw.chat.job import Activity, Job, Placement
from claw.chat.parsing import command_in, tidy
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.services import Services
from claw.chat.turn.pending import drop_pending_files
from claw.core.inbound import AppRequest, Event, Message
from claw.core.outbound import AppResponse, Text
from claw.texts import Say, sentences


def is_stop(message: Message) -> bool:
    """`/cancel` is one too, unless it names a number: whoever types that means one waiting message."""
    if (typed := command_in(message)) is None:
        return False
    return typed.name == "stop" or (typed.name == "cancel" and not tidy(typed.argument).isdecimal())


class StopJob(Job):
    """Ends the chat's background commands and the cancelled messages, with one notice of what was done."""

    placement = Placement.STOP

    def __init__(self, services: Services, chat: Chat, work: Message | AppRequest) -> None:
        self.event = work
        self._services = services
        self._store = services.store
        self._chat = chat
        self._cancelled: list[Job] = []

    def cover(self, jobs: Iterable[Job | None]) -> None:
        """Take on the ending of these jobs' messages."""
        self._cancelled += (job for job in jobs if job and job.placement is not Placement.STOP)

    async def run(self) -> None:
        store, key = self._store, self._chat.key
        background = self._services.background(self._chat)
        about_commands = await background.end(await store.retry(background.threads, after=key))
        store.save(key, partial(self._confirm, about_commands))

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
        if not said:
            said.append(Say.STOPPED_NOTHING)
        if discarded := sum(job.started_at is None for job in cut_short):
            said.append(Say.DISCARDED)
        told = [chat.text(phrase, count=discarded) for phrase in said]
        told += [*about_commands, *drop_pending_files(chat, store, self._services.files)]
        _answer(chat, self.event, sentences(*told), found=bool(cut_short) or had_roundtable or had_flood)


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
    return stop


def _answer(chat: Chat, stop: Event, notice: str, *, found: bool) -> None:
    """An app's button gets its own answer too, and no notice if there was nothing to stop."""
    if not isinstance(stop, AppRequest):
        chat.end(stop, "answered", notice, urgent=True)
        return
    response = AppResponse(stop.context, "ok" if found else "not_found")
    if chat.end(stop, "answered", response, urgent=True) and found:
        chat.post(Text(notice), urgent=True)
