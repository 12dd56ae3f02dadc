"""One discussion, as one seat sees it: its turns run in order, on an agent thread of its own."""

from collections import deque

import trio

from claw.core.supervision import Wakeup
from claw.discussion.frames import Ack, Cancel
from claw.discussion.seat import Seat, Thread
from claw.discussion.turn import Turn

MAX_TURNS = 32  # running and waiting; a coordinator sends one at a time
IDLE_SECONDS = 60.0


class Discussion:
    """Only turns queue. A cancel or an ACK acts within the call, so neither waits or can be crowded out."""

    def __init__(self, seat: Seat, thread: Thread) -> None:
        self._seat = seat
        self.thread = thread  # a new one holds from the next turn on
        self._turns: deque[Turn] = deque()  # the first is the one that runs
        self._arrived = Wakeup()

    @property
    def full(self) -> bool:
        return len(self._turns) >= MAX_TURNS

    def submit(self, turn: Turn) -> None:
        """Raises `trio.WouldBlock` when `full`."""
        if self.full:
            raise trio.WouldBlock
        self._turns.append(turn)
        self._arrived.ring()

    def cancel(self, cancel: Cancel) -> None:
        for turn in self._turns:
            if cancel.covers(turn.work.envelope):
                turn.cancel()

    def acknowledge(self, ack: Ack) -> None:
        if self._turns:
            self._turns[0].acknowledge(ack)

    async def serve(self) -> None:
        """Run turns, and return once none has come for a while.

        No checkpoint lies between the last look at the queue and the return. An owner that forgets the
        discussion straight away therefore never hands work to one that has retired.
        """
        try:
            while True:
                with trio.move_on_after(IDLE_SECONDS):
                    while not self._turns:
                        await self._arrived.wait()
                if not self._turns:
                    return
                await self._turns[0].run(self._seat, self.thread)
                self._turns.popleft().on_end()
        finally:
            while self._turns:
                self._turns.popleft().on_end()
