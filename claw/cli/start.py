"""`claw start` and `claw restart`."""

import os
from collections.abc import Mapping
from pathlib import Path

import click

from claw.cli.options import config_option
from claw.cli.run import runnable_settings, serve
from claw.cli.status import describe
from claw.config.paths import Paths
from claw.service.ownership import is_running, read_owner
from claw.service.status import read_status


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
        _detach(paths)
    else:
        serve(paths, terminal=True)


@click.command()
@click.option("-d", "--daemon", is_flag=True, hidden=True, expose_value=False)
@config_option
def restart(paths: Paths) -> None:
    """Start claw afresh, in the background or through systemd."""
    from claw.config.load import load_settings
    from claw.config.routing import check_at_start
    from claw.service.stopping import stop_service, systemctl, verified_process
    from claw.service.systemd import UserService

    owner = read_owner(paths)
    process = verified_process(paths, owner) if owner and is_running(paths) else None
    if owner and process and owner.unit:
        check_at_start(load_settings(paths, process.environ()))  # a mistake must not cost the claw that runs
        systemctl("restart", owner.unit)
    elif not is_running(paths) and (unit := UserService(paths)).installed:
        systemctl("restart", unit.name)  # a daemon would lack the unit's settings, and lock the unit out
    else:
        # Else a restart from another shell would silently lift a read-only sandbox, or move the workspace.
        if process and (kept := _left_behind(paths, process.environ())):
            os.environ.update(kept)
            click.echo(f"Keeping from the running claw: {', '.join(kept)}.")
        runnable_settings(paths)
        if process:
            click.echo(stop_service(paths))
        # The folder is the default workspace, which must not move to wherever this is typed.
        _detach(paths, owner.folder if owner and Path(owner.folder).is_dir() else None)
        return
    click.echo(describe(read_status(paths)))


def _left_behind(paths: Paths, running: Mapping[str, str]) -> dict[str, str]:
    from claw.config.load import load_settings
    from claw.service.environment import left_behind, needed_by_agents

    settings = load_settings(paths, {**running, **os.environ})
    return left_behind(running, os.environ, needed_by_agents(settings, running))


def _detach(paths: Paths, folder: str | None = None) -> None:
    from claw.service.daemon import start_daemon

    status, warnings = start_daemon(paths, folder)
    if warnings:
        click.secho(warnings, fg="yellow", bold=True, err=True)
    click.echo(describe(status))
