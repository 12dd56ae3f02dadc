"""A roundtable of the user's own agents, in which claw itself is the coordinator.

`rules` decides who is next, `coordinator` runs those turns, and `record` is what is known between rounds.
They are imported for the first roundtable, to keep an idle claw small.
"""

from collections.abc import Sequence

from claw.config.settings import Settings
from claw.core.pool import TurnPool
from claw.core.roundtable import MAX_SEATS, MIN_SEATS, Roundtable, SeatSpec
from claw.core.turns import Workspace
from claw.texts.phrase import Language


class LocalRoundtables:
    """Starts and resumes roundtables. `claw.core.roundtable.Roundtables` has the contract."""

    def __init__(self, settings: Settings, pool: TurnPool) -> None:
        self.settings = settings  # for the rounds that begin from now on
        self._pool = pool

    def convene(
        self, topic: str, wishes: Sequence[SeatSpec], workspace: Workspace, language: Language, rounds: int
    ) -> Roundtable:
        from claw.discussion.local.coordinator import Coordinator
        from claw.discussion.local.record import new_record

        seats = wishes  # `Roundtables` was released with this name for the argument
        if not MIN_SEATS <= len(seats) <= MAX_SEATS:
            raise ValueError(f"a roundtable has {MIN_SEATS} to {MAX_SEATS} seats")
        titles = [self._pool.agents.traits(seat.agent).title for seat in seats]
        record = new_record(topic, seats, titles, language, rounds)
        return Coordinator(record, workspace, self.settings, self._pool)

    def resume(self, saved: bytes, workspace: Workspace) -> Roundtable:
        from claw.discussion.local.coordinator import Coordinator
        from claw.discussion.local.record import read_record

        return Coordinator(read_record(saved), workspace, self.settings, self._pool)
