"""The pool of turn slots, as chats and discussions see it."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from claw.core.capabilities import AgentRegistry


class Slot(Protocol):
    """The right to run one turn."""

    def paused(self) -> AbstractAsyncContextManager[None]:
        """Give the slot up while the turn waits for a person. Blocks may overlap.

        When the last of them ends, the turn gets the next free slot, ahead of every turn that has not begun.
        Leaving waits for that, unless the block raised or was cancelled: then only the claim is made.
        """


class TurnPool(Protocol):
    """Hands out turn slots, and owns the agents' processes."""

    def slot(
        self, on_wait: Callable[[int], None], *, background: bool = False
    ) -> AbstractAsyncContextManager[Slot]:
        """Hold one of the turn slots. If none is free, `on_wait` is told the place in line, from 1.

        Where there are several slots, `background` claims together always leave one to the others.
        """

    @property
    def agents(self) -> AgentRegistry:
        """They all share the slots. Only a turn needs one."""
