"""The job of one `/roundtable`, `/continue` or `/finish`: a round, or the writing of the minutes."""

import time
from collections.abc import Callable
from functools import partial
from typing import Literal

import trio
from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.commands.job import Call
from claw.chat.job import Activity, Job
from claw.chat.parsing import detect_language
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.roundtable.view import RoundView
from claw.chat.services import Services
from claw.chat.turn.progress import keep_typing
from claw.config.seats import Candidates, CannotSeat
from claw.core.capabilities import has_codex
from claw.core.files import FileRefused
from claw.core.outbound import Durable, Ending, Text
from claw.core.roundtable import MAX_ROUNDS, MAX_TOPIC, Checkpoint, Roundtable, RoundtableFailed
from claw.store.roundtables import OpenRoundtable
from claw.texts import Say, paragraphs
from claw.texts.roundtable import SeatTexts

Step = Literal["start", "continue", "finish"]


class RoundJob(Job):
    """Runs a roundtable from one checkpoint to the next, or to its minutes."""

    def __init__(self, call: Call, step: Step) -> None:
        self.event = self._message = call.message
        self.step = step
        self.roundtable: Roundtable | None = None  # while its agents speak
        self._services = services = call.services
        self._store = services.store
        self._chat = chat = call.chat
        self._argument = call.argument
        self._checkpoints = Checkpoints(chat, services.store, services.questions)
        self._view = RoundView(chat, call.message, services.store)
        self._ended = False
        self._scope = trio.CancelScope()

    @property
    def is_working(self) -> bool:
        return not self._ended and not self._scope.cancel_called

    def cancel(self) -> None:
        self._scope.cancel()

    def begin(self, activity: Activity) -> bool:
        """The roundtable opens here, so that the very next message finds it."""
        self._store.save(self._chat.key, self._open)
        return False

    async def run(self) -> None:
        with self._scope:
            if roundtable := await self._store.retry(lambda: self.roundtable, after=self._chat.key):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(keep_typing, self._chat)
                    if (every := self._chat.abilities.preview_pause(self._chat.key)) is not None:
                        nursery.start_soon(self._view.keep_previewing, every)
                    await (self._finish(roundtable) if self.step == "finish" else self._play(roundtable))
                    nursery.cancel_scope.cancel()
        if not self._ended:
            self._store.save(self._chat.key, partial(self._view.close, "stopped"))

    def _open(self) -> None:
        chat = self._chat
        if self._scope.cancel_called:
            return
        try:
            if not self._services.roster(chat).allows(self.event.ref.sender):
                raise Refused(chat.text(Say.REVOKED))
            self.roundtable, self._row = self._convene() if self.step == "start" else self._resume()
        except Refused as why:
            chat.end(self.event, "refused", str(why))
            self.roundtable, self._ended = None, True
        else:
            self._store.roundtables.put(chat.key, self._row)
            chat.mark_running(self.event)
            self.started_at = trio.current_time()

    def _convene(self) -> tuple[Roundtable, OpenRoundtable]:
        chat, services, typed = self._chat, self._services, self._argument
        choices, agents = services.choices(chat), services.pool.agents
        if self._store.roundtables.of(chat.key):
            raise Refused(chat.text(Say.ROUNDTABLE_ALREADY_OPEN))
        project, settings = choices.require_project(), replace(services.settings, models=choices.models)
        candidates = Candidates(settings, services.profiles.all(), agents.reads_only, has_codex(agents))
        if language := detect_language(candidates.split_request(typed)[1]):  # the agents' names are no sign
            self._store.chats.set_language(chat.key, language)
        try:
            asked, topic = candidates.read_request(typed)
        except CannotSeat as why:
            lacks_topic = why.reason is SeatTexts.NO_TOPIC
            raise Refused(
                chat.text(Say.ROUNDTABLE_USAGE) if lacks_topic else why.text(chat.language)
            ) from why
        seats = [
            replace(seat, model=seat.model or choices.model_in(project)[0])
            if agents.traits(seat.agent).takes_model
            else seat
            for seat in asked
        ]
        left_out = candidates.left_out() if topic == typed else []  # a list leaves others out on purpose
        roundtable = services.roundtables.convene(topic, seats, project.workspace, chat.language, MAX_ROUNDS)
        is_alone = len({seat.agent for seat in seats}) == 1
        chat.post(self._view.seats(roundtable.speakers, left_out, is_alone=is_alone))
        return roundtable, OpenRoundtable(project.place, time.time())

    def _resume(self) -> tuple[Roundtable, OpenRoundtable]:
        chat, row = self._chat, self._store.roundtables.of(self._chat.key)
        if self._message.pressed and (row is None or row.question != self._argument):
            raise Refused(chat.text(Say.ROUNDTABLE_STALE))
        if row is None:
            raise Refused(chat.text(Say.ROUNDTABLE_NONE))
        if self.step == "continue" and not row.may_continue:
            raise Refused(chat.text(Say.ROUNDTABLE_AT_CAP))
        roundtable = resume(self._services, chat, row)
        if self.step == "finish":
            if self._focus and not roundtable.interject(self._focus):
                raise Refused(chat.text(Say.ROUNDTABLE_FULL))
            news = chat.text(Say.ROUNDTABLE_WRITING)
        elif len(self._focus) > MAX_TOPIC:
            raise Refused(chat.text(Say.ROUNDTABLE_TOO_LONG, limit=MAX_TOPIC))
        else:
            news = chat.text(Say.ROUNDTABLE_CONTINUED, round=row.round + 1)
        if not self._checkpoints.settle(row, news):
            chat.reply(self.event, news)
        return roundtable, row._replace(question="", since=time.time(), set_aside=False)

    @property
    def _focus(self) -> str:
        """What the user typed after `/continue` or `/finish`. A press carries its checkpoint's id instead."""
        return "" if self._message.pressed or self.step == "start" else self._argument

    async def _play(self, roundtable: Roundtable) -> None:
        try:
            reached = await roundtable.play_round(self._view.show, self._focus)
        except RoundtableFailed:
            self._conclude(self._fail)
        else:
            self._conclude(partial(self._pause, reached, roundtable.save()))

    async def _finish(self, roundtable: Roundtable) -> None:
        markdown = (await roundtable.finish(self._view.show)).markdown
        minutes: Durable
        try:
            name = time.strftime("minutes-%Y%m%d-%H%M.md")
            minutes = await self._services.files.stage_bytes(name, markdown.encode())
        except (FileRefused, OSError):  # the disk has no room for a file
            minutes = Text(markdown)
        self._conclude(partial(self._deliver, markdown, minutes))

    def _conclude(self, write: Callable[[], None]) -> None:
        self.roundtable, self._ended = None, True
        self._store.save(self._chat.key, write)

    def _pause(self, reached: Checkpoint, saved: bytes) -> None:
        row = self._row._replace(round=reached.round, may_continue=reached.may_continue, saved=saved)
        self._chat.post_answer(self._view.checkpoint(reached))
        news = self._chat.text(Say.ROUNDTABLE_ROUND_OVER, round=reached.round)
        self._end("answered", self._checkpoints.with_options(row, news))
        self._checkpoints.ask(row)

    def _fail(self) -> None:
        self._store.roundtables.erase(self._chat.key)
        self._end("failed", self._chat.text(Say.ROUNDTABLE_FAILED))

    def _deliver(self, markdown: str, minutes: Durable) -> None:
        self._checkpoints.keep_minutes(self._row, markdown)
        self._chat.post(minutes)
        chat, choices = self._chat, self._services.choices(self._chat)
        notes = [chat.text(Say.ROUNDTABLE_MINUTES)]
        here, there = choices.project, choices.project_at(self._row.project)
        if there and (here is None or here.place != there.place):
            notes.append(chat.text(Say.ROUNDTABLE_ELSEWHERE, name=there.label))
        self._end("answered", paragraphs(*notes))

    def _end(self, ending: Ending, text: str) -> None:
        self._view.close(ending, text)
        self._chat.end(self.event, ending, text)


def resume(services: Services, chat: Chat, row: OpenRoundtable) -> Roundtable:
    """A saved roundtable, in the project where it began, wherever the chat is now. Raises `Refused`."""
    if (project := services.choices(chat).project_at(row.project)) is None:
        raise Refused(chat.text(Say.ROUNDTABLE_PROJECT_GONE))
    try:
        return services.roundtables.resume(row.saved, project.workspace)
    except RoundtableFailed as error:
        raise Refused(chat.text(Say.ROUNDTABLE_UNREADABLE)) from error
