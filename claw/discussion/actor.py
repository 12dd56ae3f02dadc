"""The actor of one discussion. It runs the discussion's turns in order, on one agent thread."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio
from msgspec import Struct

from claw.core.mailbox import Mailbox, MailboxClosed
from claw.discussion.frames import Ack, Cancel, Work
from claw.discussion.seat import AgentThread, Seat
from claw.discussion.turn import DiscussionTurn, Send

IDLE_SECONDS = 60.0
MAILBOX_SIZE = 32  # the loop never waits, so a sender that finds it full is held up only for a moment


class TurnEnded(Struct, frozen=True):
    """Tells the owner that a piece of work is over, whether it was answered, failed or was cancelled."""

    work: Work


class Idle(Struct, frozen=True):
    """Tells the owner that nothing has happened for `IDLE_SECONDS`. See `Discussion.retire`."""

    requests_read: int


Report = TurnEnded | Idle


class _Submit(Struct, frozen=True):
    """Asks for a turn to be queued."""

    work: Work
    seat: Seat
    send: Send


class _ResetThread(Struct, frozen=True):
    """Asks that the next turn start a new agent thread."""


class _TurnTaskDone(Struct, frozen=True):
    """Says that the task of the running turn has nothing left to do."""


_Request = _Submit | Cancel | Ack | _ResetThread


class Discussion:
    """One discussion's actor, and the handle by which its owner reaches it.

    Only work queues. A turn runs in a child task, so a cancel or an ACK is read at once, however much work
    waits. The owner bounds the queue, by counting what it has submitted against the `TurnEnded` reports.

    `report` is called only in child tasks. So the owner may wait for this mailbox, and `report` may wait for
    the owner's, with no deadlock. Requests that come after the actor has ended are dropped.
    """

    def __init__(self, thread: str | None, report: Callable[[Report], Awaitable[None]]) -> None:
        self._mailbox = Mailbox[_Request | _TurnTaskDone](MAILBOX_SIZE)
        self._requests_sent = 0  # belongs to the owner's task; all below belongs to the actor's
        self._requests_read = 0
        self._report = report
        self._thread = AgentThread(thread)
        self._running: DiscussionTurn | None = None
        self._waiting: deque[DiscussionTurn] = deque()
        self._idle_timer = trio.CancelScope()

    @property
    def thread(self) -> str | None:
        """The agent thread that a next turn would continue. It is final once the actor has ended."""
        return self._thread.id

    async def submit(self, work: Work, seat: Seat, send: Send) -> None:
        """Queue a turn, whose replies go to `send`. A `TurnEnded` follows, unless the actor ends first."""
        await self._request(_Submit(work, seat, send))

    async def cancel(self, cancel: Cancel) -> None:
        """Stop the running and waiting turns that the cancel covers. They send nothing more."""
        await self._request(cancel)

    async def acknowledge(self, ack: Ack) -> None:
        """Pass an ACK to the running turn, which ignores any that it is not waiting for."""
        await self._request(ack)

    async def reset_thread(self) -> None:
        """Start a new agent thread, from the next turn on."""
        await self._request(_ResetThread())

    def retire(self, idle: Idle) -> bool:
        """End the idle actor, unless a request crossed its report: then return False, and it carries on."""
        if idle.requests_read != self._requests_sent:
            return False
        self._mailbox.close()
        return True

    async def _request(self, request: _Request) -> None:
        with suppress(MailboxClosed):
            await self._mailbox.send(request)
            self._requests_sent += 1

    async def serve(self) -> None:
        """Run until retired. Cancelling it stops every turn, and sends nothing."""
        async with trio.open_nursery() as nursery:
            with self._mailbox:
                async for message in self._mailbox:
                    self._idle_timer.cancel()
                    self._handle(message)
                    if self._running is None:
                        self._start_next(nursery)

    def _handle(self, message: _Request | _TurnTaskDone) -> None:
        match message:
            case _TurnTaskDone():
                self._running = None
                return
            case _Submit(work, seat, send):
                self._waiting.append(DiscussionTurn(work, seat, send))
            case Cancel():
                for turn in (self._running, *self._waiting):
                    if turn and message.covers(turn.work.envelope):
                        turn.cancel()
            case Ack() if self._running:
                self._running.acknowledge(message)
            case _ResetThread():
                self._thread = AgentThread()  # a running turn keeps the old one
        self._requests_read += 1

    def _start_next(self, nursery: trio.Nursery) -> None:
        """Start the next turn, or else the idle timer."""
        if self._waiting:
            self._running = self._waiting.popleft()
            nursery.start_soon(self._run_turn, self._running, self._thread)
        else:
            self._idle_timer = trio.CancelScope()
            nursery.start_soon(self._report_when_idle, Idle(self._requests_read), self._idle_timer)

    async def _run_turn(self, turn: DiscussionTurn, thread: AgentThread) -> None:
        await turn.run(thread)
        await self._report(TurnEnded(turn.work))
        await self._mailbox.notify(_TurnTaskDone())

    async def _report_when_idle(self, idle: Idle, timer: trio.CancelScope) -> None:
        with timer:
            await trio.sleep(IDLE_SECONDS)
            await self._report(idle)
