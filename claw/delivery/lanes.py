"""The two lanes in which a chat's stored items go out, and which of them may send.

Each lane has a task of its own, so that the reply to `/stop` need not wait for an upload or a retry in the
normal lane. Still, a chat reads best in order. So an urgent item first gives what is ahead of it a moment,
and only then overtakes it. Nothing ever overtakes an urgent item.
"""

from dataclasses import dataclass

from claw.core.keys import ChatKey
from claw.store.unsent import Kind, Lane, UnsentItem

OVERTAKE_AFTER = 0.25  # seconds; enough for a send or two that no rate limit holds up


class RowsChanged(Exception):
    """The row that a lane was about to send may have been paused, dropped or held, so it must look again."""


@dataclass
class LaneState:
    """What the task of one lane is doing."""

    row: UnsentItem | None = None
    overtakes: bool = False  # an urgent lane has waited long enough
    rows_changed: bool = False  # since it read its row
    rests_first: bool = False  # a huge text has just been stored, so a new task waits before reading it

    @property
    def place(self) -> int:
        """Until it has read a row, it counts as ahead of everything."""
        return self.row.place if self.row else 0

    @property
    def is_long(self) -> bool:
        """Whether its row is one of many for the same text."""
        return self.row is not None and self.row.kind is Kind.LONG


class Lanes:
    """The lanes of one account whose tasks run."""

    def __init__(self) -> None:
        self.running: dict[tuple[ChatKey, Lane], LaneState] = {}

    def are_busy(self, chat: ChatKey) -> bool:
        return (chat, "normal") in self.running or (chat, "urgent") in self.running

    def has_right_of_way(self, chat: ChatKey, lane: Lane) -> bool:
        normal, urgent = self.running.get((chat, "normal")), self.running.get((chat, "urgent"))
        if normal is None or urgent is None:
            return True
        return lane == ("urgent" if urgent.overtakes or urgent.place < normal.place else "normal")
