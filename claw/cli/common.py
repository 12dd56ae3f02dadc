"""What the commands share: the `--config` option, and input and output. Keep it light, for `claw status`."""

import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from claw.config.paths import Paths

MAX_LINE = 4096  # bytes of one piped secret

_FILE = click.Path(dir_okay=False, path_type=Path)

# For a group of commands. Its value is picked up by the `config_option` of the command that follows.
group_config_option = click.option("--config", type=_FILE, help="The config file to use.")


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
        type=_FILE,
        callback=to_paths,
        help="The config file to use.  [default: ~/.config/codex/clawmessenger.json]",
    )(command)


def config_flag(paths: Paths) -> str:
    """What a suggested command needs after it, to mean the same config file."""
    return "" if paths == Paths.beside() else f" --config {shlex.quote(str(paths.config))}"


def claw_command() -> str:
    """What runs this claw in a terminal. `make run` leaves it off PATH."""
    if shutil.which("claw"):
        return "claw"
    script = Path(sys.executable).with_name("claw")
    return shlex.join([str(script)] if script.is_file() else [sys.executable, "-m", "claw"])


def warn(text: str, *, bold: bool = False) -> None:
    click.secho(text, fg="yellow", bold=bold or None, err=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def read_secret(label: str) -> str:
    """Ask for it unseen, or read a line from a pipe. On the command line, others could read it."""
    if sys.stdin.isatty():
        return str(click.prompt(f"Paste the {label} (it is not shown)", hide_input=True, err=True))
    # A hidden prompt would read the terminal, and not the pipe.
    return sys.stdin.buffer.readline(MAX_LINE).decode("utf-8-sig", errors="replace")
