"""The job of one `/roundtable`, `/continue` or `/finish`: a round, or the writing of the minutes."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import trio

from claw.chat.backlog import Backlog, Write
from claw.chat.chat import Chat
from claw.chat.reading import Typed
from claw.chat.refusal import Refused
from claw.chat.roundtable import checkpoints, minutes, seating
from claw.chat.roundtable.stage import Stage
from claw.chat.turns.signs import keep_typing
from claw.core.inbound import Message
from claw.core.outbound import Durable, Ending
from claw.core.roundtable import Checkpoint, Roundtable, RoundtableFailed
from claw.store.database import StoreError, persist
from claw.store.roundtables import OpenRoundtable
from claw.texts import Say


class Sitting:
    """`begin` it, and then `run` it."""

    def __init__(self, chat: Chat, work: Message, typed: Typed) -> None:
        self.work = work
        self.command = typed.name
        self.table: Roundtable | None = None  # while it is in session
        self.started_at: float | None = None  # Trio time
        self._chat = chat
        self._argument = typed.argument
        self._stage = Stage(chat, work, self._save)
        self._ended = False
        self.unsaved = Backlog()  # a round has only so many events
        self._scope = trio.CancelScope()

    @property
    def finishing(self) -> bool:
        """Ended or stopped, and only unwinding now."""
        return self._ended or self._scope.cancel_called

    def cancel(self) -> None:
        self._scope.cancel()

    def begin(self) -> None:
        """Without waiting, so that the very next message finds the table. `run` makes up for a failure."""
        with suppress(StoreError):
            self._open()

    async def run(self) -> None:
        """Whoever cancels a sitting writes its ending instead."""
        with self._scope:
            await persist(self._open)
            if table := self.table:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(keep_typing, self._chat)
                    if (every := self._chat.outbox.abilities.preview_pause(self._chat.key)) is not None:
                        nursery.start_soon(self._stage.keep_previewing, every)
                    await (self._finish(table) if self.command == "finish" else self._play(table))
                    nursery.cancel_scope.cancel()
        if not self._ended:
            self._save(partial(self._stage.close, "stopped"))
        await self.unsaved.drain()  # outside the scope, so that a stop cannot lose what was said

    def _open(self) -> None:
        chat = self._chat
        if self.table or self.finishing:
            return
        try:
            with chat.store.transaction():
                if not chat.roster.allows(self.work.ref.sender):
                    raise Refused(chat.words(Say.REVOKED))
                table, self._row = self._convene() if self.command == "roundtable" else self._resume()
                self._stage.language = chat.language
                chat.store.roundtables.put(chat.key, self._row)
                chat.store.messages.mark(chat.key, self.work.ref, "running")
        except Refused as why:
            chat.end(self.work, "refused", str(why))
            self._ended = True
        else:
            self.table, self.started_at = table, trio.current_time()

    def _convene(self) -> tuple[Roundtable, OpenRoundtable]:
        chat = self._chat
        if chat.store.roundtables.of(chat.key):
            raise Refused(chat.words(Say.TABLE_ALREADY_OPEN))
        table, notes = seating.convene(chat, self._argument)
        chat.outbox.post(chat.key, self._stage.seats(table.speakers, notes))
        return table, OpenRoundtable(chat.require_project().place, time.time())

    def _resume(self) -> tuple[Roundtable, OpenRoundtable]:
        chat, row = self._chat, self._chat.store.roundtables.of(self._chat.key)
        if self.work.pressed and (row is None or row.question != self._argument):
            raise Refused(chat.words(Say.TABLE_STALE))
        if row is None:
            raise Refused(chat.words(Say.TABLE_NONE))
        if self.command == "continue" and not row.may_continue:
            raise Refused(chat.words(Say.TABLE_AT_CAP))
        table = seating.resume(chat, row)
        if self.command == "finish":
            if self._words and not table.interject(self._words):
                raise Refused(chat.words(Say.TABLE_FULL))
            news = chat.words(Say.TABLE_WRITING)
        else:
            seating.check_focus(chat, self._words)
            news = chat.words(Say.TABLE_CONTINUED, round=row.round + 1)
        if not checkpoints.settle(chat, row, news):
            chat.reply(self.work, news)
        return table, row._replace(question="", since=time.time(), set_aside=False)

    @property
    def _words(self) -> str:
        """A press carries its checkpoint's id instead."""
        return "" if self.work.pressed or self.command == "roundtable" else self._argument

    async def _play(self, table: Roundtable) -> None:
        try:
            reached = await table.play_round(self._stage.hear, self._words)
        except RoundtableFailed:
            self._conclude(self._fail)
        else:
            self._conclude(partial(self._pause, reached, table.save()))

    async def _finish(self, table: Roundtable) -> None:
        markdown = (await table.finish(self._stage.hear)).markdown
        self._conclude(partial(self._deliver, markdown, await minutes.as_item(self._chat, markdown)))

    def _pause(self, reached: Checkpoint, saved: bytes) -> None:
        chat = self._chat
        row = self._row._replace(round=reached.round, may_continue=reached.may_continue, saved=saved)
        chat.outbox.post(chat.key, self._stage.checkpoint(reached))
        news = chat.words(Say.TABLE_ROUND_OVER, round=reached.round)
        self._end("answered", checkpoints.preface(chat, row, news))
        checkpoints.wait_at(chat, row)

    def _fail(self) -> None:
        self._chat.store.roundtables.erase(self._chat.key)
        self._end("failed", self._chat.words(Say.TABLE_FAILED))

    def _deliver(self, markdown: str, item: Durable) -> None:
        chat = self._chat
        chat.store.roundtables.erase(chat.key)
        minutes.keep(chat, self._row.project, markdown)
        chat.outbox.post(chat.key, item)
        self._end("answered", chat.words(Say.TABLE_MINUTES))

    def _end(self, ending: Ending, words: str) -> None:
        self._stage.close(ending, words)
        self._chat.end(self.work, ending, words)

    def _conclude(self, write: Callable[[], None]) -> None:
        self.table, self._ended = None, True
        self._save(write)

    def _save(self, write: Write) -> None:
        def whole() -> None:
            with self._chat.store.transaction():
                write()

        self.unsaved.save(whole)
