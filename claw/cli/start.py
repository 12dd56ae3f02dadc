"""`claw start` and `claw restart`."""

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
    """Stop claw, and start it again in the background."""
    from claw.service.stopping import stop_service, systemctl, verified_process

    owner = read_owner(paths) if is_running(paths) else None
    if owner and owner.unit and verified_process(paths, owner):
        systemctl("restart", owner.unit)
        click.echo(describe(read_status(paths)))
        return
    runnable_settings(paths)  # a mistake in them must not cost the claw that runs
    if owner:
        click.echo(stop_service(paths))
    # The folder is the default workspace, which must not move to wherever this is typed.
    _detach(paths, owner.folder if owner and Path(owner.folder).is_dir() else None)


def _detach(paths: Paths, folder: str | None = None) -> None:
    from claw.service.daemon import start_daemon

    status, warnings = start_daemon(paths, folder)
    if warnings:
        click.secho(warnings, fg="yellow", bold=True, err=True)
    click.echo(describe(status))
