"""`claw run`, `start` and `restart`."""

import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path

import click
import psutil
import trio

from claw.app.run import run as run_app
from claw.app.self_restart import Checked
from claw.cli import waiting
from claw.cli.common import claw_command, config_flag, config_option, warn
from claw.cli.status import describe
from claw.config.changes import stamp_of
from claw.config.exposure import exposure_warning
from claw.config.file import read_config
from claw.config.load import channel_warnings, load_settings
from claw.config.paths import Paths
from claw.config.profiles import ProfileFile
from claw.config.routing import check_at_start
from claw.config.settings import Settings
from claw.core.clock import AwakeClock
from claw.core.errors import ClawError
from claw.links.kinds import CHANNEL_KINDS
from claw.service import when_idle
from claw.service.lifecycle import own, run_command, running_claw, start_daemon, stop_service, systemctl
from claw.service.logs import open_logs
from claw.service.status import Instance, is_running, read_instance, read_status
from claw.service.systemd import UserService, left_behind, needed_by_agents
from claw.store.store import Store, open_store
from claw.system.signals import MARK_VARIABLE
from claw.texts import SIGN_IN_COMMAND


@click.command()
@click.option("--detached", is_flag=True, hidden=True, help="Log to the file alone.")
@config_option
def run(paths: Paths, detached: bool) -> None:
    """Serve chats in the foreground, until Ctrl+C."""
    _serve(paths, terminal=not detached)


@click.command()
@click.option("-d", "--daemon", is_flag=True, help="Run in the background; return once claw serves.")
@config_option
def start(paths: Paths, daemon: bool) -> None:
    """Serve chats, in the foreground or in the background.

    \b
    Examples:
      claw start
      claw start --daemon --config work.json
    """
    if daemon:
        _start_daemon(paths)
    else:
        _serve(paths, terminal=True)


@click.command()
@click.option("-d", "--daemon", is_flag=True, hidden=True, expose_value=False)
@click.option("--when-idle", "waits", is_flag=True, help="First wait until no work is running or queued.")
@config_option
def restart(paths: Paths, waits: bool) -> None:
    """Start claw afresh, in the background or through systemd."""
    if running := running_claw(paths):
        _restart_running(paths, *running, waits=waits)
    elif not is_running(paths) and (unit := UserService(paths)).installed:
        _restart_unit(paths, unit.name)  # a daemon would lack the unit's settings, and lock the unit out
    else:
        runnable_settings(paths, os.environ)
        _start_daemon(paths, folder_of(read_instance(paths)))


def _restart_running(paths: Paths, instance: Instance, process: psutil.Process, *, waits: bool) -> None:
    # The settings are checked before anything is stopped, so that a mistake leaves the old claw running.
    if waits and waiting.is_started_by(instance, process):
        runnable_settings(paths, process.environ())
        waiting.ask_to_restart_itself(paths, process)
        return
    if not instance.unit:
        keep_variables(paths, process.environ())
    check = partial(runnable_settings, paths, process.environ() if instance.unit else os.environ)
    check()
    if waits:
        waiting.stop_when_idle(paths, instance, process, check)
    elif not instance.unit:
        _leave_agents_shell()
        outcome = stop_service(paths)
        with suppress(BrokenPipeError):  # an agent that read the output has ended with the old claw
            click.echo(outcome)
    if instance.unit:
        _restart_unit(paths, instance.unit)
    else:
        _start_daemon(paths, folder_of(instance))


def _restart_unit(paths: Paths, unit: str) -> None:
    systemctl("restart", unit)
    click.echo(describe(read_status(paths)))


def folder_of(instance: Instance | None) -> str | None:
    """The folder is the default workspace, which must not move to wherever `claw restart` is typed."""
    return instance.folder if instance and Path(instance.folder).is_dir() else None


def runnable_settings(paths: Paths, environ: Mapping[str, str]) -> Settings:
    """The settings, if claw could start with them. Raises `ConfigError`."""
    settings = load_settings(paths, environ, CHANNEL_KINDS)
    check_at_start(settings)
    return settings


