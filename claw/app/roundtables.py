"""The local coordinator, which an idle claw does not need."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from claw.config.settings import Settings
from claw.core.pool import TurnPool
from claw.core.roundtable import Roundtable, Roundtables, SeatSpec
from claw.core.turns import Workspace


class LazyRoundtables:
    def __init__(self, settings: Settings, runner: TurnPool) -> None:
        self._settings = settings
        self._runner = runner

    @cached_property
    def _local(self) -> Roundtables:
        from claw.discussion.local import LocalRoundtables

        return LocalRoundtables(self._settings, self._runner)

    def convene(
        self,
        topic: str,
        wishes: Sequence[SeatSpec],
        workspace: Workspace,
        language: Literal["en", "zh"],
        rounds: int,
    ) -> Roundtable:
        return self._local.convene(topic, wishes, workspace, language, rounds)

    def resume(self, saved: bytes, workspace: Workspace) -> Roundtable:
        return self._local.resume(saved, workspace)
