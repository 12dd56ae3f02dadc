"""What a check is given, and what it gives back."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.settings import Settings
from claw.core.errors import ConfigError


class Finding(Struct, frozen=True):
    mark: Literal["ok", "warn", "FAIL", "skip"]
    text: str  # a warning or a failure includes its cure
    exit_status: int = 0


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warn", text)


def failure(text: str, exit_status: int = 1) -> Finding:
    return Finding("FAIL", text, exit_status)


class Skipped(Exception):
    """The check depends on something that another check reports."""


class Subject:
    """The installation that is examined."""

    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        self.paths = paths
        self.environ = environ
        self.problems: tuple[str, ...] = ()
        self._settings: Settings | None = None
        try:
            self._settings = load_settings(paths, environ)
        except ConfigError as error:
            self.problems = error.problems

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            raise Skipped("Mend the settings first.")
        return self._settings
