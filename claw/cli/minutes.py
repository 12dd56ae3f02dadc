"""Where the minutes of `claw roundtable` go, and where they go if that fails."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import click

from claw.core.errors import ClawError, ConfigError

STDOUT = 1


def check_destination(path: Path | None) -> None:
    """Try it now, while nothing has been spent. No empty file stays for the agents to stumble on."""
    try:
        if path is None:
            os.write(STDOUT, b"")
        else:
            path.touch(exist_ok=False)
            path.unlink()
    except FileExistsError:
        raise ConfigError(
            f"{path} exists already. Move it away, or give -o the name of a new file."
        ) from None
    except OSError as error:
        raise ConfigError(f"{_cannot_write(path, error)} Choose another place with -o.") from None


def deliver(markdown: str, path: Path | None) -> None:
    """Raises `ClawError` if the minutes had to go elsewhere, and says where."""
    data = markdown.encode(errors="replace")
    try:
        # "x": a file that has appeared since the check is somebody else's.
        with open(STDOUT, "wb", closefd=False) if path is None else path.open("xb") as file:
            file.write(data)
    except OSError as error:
        raise ClawError(f"{_cannot_write(path, error)} The minutes are {_rescue(data)} instead.") from None


def _rescue(data: bytes) -> str:
    with suppress(OSError):
        with NamedTemporaryFile(prefix="claw-minutes-", suffix=".md", delete=False) as file:
            file.write(data)
        return f"in {file.name}"
    click.echo(data, err=True)
    return "printed above"


def _cannot_write(path: Path | None, error: OSError) -> str:
    return f"Cannot write to {path or 'standard output'}: {error.strerror}."
