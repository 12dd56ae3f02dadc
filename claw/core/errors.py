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
def ungrouped(*expected: type[BaseException]) -> Iterator[None]:
    """Around a nursery: if all that it raises is `expected`, raise the first of those bare.

    A cancellation beside them is dropped, since Trio raises it again at the next checkpoint.
    """
    from trio import Cancelled  # here, because commands that need no Trio import this module too

    try:
        yield
    except BaseExceptionGroup as group:
        found, rest = group.split(expected)
        if found is None or (rest is not None and rest.split(Cancelled)[1] is not None):
            raise
        first: BaseException = found
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__
