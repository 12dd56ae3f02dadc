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
    role: str = ""  # empty: the roundtable picks one


class Speaker(Struct, frozen=True):
    """A seat as the others and the user know it."""

    name: str  # unique at the roundtable
    role: str  # likewise, and in the user's language


class RoundBegan(Struct, frozen=True):
    """A round has begun."""

    round: int  # from 1
    focus: str = ""


class Speaking(Struct, frozen=True):
    """A contribution so far. The latest wins."""

    round: int
    speaker: Speaker
    text: str = ""


class Spoke(Struct, frozen=True):
    """A whole contribution."""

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
    """The host's summary at the end of a round."""

    round: int
    markdown: str  # positions, agreements, disputes and open questions
    may_continue: bool  # false at the cap


class Minutes(Struct, frozen=True):
    """The record of a finished roundtable."""

    markdown: str


class RoundtableFailed(Exception):
    """A roundtable cannot go on: nobody could speak, it is over, or it cannot be resumed."""


class Roundtable(Protocol):
    """One roundtable. Cancelling a call stops every agent of it, and the roundtable is then over."""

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
    """Starts roundtables, and resumes saved ones."""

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
