"""The actor for one chat: its queue, and the one job that it runs at a time."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile

import trio
from msgspec import Struct

from claw.chat.chat import Chat, Work
from claw.chat.commands.table import errand_for, is_stop
from claw.chat.errand import Activity, Errand
from claw.chat.hold import Hold, is_files_only
from claw.chat.roundtable.floor import Interjection, is_interjection, sitting_for
from claw.chat.roundtable.sitting import Sitting
from claw.chat.stop import Stop, confirm_stop
from claw.chat.turns.steering import Steering, steering_in
from claw.chat.turns.turn import Turn
from claw.core.inbound import Message
from claw.core.outbound import Ending, Progress
from claw.core.supervision import send_promptly
from claw.store.database import StoreError, persist
from claw.texts import Say

MAILBOX = 64  # the loop never waits, so this holds only what arrives within a few scheduler ticks
MAX_ASIDE = 16  # at-once commands that wait for I/O; further ones are refused
MAX_STEERS = 8  # that wait for the agent to take them; further ones are refused
MAX_HOLDS = 64  # queued messages that bring only files; they do not count against the queue's limit
PLACES_SHOWN = 20  # those further back keep their old number until they get this near
RETIRE_AFTER = 60.0  # all that a chat must remember is in the store, so coming back is cheap

Job = Turn | Sitting | Hold | Errand | Stop


class _JobEnded(Struct, frozen=True):
    pass


_Letter = Work | Steering | _JobEnded


class Conversation:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._waiting: deque[Job] = deque()
        self._current: Job | None = None
        self._steers: deque[Steering] = deque()  # the first is under way; one at a time keeps their order
        self._received = 0
        self._quiet = trio.CancelScope()  # its deadline is the next look at whether to retire
        self._mailbox, self._inbox = trio.open_memory_channel[_Letter](MAILBOX)

    def deliver_nowait(self, work: Work) -> None:
        self._mailbox.send_nowait(work)

    def retire(self) -> None:
        self._mailbox.close()

    async def serve(self, report_idle: Callable[[int], Awaitable[None]]) -> None:
        """Run until retired. When idle, report how many messages have come, and let the router judge."""
        async with trio.open_nursery() as self._nursery:
            while True:
                with trio.move_on_after(RETIRE_AFTER) as self._quiet:
                    async for letter in self._inbox:
                        self._read(letter)
                    return
                if not self._current and not self._nursery.child_tasks:
                    await report_idle(self._received)

    def _read(self, letter: _Letter) -> None:
        if isinstance(letter, _JobEnded):
            self._current = None
        elif isinstance(letter, Steering):
            self._after_steering(letter)
        else:
            self._received += 1
            self._take(letter)
        self._advance()
        if self._current is None:
            self._rest()

    def _rest(self) -> None:
        self._current = None
        self._quiet.relative_deadline = RETIRE_AFTER

    def _take(self, work: Work) -> None:
        if isinstance(self._current, Sitting):
            self._current.unsaved.retry()  # or the message would meet the table as it was before a failure
        if is_stop(work):
            self._stop(work)
        elif isinstance(work, Message) and is_files_only(work):
            self._enqueue(Hold(self._chat, work))
        elif words := steering_in(work):
            self._steer(words)
        elif job := sitting_for(self._chat, work, self._sittings()) or errand_for(work):
            if isinstance(work, Message) and work.attachments:
                with suppress(StoreError):
                    self._chat.reply(work, self._chat.words(Say.COMMAND_TAKES_NO_FILES))
            if isinstance(job, Sitting) or job.waits_its_turn:
                self._enqueue(job)
            else:
                self._run_aside(job)
        elif isinstance(work, Message):
            self._take_text(work)

    def _run_aside(self, errand: Errand) -> None:
        if len(self._nursery.child_tasks) > MAX_ASIDE:
            self._end(errand.work, "refused", self._chat.words(Say.QUEUE_FULL, limit=MAX_ASIDE))
        elif not errand.begin(self._chat, self._activity()):
            self._nursery.start_soon(errand.run)

    def _take_text(self, work: Message) -> None:
        """An open roundtable hears it, unless a stop is about to end that table."""
        sittings = self._sittings()
        stopping = any(isinstance(job, Stop) for job in (self._current, *self._waiting))
        if not stopping and is_interjection(self._chat, work, sittings):
            self._run_aside(Errand(work, Interjection(work, sittings)))
        else:
            self._enqueue(Turn(self._chat, work, self._last_holds()))

    def _sittings(self) -> list[Sitting]:
        jobs = (self._current, *self._waiting)
        return [job for job in jobs if isinstance(job, Sitting) and not job.finishing]

    def _steer(self, work: Message) -> None:
        """Files cannot join a running turn, so words that bring some are queued."""
        if not isinstance(self._current, Turn) or work.attachments or (work.quote and work.quote.attachments):
            self._take_text(work)
        elif len(self._steers) >= MAX_STEERS:
            self._end(work, "refused", self._chat.words(Say.QUEUE_FULL, limit=MAX_STEERS))
        else:
            self._steers.append(Steering(self._chat, work, self._current))
            if len(self._steers) == 1:
                self._nursery.start_soon(self._run_steering, self._steers[0])

    async def _run_steering(self, steering: Steering) -> None:
        await steering.run()
        await self._mailbox.send(steering)

    def _after_steering(self, steering: Steering) -> None:
        if steering not in self._steers:
            return  # a stop has discarded it
        self._steers.popleft()
        if steering.must_queue:
            self._enqueue(Turn(self._chat, steering.work, self._last_holds()))
        if self._steers:
            self._nursery.start_soon(self._run_steering, self._steers[0])

    def _last_holds(self) -> list[Hold]:
        latest = takewhile(lambda job: isinstance(job, Hold), reversed([self._current, *self._waiting]))
        return [job for job in latest if isinstance(job, Hold)]

    def _enqueue(self, job: Turn | Sitting | Hold | Errand) -> None:
        chat, limit = self._chat, self._chat.settings.max_queued_per_chat
        queued = alike = sum(isinstance(other, Turn | Sitting | Errand) for other in self._waiting)
        if isinstance(job, Hold):
            alike, limit = sum(isinstance(other, Hold) for other in self._waiting), MAX_HOLDS
        if self._current and alike >= limit:
            self._end(job.work, "refused", chat.words(Say.QUEUE_FULL, limit=limit))
            return
        ahead = queued + (isinstance(self._current, Turn | Sitting) and not self._current.finishing)
        if ahead and chat.outbox.abilities.shows_place:
            chat.outbox.show(chat.key, Progress(job.work.ref, queued + 1))
        elif ahead and isinstance(job.work, Message):
            with suppress(StoreError):  # the job matters, and this notice does not
                chat.reply(job.work, chat.words(Say.QUEUED, ahead=ahead))
            if isinstance(job, Turn):
                job.signs.told_to_wait = True
        self._waiting.append(job)

    def _stop(self, work: Work) -> None:
        """Cancel the turn now. `Stop` is the next job, so it confirms only once the turn has unwound."""
        turn = self._current if isinstance(self._current, Turn | Sitting) else None
        if turn:
            turn.cancel()
        pending = next((job for job in self._waiting if isinstance(job, Stop)), None)
        if pending and pending.work.ref != work.ref:
            self._write(partial(confirm_stop, self._chat, work, self._chat.words(Say.ALREADY_STOPPING)))
        stop = pending or Stop(self._chat, work, turn)
        if isinstance(self._current, Errand | Hold) and not pending:
            self._current.cancel()
            stop.discard([self._current.work])
        stop.discard(job.work for job in self._waiting if job is not stop)
        stop.discard(steering.work for steering in self._steers)
        self._steers.clear()
        self._waiting = deque([stop])

    def _end(self, work: Work, ending: Ending, text: str) -> None:
        self._write(partial(self._chat.end, work, ending, text))

    def _write(self, write: Callable[[], object]) -> None:
        try:
            write()
        except StoreError:
            self._nursery.start_soon(persist, write)

    def _advance(self) -> None:
        while self._current is None and self._waiting:
            job = self._waiting.popleft()
            if isinstance(job, Sitting):
                job.begin()
            if not (isinstance(job, Errand) and job.begin(self._chat, self._activity())):
                self._current = job
                self._nursery.start_soon(self._run, job)
                self._show_places()

    def _show_places(self) -> None:
        if self._chat.outbox.abilities.shows_place:
            for place, job in enumerate(islice(self._waiting, PLACES_SHOWN), start=1):
                self._chat.outbox.show(self._chat.key, Progress(job.work.ref, place))

    async def _run(self, job: Job) -> None:
        await job.run()
        if self._waiting or self._steers:  # by post, so that a stop that is already there goes first
            await send_promptly(self._mailbox, _JobEnded())
        else:
            self._rest()

    def _activity(self) -> Activity:
        turn, waiting = self._current, tuple(job.work for job in self._waiting)
        if not isinstance(turn, Turn | Sitting) or turn.finishing:
            return Activity(waiting)
        return Activity(waiting, turn.work, turn.started_at)
