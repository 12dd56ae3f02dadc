"""`claw init`'s steps about running claw: as a systemd service, in the background, or not yet."""

import os
from contextlib import suppress
from functools import partial

import click

from claw.cli import waiting
from claw.cli.common import claw_command, config_flag, warn
from claw.cli.init.plan import Plan
from claw.cli.init.questions import Questions, is_no, is_yes, pick
from claw.cli.reload import tell_when_it_applies
from claw.cli.run import folder_of, keep_variables, runnable_settings
from claw.cli.service import install_unit
from claw.config.paths import Paths
from claw.config.values import InvalidValue
from claw.core.errors import ClawError
from claw.service import systemd
from claw.service.lifecycle import running_claw, start_daemon, systemctl, variables_and_folder
from claw.service.status import Instance, is_running, read_instance

SERVICE, BACKGROUND, NO = "service", "background", "no"


def choose(plan: Plan, questions: Questions, given: str | None) -> str:
    paths = plan.paths
    is_installed = systemd.UserService(paths).installed
    ways = [SERVICE, BACKGROUND, NO] if systemd.is_available() else [BACKGROUND, NO]
    if is_installed and SERVICE in ways:
        ways.remove(BACKGROUND)  # a daemon would lock the unit out
    if is_running(paths) and given is None and (_runs_as_service(paths) or SERVICE not in ways):
        return NO  # there is nothing to offer
    is_fresh = plan.is_first and not is_running(paths)
    default = ways[0] if is_fresh or is_installed else BACKGROUND

    def parse(typed: str) -> str:
        way = NO if is_no(typed) else default if is_yes(typed) else typed.replace("daemon", BACKGROUND)
        if (way := pick(way, (SERVICE, BACKGROUND, NO))) == SERVICE and way not in ways:
            raise InvalidValue(f"cannot be {SERVICE}, since no systemd answers here; choose {BACKGROUND}")
        if way not in ways:
            raise InvalidValue(f"cannot be {BACKGROUND} while the service is installed; choose {SERVICE}")
        return way

    explanation = "A systemd service comes back after a crash or a reboot." if SERVICE in ways else ""
    return questions.ask(f"Run claw ({', '.join(ways)})", "--run", given, default, parse, explanation)


def start(plan: Plan, way: str, *, has_changed: bool) -> None:
    """Leave claw running in the chosen way, with the saved settings."""
    paths, unit = plan.paths, systemd.UserService(plan.paths)
    if way == SERVICE and not _runs_as_service(paths):
        _switch_to_service(plan)
    elif is_running(paths):
        if way == SERVICE:
            unit.enable()
        if has_changed:
            tell_when_it_applies(paths)
    elif way == BACKGROUND:
        _start_in_background(plan)
    else:
        click.echo(f"To start claw: {claw_command()} start --daemon{config_flag(paths)}")
    _warn_of_missing_variables(plan)


def _runs_as_service(paths: Paths) -> bool:
    unit, instance = systemd.UserService(paths), read_instance(paths)
    return bool(unit.installed and instance and instance.unit == unit.name and is_running(paths))


def _switch_to_service(plan: Plan) -> None:
    """If systemd refuses, a unit that was written for this goes, and a claw that was stopped comes back."""
    paths, unit = plan.paths, systemd.UserService(plan.paths)
    was_installed, stopped = unit.installed, _stop_running_claw(paths)
    try:
        if was_installed:  # it keeps the variables that it was given
            unit.start()
            click.echo(f"{unit.name} is running.")
        else:
            install_unit(paths, runnable_settings(paths, os.environ))
    except ClawError as error:
        if not was_installed:
            with suppress(ClawError):  # the files go even if systemd does not answer
                unit.remove()
        elif stopped:
            with suppress(ClawError):  # or it would keep trying beside the daemon
                systemctl("stop", unit.name)
        cause = str(error) if was_installed else f"{str(error).splitlines()[0]}\nNo service is installed."
        raise ClawError(f"{cause}\nThe settings are saved. {_bring_back(paths, stopped)}") from None


def _stop_running_claw(paths: Paths) -> Instance | None:
    if (running := running_claw(paths)) is None:
        return None
    instance, process = running
    if waiting.is_started_by(instance, process):
        raise ClawError("The settings are saved. Install the service from a terminal, not from a task.")
    keep_variables(paths, process.environ())
    check = partial(runnable_settings, paths, os.environ)
    waiting.stop_when_idle(paths, instance, process, check, "switch to the service")
    return instance


def _bring_back(paths: Paths, stopped: Instance | None) -> str:
    """Start again the claw that was stopped, if any. Returns a sentence on how claw stands."""
    down = f"claw is not running. To start it: {claw_command()} start --daemon{config_flag(paths)}"
    if stopped is None:
        return down
    try:
        start_daemon(paths, folder_of(stopped))
    except ClawError as error:
        return f"{down}\nStarting it again failed: {error}"
    return "claw was started again, and runs in the background."


def _start_in_background(plan: Plan) -> None:
    folder = plan.saved_settings().workspace.folder
    status, _ = start_daemon(plan.paths, str(folder))  # its warnings were given with the save
    click.echo("claw is running in the background. `claw status` shows it, and `claw stop` ends it.")
    for problem in status["problems"]:
        warn(problem)


def _warn_of_missing_variables(plan: Plan) -> None:
    """A claw that was started earlier lacks the variables that a newly enabled agent has in this shell."""
    environ, _ = variables_and_folder(plan.paths)
    wanted = [name for each in plan.profiles.values() if each.enabled for name in each.inherit_env]
    if missing := sorted({name for name in wanted if os.environ.get(name) and not environ.get(name)}):
        cure = "service install" if systemd.UserService(plan.paths).installed else "restart --when-idle"
        warn(f"claw lacks {', '.join(missing)}. To give it them, run: claw {cure}{config_flag(plan.paths)}")
