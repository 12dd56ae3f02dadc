"""What every subcommand takes."""

from collections.abc import Callable
from pathlib import Path

import click

from claw.config.paths import Paths


def config_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--config`, which may also stand before the subcommand's name, and pass the command `paths`."""

    def to_paths(ctx: click.Context, _: click.Parameter, value: Path | None) -> Paths:
        return Paths.beside(value or ctx.find_root().params.get("config"))

    return click.option(
        "--config",
        "paths",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=to_paths,
        help="The config file to use.  [default: ~/.config/codex/clawmessenger.json]",
    )(command)
