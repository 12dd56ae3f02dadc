"""The actor for one chat: its queue, and the one job that it runs at a time."""

import math
from collections import deque
from collections.abc import Awaitable, Callable

import trio
from msgspec import Struct

from claw.chat.chat import Chat
from claw.chat.commands import Errand, errand_for, is_stop
from claw.chat.gate import Work
from claw.chat.status import Activity
from claw.chat.stop import Stop
from claw.chat.texts import Say
from claw.chat.turn import Turn
from claw.core.inbound import Message

MAILBOX = 64  # the loop never waits, so this holds only what arrives within a few scheduler ticks
RETIRE_AFTER = 60.0  # all that a chat must remember is in the store, so coming back is cheap


class _JobEnded(Struct, frozen=True):
    pass


class Conversation:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._waiting: deque[Turn | Errand | Stop] = deque()
        self._current: Turn | Stop | None = None
        self._received = 0
        self._mailbox, self._inbox = trio.open_memory_channel[Work | _JobEnded](MAILBOX)

    def deliver_nowait(self, work: Work) -> None:
        self._mailbox.send_nowait(work)

    def retire(self) -> None:
        self._mailbox.close()

    async def serve(self, report_idle: Callable[[int], Awaitable[None]]) -> None:
        """Run until retired. When idle, report how many messages have come, and let the router judge."""
        async with trio.open_nursery() as nursery:
            while True:
                with trio.move_on_after(math.inf if self._current else RETIRE_AFTER) as quiet:
                    try:
                        letter = await self._inbox.receive()
                    except trio.EndOfChannel:
                        return
                if quiet.cancelled_caught:
                    await report_idle(self._received)
                    continue
                if isinstance(letter, _JobEnded):
                    self._current = None
                else:
                    self._received += 1
                    self._take(letter)
                self._advance(nursery)

    def _take(self, work: Work) -> None:
        if is_stop(work):
            self._stop(work)
        elif errand := errand_for(work):
            if errand.waits_its_turn:
                self._enqueue(errand)
            else:
                errand.run(self._chat, self._activity())
        elif isinstance(work, Message):
            self._enqueue(Turn(self._chat, work))

    def _enqueue(self, job: Turn | Errand) -> None:
        chat, limit = self._chat, self._chat.settings.max_queued_per_chat
        queued = sum(not isinstance(other, Stop) for other in self._waiting)
        if self._current and queued >= limit:
            chat.end(job.work, "refused", chat.words(Say.QUEUE_FULL, limit=limit))
            return
        ahead = queued + (isinstance(self._current, Turn) and not self._current.finishing)
        if ahead and isinstance(job.work, Message):
            chat.reply(job.work, chat.words(Say.QUEUED, ahead=ahead))
            if isinstance(job, Turn):
                job.told_to_wait = True
        self._waiting.append(job)

    def _stop(self, work: Work) -> None:
        """Cancel the turn now. `Stop` is the next job, so it confirms only once the turn has unwound."""
        turn = self._current if isinstance(self._current, Turn) else None
        if turn:
            turn.cancel()
        pending = next((job for job in self._waiting if isinstance(job, Stop)), None)
        if pending:
            self._chat.end(work, "answered", self._chat.words(Say.ALREADY_STOPPING))
        stop = pending or Stop(self._chat, work, turn)
        stop.discard(job.work for job in self._waiting if job is not stop)
        self._waiting = deque([stop])

    def _advance(self, nursery: trio.Nursery) -> None:
        while self._current is None and self._waiting:
            job = self._waiting.popleft()
            if isinstance(job, Errand):
                job.run(self._chat, self._activity())
            else:
                self._current = job
                nursery.start_soon(self._run, job)

    async def _run(self, job: Turn | Stop) -> None:
        await job.run()
        await self._mailbox.send(_JobEnded())

    def _activity(self) -> Activity:
        turn = self._current
        if not isinstance(turn, Turn) or turn.finishing:
            return Activity(queued=len(self._waiting))
        return Activity(len(self._waiting), busy=True, running_since=turn.started_at)
