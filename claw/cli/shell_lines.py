"""Catching a line of shell that was typed without quotes, whose words would be taken for claw's own.

In `claw config set check jest --config jest.config.json`, that would even make Jest's file the config file.
"""

import os
import shlex
from collections.abc import Sequence

import click

from claw.config.file import read_config
from claw.config.load import unknown_keys
from claw.config.paths import Paths
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS

_OPTIONS = ("--check", "--setup")


class TakesShellLines(click.Command):
    """A command with `--check` or `--setup`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [part for each in args for part in (each.split("=", 1) if each[:2] == "--" else [each])]
        places = [at for at, word in enumerate(words[:-1]) if word in _OPTIONS]
        for at in places:
            line, following = words[at + 1], words[at + 2 : at + 3]
            # A full path is a project's folder, whereas `test` in `npm test` may be a folder by chance.
            if " " not in line and following and not following[0].startswith(("-", "/", "~")):
                raise ConfigError(
                    f"{words[at]} takes the whole line in quotes, as in {words[at]} "
                    f"{shlex.quote(f'{line} {following[0]}')}. Put a name or a folder before it. "
                    "Nothing was saved."
                )
        rest = super().parse_args(ctx, args)
        for at in places:
            if "--config" in words[at + 2 :]:
                check_config_after(words[at + 1], ctx.params["paths"])
        return rest


def one_word(name: str, words: Sequence[str]) -> str:
    """The line that is given for a key. The shell has taken its quotes, so words cannot be joined again."""
    if len(words) > 1:
        raise ConfigError(
            f"{name} takes the whole line of shell in quotes, with any --config of its own, as in:\n"
            f"  claw config set {name} 'pytest -k \"a and b\"'\nNothing was saved."
        )
    return "".join(words)


def check_config_after(line: str, paths: Paths) -> None:
    """A `--config` has followed the line. Raises `ConfigError` if it may well be part of it."""
    is_new_but_unquoted = " " not in line and not os.path.lexists(paths.config) and paths != Paths.beside()
    if is_new_but_unquoted or is_another_programs(paths):
        raise ConfigError(
            f"{paths.config} does not look like a config file of claw's. If --config belongs to the line of "
            "shell, put the whole line in quotes. If you do mean that file, begin with "
            "`claw --config FILE`. Nothing was saved."
        )


def is_another_programs(paths: Paths) -> bool:
    """Whether the config file exists, no claw has run with it, and most of its keys are not claw's."""
    if paths == Paths.beside() or os.path.lexists(paths.store):
        return False
    try:
        document = read_config(paths.config)
    except ConfigError:
        return True
    unknown = [key for key in unknown_keys(document, CHANNEL_KINDS) if not key.prefix]
    return bool(document) and 2 * len(unknown) >= len(document)
