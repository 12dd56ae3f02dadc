"""Errors that users read."""

from collections.abc import Iterator
from contextlib import contextmanager


class ClawError(Exception):
    """An expected failure. Its text names the cause and the cure, and is shown with no traceback."""

    exit_status = 1


class ConfigError(ClawError):
    """One or more settings are wrong."""

    exit_status = 2

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


@contextmanager
def ungrouped(*expected: type[Exception]) -> Iterator[None]:
    """Around a nursery: if all that it raises is `expected`, raise the first of those bare."""
    try:
        yield
    except ExceptionGroup as group:
        if group.split(expected)[1] is not None:
            raise
        first: Exception = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__
