"""Where an answer comes from: its flag, else the default under `--yes`, else the person at the terminal."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from claw.cli.common import warn
from claw.config.file import folded
from claw.config.values import InvalidValue
from claw.core.errors import ConfigError

_Answer = TypeVar("_Answer")


class Questions:
    """Asks `claw init`'s questions."""

    def __init__(self, *, takes_defaults: bool) -> None:
        self._takes_defaults = takes_defaults
        self.is_interactive = not takes_defaults and sys.stdin.isatty()

    def explain(self, text: str) -> None:
        """Print what only a person who is answering needs."""
        if self.is_interactive:
            click.echo(text)

    def ask(
        self,
        question: str,
        flag: str,
        given: str | None,
        default: str,
        parse: Callable[[str], _Answer],
        explanation: str = "",
    ) -> _Answer:
        """`parse` raises `InvalidValue`. A person then gets another try, and a script a `ConfigError`."""
        if given is None and self.is_interactive:
            click.echo(explanation, nl=bool(explanation))
            while True:
                try:
                    return parse(click.prompt(question, default=default).strip() or default)
                except InvalidValue as error:
                    warn(f"The answer {error}.")
        if given is None and not self._takes_defaults:
            raise ConfigError(
                f'There is no terminal in which to ask "{question}". '
                f"Pass {flag}, or --yes to take the default ({default}). Nothing was changed."
            )
        typed = default if given is None else given.strip()
        try:
            answer = parse(typed)
        except InvalidValue as error:
            raise ConfigError(f"{flag} {error}. Nothing was changed.") from None
        click.echo(f"{question}: {typed}")
        return answer


def pick(typed: str, choices: Sequence[str]) -> str:
    """The choice that was typed, in full or by its start. Raises `InvalidValue`."""
    word = folded(typed).rstrip(".。")
    found = [each for each in choices if folded(each) == word]
    found = found or [each for each in choices if word and folded(each).startswith(word)]
    if len(found) != 1:
        listed = " or ".join(filter(None, (", ".join(choices[:-1]), choices[-1])))
        raise InvalidValue(f"must be {listed}")
    return found[0]


def is_no(typed: str) -> bool:
    return folded(typed) in ("", "no", "n", "none", "-", "否", "不", "无")


def is_yes(typed: str) -> bool:
    return folded(typed) in ("yes", "y", "是", "好")
