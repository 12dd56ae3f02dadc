"""The node's own seat, as `discussionAccess` shapes it."""

import shutil
import tempfile
from pathlib import Path

from claw.config.settings import CLAWMESSENGER, Settings
from claw.core.pool import TurnPool
from claw.core.turns import Workspace
from claw.discussion.seat import Seat


class Seating:
    def __init__(self, settings: Settings, runner: TurnPool) -> None:
        self._settings = settings
        self._runner = runner
        self._empty: Path | None = None

    def seat(self, node_id: str) -> Seat:
        return Seat(
            node_id=node_id,
            runner=self._runner,
            workspace=self._workspace(),
            toolless=self._settings.discussion_access == "none",
            models=self._settings.models,
            default_model=self._settings.model,
        )

    def close(self) -> None:
        if self._empty:
            shutil.rmtree(self._empty, ignore_errors=True)
            self._empty = None

    def _workspace(self) -> Workspace:
        home = self._settings.projects_of(CLAWMESSENGER)[0].workspace
        match self._settings.discussion_access:
            case "full":
                return home
            case "read":
                return Workspace(home.folder, "read-only")
        if self._empty is None or not self._empty.is_dir():  # systems sweep old temporary folders away
            self._empty = Path(tempfile.mkdtemp(prefix="claw-discussion-"))
        return Workspace(self._empty, "read-only")
