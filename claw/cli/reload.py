"""`claw reload`, and what the commands that change the config file say about when the change applies."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import click

from claw.cli.common import config_flag, config_option, warn
from claw.config.changes import stamp_of
from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError
from claw.service.lifecycle import RELOAD_SIGNAL, running_claw
from claw.service.status import is_running, read_status

ANSWER_TIMEOUT = 20.0  # seconds; it takes about two

State = Mapping[str, Any]  # `Reloader.state`, from the status file


@click.command()
@config_option
def reload(paths: Paths) -> None:
    """Make the running claw read its config file again. No work is cut short.

    claw does that by itself, unless the file lies where an agent may write. Then read the file first.
    """
    if (running := running_claw(paths)) is None:
        raise ClawError("claw is not running. It reads the config file when it starts.")
    if (before := _wait_for(paths, lambda _: True)) is None:  # the signal would end an older claw
        raise ClawError(_cannot_reload(paths))
    _, process = running
    process.send_signal(RELOAD_SIGNAL)
    if (state := _wait_for(paths, lambda state: state["reloads"] > before["reloads"])) is None:
        raise ClawError("claw did not answer. See `claw status`.")
    if state["problems"]:
        raise ConfigError(*state["problems"])
    click.echo("The running claw has applied the config file.")


def tell_when_it_applies(paths: Paths) -> bool:
    """After a change to the file: wait for a running claw to take it, and say so. True if it has."""
    if not is_running(paths):
        return False
    state = wait_until_examined(paths)
    if state is None:
        warn(_cannot_reload(paths))
    elif state["waitsForReload"]:
        warn(
            f"claw does not apply this file by itself, because {state['manualBecause']}. "
            f"Check the file, and run:\n  claw reload{config_flag(paths)}"
        )
    elif state["problems"]:
        warn("\n".join(state["problems"]))
    else:
        click.echo("The running claw has applied it.")
        return True
    return False


def wait_until_examined(paths: Paths) -> State | None:
    """Wait until the running claw has applied the file as it is now, or has decided not to."""
    return _wait_for(paths, lambda state: state["stamp"] == stamp_of(paths.config))


def _cannot_reload(paths: Paths) -> str:
    return f"The running claw does not take changes. To apply them, run:\n  claw restart{config_flag(paths)}"


def _wait_for(paths: Paths, holds: Callable[[State], bool]) -> State | None:
    """None if claw stops, does not answer, or is of a version that reads the file only as it starts."""
    deadline = time.monotonic() + ANSWER_TIMEOUT
    while time.monotonic() < deadline:
        status = read_status(paths)
        state: State | None = status.get("config")
        if state and holds(state):
            return state
        if not state and status["state"] != "starting":
            break
        time.sleep(0.05)
    return None