def _serve(paths: Paths, *, terminal: bool) -> None:
    # httpcore would load HTTP/2, which claw never speaks, only because the web server brings that library.
    for module in ("httpcore._async.http2", "httpcore._sync.http2"):
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    settings = runnable_settings(paths, os.environ)
    if warning := exposure_warning(settings):
        warn(warning, bold=True)
    for warning in channel_warnings(read_config(paths.config), CHANNEL_KINDS):
        warn(warning)
    when_idle.listen_for_restart_signal()
    while (checked := _serve_once(paths, settings, terminal=terminal)) and when_idle.restart_due.is_set():
        if stamp_of(paths.config) == checked.stamp:
            _become_new_claw(paths, terminal=terminal)
        # The file changed while claw was stopping. It goes on with the version that it had checked.
        when_idle.restart_due.clear()
        settings = checked.settings


def _serve_once(paths: Paths, settings: Settings, *, terminal: bool) -> Checked | None:
    with (
        own(paths) as instance,
        open_store(paths.store) as store,
        open_logs(paths.log, settings.log_level, terminal=terminal),
    ):
        _prepare_profiles(settings)
        if terminal and (command := claw_command()) != "claw":
            click.echo(f"Where a message says to run `claw`, type {command}.", err=True)
        show_link = terminal and not instance.unit and _output_is_watched()
        announce = partial(_announce_web_chat, store, show_link=show_link)
        context = copy_context()
        context.run(SIGN_IN_COMMAND.set, f"{claw_command()} login{config_flag(paths)}")
        checked = context.run(
            lambda: trio.run(run_app, settings, store, instance, announce, clock=AwakeClock())
        )
    if when_idle.restart_due.is_set() and not terminal:
        # Nobody reads a daemon's errors any more, and a warning would end it.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    return checked


def _become_new_claw(paths: Paths, *, terminal: bool) -> None:
    """Run the installed code in this very process, so that systemd or the terminal notices nothing."""
    os.execv(sys.executable, run_command(paths, detached=not terminal))


def _prepare_profiles(settings: Settings) -> None:
    """Create the profiles file. A fault is only a warning here, since no account or project needs it."""
    file = ProfileFile(settings.profiles_file)
    try:
        file.create()
    except ClawError as error:
        warn(str(error))
    if file.trouble:
        warn(f"{file.trouble} No profile can be used until that is fixed.")


def _output_is_watched() -> bool:
    """Whether output goes to a terminal or a pipe. A file or the journal would keep the sign-in link."""
    return sys.stdout is not None and (sys.stdout.isatty() or stat.S_ISFIFO(os.fstat(1).st_mode))


def _announce_web_chat(store: Store, port: int, *, show_link: bool) -> None:
    if show_link:
        from claw.cli.access import print_sign_in_link  # here, to keep a claw without the web chat small

        print_sign_in_link(store, port)
    else:
        click.echo(f"The web chat is on port {port}. Run `claw web` for a link that signs you in.", err=True)


def _leave_agents_shell() -> None:
    """If an agent runs this, leave its shell's process group, which the old claw ends as it stops."""
    if MARK_VARIABLE in os.environ:
        with suppress(PermissionError):  # it leads a group of its own already
            os.setsid()


def _start_daemon(paths: Paths, folder: str | None = None) -> None:
    status, warnings = start_daemon(paths, folder)
    if warnings:
        warn(warnings, bold=True)
    click.echo(describe(status))


def keep_variables(paths: Paths, running: Mapping[str, str]) -> None:
    """Copy into this process the variables that the running claw has, and this shell lacks.

    Otherwise a restart from another shell would silently lift a read-only sandbox, or move the workspace.
    """
    settings = load_settings(paths, {**running, **os.environ}, CHANNEL_KINDS)
    if kept := left_behind(running, os.environ, needed_by_agents(settings, running)):
        os.environ.update(kept)
        click.echo(f"Keeping from the running claw: {', '.join(kept)}.")
