"""The settings that a loaded thread already has. Codex saves them anew whenever a turn states them."""

from claw.agents.codex import wire
from claw.core.turns import TurnRequest


class Standing:
    """A turn leaves its settings out only if the turn before had the same, and Codex reports just those."""

    def __init__(self) -> None:
        self._asked: dict[str, object] | None = None
        self._reported: object = None

    def report(self, settings: object) -> None:
        """Take those of a `thread/settings/updated`, which Codex sends at each change."""
        self._reported = settings

    def doubt(self) -> None:
        self._asked = None

    def turn_params(self, request: TurnRequest, thread: str, model: str) -> dict[str, object]:
        settings = wire.turn_settings(request, model)
        in_force = settings == self._asked and _includes(self._reported, settings) and not request.toolless
        self._asked = settings
        return wire.turn_input(request, thread) | ({} if in_force else settings)


def _includes(reported: object, wanted: object) -> bool:
    """Codex reports its defaults too."""
    if isinstance(reported, dict) and isinstance(wanted, dict):
        return all(_includes(reported.get(name), value) for name, value in wanted.items())
    return reported == wanted
