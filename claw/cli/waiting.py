"""The wait of `claw restart --when-idle`. `claw.service.when_idle` explains how the two processes agree."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
import psutil

from claw.cli.common import warn
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.installed import running_build
from claw.service.lifecycle import STOP_TIMEOUT, stop_service
from claw.service.status import Instance, read_instance, read_status
from claw.service.when_idle import RESTART_SIGNAL, request_stop_when_idle
from claw.system.signals import MARK_VARIABLE, ends_within

LOOK_EVERY = 0.1  # seconds
_WORK = {"activeTasks": "running", "queuedTasks": "queued", "discussions": "in discussion"}


def is_started_by(instance: Instance, process: psutil.Process) -> bool:
    """Whether an agent of that claw runs this command, which therefore must not wait for its own turn."""
    return os.environ.get(MARK_VARIABLE) == instance.mark or process in psutil.Process().parents()


def ask_to_restart_itself(paths: Paths, process: psutil.Process) -> None:
    if running_build(paths) is None:  # the signal would kill it
        raise ClawError(
            "The running claw is too old to restart by itself, and this task would wait for its own end. "
            "Run this in a terminal, or use plain `claw restart`, which ends this task."
        )
    process.send_signal(RESTART_SIGNAL)
    click.echo("claw will restart by itself once this task and all other work have ended.")
    if read_status(paths).get("config", {}).get("manualBecause"):
        click.echo("If the config file has changed, the restart also waits for `claw reload`.")


def stop_when_idle(
    paths: Paths,
    instance: Instance,
    process: psutil.Process,
    check: Callable[[], object],
    purpose: str = "restart",
) -> None:
    """Return once claw has stopped with no work cut short. From then on, Ctrl+C is ignored.

    `check` raises `ClawError` if the next claw could not start. That ends the wait, and claw goes on.
    """
    watch = _Watch(paths, instance, process, check, purpose)
    try:
        if running_build(paths):
            with request_stop_when_idle(paths, instance) as is_taken:
                watch.until(is_taken)
            ends_within(process, STOP_TIMEOUT)
        else:
            warn("The running claw is an older one, so a task that begins in its last second is cut short.")
            watch.until(lambda: _looks_idle(read_status(paths)))
    except KeyboardInterrupt:
        raise ClawError(f"\nThe {purpose} is cancelled, and claw keeps running.") from None
    if not ends_within(process, 0):
        stop_service(paths)


class _Watch:
    """Looks at the running claw and its config file while the command waits, and says what it waits for."""

    def __init__(
        self,
        paths: Paths,
        instance: Instance,
        process: psutil.Process,
        check: Callable[[], object],
        purpose: str,
    ) -> None:
        self._paths = paths
        self._instance = instance
        self._process = process
        self._check = check
        self._purpose = purpose
        self._checked: object = None  # the version of the config file that `check` has passed
        self._said = ""

    def until(self, is_over: Callable[[], bool]) -> None:
        try:
            while not is_over():
                self._look(is_over)
                time.sleep(LOOK_EVERY)
        except KeyboardInterrupt:
            if not is_over():
                raise
        # claw is on its way out, and would stay down if this command ended now.
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, lambda *_: None)  # the next claw would inherit SIG_IGN

    def _look(self, is_over: Callable[[], bool]) -> None:
        is_gone = ends_within(self._process, 0) or read_instance(self._paths) != self._instance
        if is_gone and not is_over():
            raise ClawError("Something else has stopped or restarted claw meanwhile, so this did nothing.")
        with suppress(OSError):
            if (version := self._paths.config.stat().st_mtime_ns) != self._checked:
                self._checked = version
                self._check()
        if (line := _waiting_for(read_status(self._paths), self._purpose)) and line != self._said:
            click.echo(line)
            self._said = line


def _looks_idle(status: dict[str, Any]) -> bool:
    return status["state"] in ("running", "degraded") and not any(status[key] for key in _WORK)


def _waiting_for(status: dict[str, Any], purpose: str) -> str:
    if status["state"] == "stale":
        return f"Still waiting. {' '.join(status['problems'])}"
    work = ", ".join(f"{status[key]} {label}" for key, label in _WORK.items() if status[key])
    return f"Waiting until claw is idle{f' ({work})' if work else ''}. Ctrl+C cancels the {purpose}."
