"""The second half of `/stop`: what happens once the cancelled turn has unwound."""

from collections.abc import Iterable
from contextlib import suppress

from claw.chat.chat import Chat, Work
from claw.chat.hold import drop_held
from claw.chat.roundtable.checkpoints import abandon
from claw.chat.roundtable.sitting import Sitting
from claw.chat.turns.turn import Turn
from claw.core.inbound import AppRequest
from claw.core.outbound import AppResponse, Text
from claw.core.turns import AgentError
from claw.store.database import persist
from claw.texts import Say


class Stop:
    def __init__(self, chat: Chat, work: Work, job: Turn | Sitting | None) -> None:
        self.work = work
        self._chat = chat
        self._job = job
        self._discarded: list[Work] = []

    def discard(self, queued: Iterable[Work]) -> None:
        self._discarded += queued

    async def run(self) -> None:
        """End the stopped messages with one notice that says what was done."""
        threads = await persist(lambda: self._chat.store.chats.threads_everywhere(self._chat.key))
        for agent, thread in threads:
            with suppress(AgentError):  # a profile that has gone took its processes with it
                await self._chat.runner.agents.named(agent).end_commands(thread)
        await persist(lambda: self._confirm(had_threads=bool(threads)))

    def _confirm(self, *, had_threads: bool) -> None:
        chat, job = self._chat, self._job
        turn = job if isinstance(job, Turn) else None
        with chat.store.transaction():
            chat.store.messages.record(self.work)  # a stop is obeyed even before it can be recorded
            # The turn may have answered just before the stop reached it.
            cut = (
                turn if turn and chat.end(turn.work, "stopped", shown=turn.signs.preview.snapshot()) else None
            )
            said = [chat.words(Say.STOPPED_TURN)] if cut and cut.started_at is not None else []
            if isinstance(job, Sitting):
                chat.end(job.work, "stopped")
            if had_table := abandon(chat):
                said.append(chat.words(Say.TABLE_STOPPED))
            if not said:
                said = [chat.words(Say.STOPPED_NOTHING)]
                if had_threads:
                    said.append(chat.words(Say.STOPPED_COMMANDS))
            count = sum(chat.end(work, "stopped") for work in self._discarded)
            if count := count + (cut is not None and cut.started_at is None):
                said.append(chat.words(Say.DISCARDED, count=count))
            found = bool(cut or count or had_table)
            confirm_stop(chat, self.work, " ".join(said + drop_held(chat)), found=found)


def confirm_stop(chat: Chat, work: Work, notice: str, *, found: bool = True) -> None:
    """An app's button gets its own answer too, and no notice if there was nothing to stop."""
    with chat.store.transaction():
        if not isinstance(work, AppRequest):
            chat.end(work, "answered", notice)
        elif chat.end(work, "answered", AppResponse(work.context, "ok" if found else "not_found")) and found:
            chat.outbox.post(chat.key, Text(notice))
