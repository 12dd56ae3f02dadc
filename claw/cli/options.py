"""What every subcommand takes."""

import shlex
from collections.abc import Callable
from pathlib import Path

import click

from claw.config.paths import Paths


def config_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--config`, which may also stand before the subcommand's name, and pass the command `paths`."""

    def to_paths(ctx: click.Context, _: click.Parameter, value: Path | None) -> Paths:
        outer = ctx.parent
        while value is None and outer:
            value, outer = outer.params.get("config"), outer.parent
        return Paths.beside(value)

    return click.option(
        "--config",
        "paths",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=to_paths,
        help="The config file to use.  [default: ~/.config/codex/clawmessenger.json]",
    )(command)


def config_flag(paths: Paths) -> str:
    """What a suggested command needs after it, to mean the same config file."""
    return "" if paths == Paths.beside() else f" --config {shlex.quote(str(paths.config))}"
