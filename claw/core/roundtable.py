"""The seam between a chat or the terminal and a roundtable of the user's own agents."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from claw.core.turns import Failure, Workspace

MIN_SEATS, MAX_SEATS = 2, 6
MAX_ROUNDS = 10
MAX_TOPIC, MAX_ROLE = 4000, 80  # characters


class SeatSpec(Struct, frozen=True):
    """A seat as the user asked for it."""

    agent: str  # a name that `Agents.named` takes
    model: str | None = None
    role: str = ""  # empty: the table picks one


class Speaker(Struct, frozen=True):
    name: str  # unique at the table
    role: str  # likewise, and in the user's language


class RoundBegan(Struct, frozen=True):
    round: int  # from 1
    focus: str = ""


class Speaking(Struct, frozen=True):
    """A contribution so far. The latest wins."""

    round: int
    speaker: Speaker
    text: str = ""


class Spoke(Struct, frozen=True):
    round: int
    speaker: Speaker
    markdown: str


class SeatFailed(Struct, frozen=True):
    """A seat or the host failed. It is tried once more, and then `skipped`."""

    round: int
    speaker: Speaker
    agent: str
    failure: Failure | None  # None: its answer was unusable
    detail: str = ""
    skipped: bool = False


RoundtableEvent = RoundBegan | Speaking | Spoke | SeatFailed


class Checkpoint(Struct, frozen=True):
    round: int
    markdown: str  # positions, agreements, disputes and open questions
    may_continue: bool  # false at the cap


class Minutes(Struct, frozen=True):
    markdown: str


class RoundtableFailed(Exception):
    """Nobody could speak, so there is nothing to go on from. Or the table is over, or cannot be resumed."""


class Roundtable(Protocol):
    """One roundtable. Cancelling a call stops every agent of it, and the table is then over."""

    @property
    def speakers(self) -> Sequence[Speaker]: ...

    async def play_round(self, emit: Callable[[RoundtableEvent], None], focus: str = "") -> Checkpoint:
        """Raises `RoundtableFailed` if nobody spoke in the first round. A later one ends in a checkpoint."""

    async def finish(self, emit: Callable[[RoundtableEvent], None]) -> Minutes:
        """At a checkpoint. If the host fails, the minutes are made of the checkpoints."""

    def interject(self, text: str) -> bool:
        """Let every later speaker see the user's words. Any task may call it. False if no more fit."""

    def save(self) -> bytes:
        """Versioned JSON of the last checkpoint and the interjections since, for `Roundtables.resume`."""


class Roundtables(Protocol):
    def convene(
        self,
        topic: str,
        wishes: Sequence[SeatSpec],
        workspace: Workspace,
        language: Literal["en", "zh"],
        rounds: int,
    ) -> Roundtable:
        """The first agent to speak also hosts. Whatever the workspace allows, seats only read it."""

    def resume(self, saved: bytes, workspace: Workspace) -> Roundtable:
        """Raises `RoundtableFailed` for a record that is damaged, or of another version."""


# Released names, kept for programs that import them.
Wish = SeatSpec
Stumbled = SeatFailed
Table = Roundtable
TableEvent = RoundtableEvent
TableFailed = RoundtableFailed
