"""What a check is given, and what it gives back."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.settings import Settings
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS


class Finding(Struct, frozen=True):
    """One line of the report."""

    mark: Literal["ok", "warn", "FAIL", "skip"]
    text: str  # a warning or a failure also says how to fix it
    exit_status: int = 0


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warn", text)


def failure(text: str, exit_status: int = 1) -> Finding:
    return Finding("FAIL", text, exit_status)


class Skipped(Exception):
    """Raised by a check that cannot run or is not needed. Its text says why."""


class Installation:
    """What is examined: claw's paths, the environment, and the settings or what is wrong with them."""

    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        self.paths = paths
        self.environ = environ
        self.problems: tuple[str, ...] = ()
        self._settings: Settings | None = None
        try:
            self._settings = load_settings(paths, environ, CHANNEL_KINDS)
        except ConfigError as error:
            self.problems = error.problems

    @property
    def settings(self) -> Settings:
        """Raises `Skipped` if they have problems, so a check that needs them is skipped."""
        if self._settings is None:
            raise Skipped("Fix the settings first.")
        return self._settings
