"""`claw run`."""

import os
from typing import TYPE_CHECKING

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ConfigError

if TYPE_CHECKING:
    from claw.config.settings import Settings


@click.command()
@click.option("--detached", is_flag=True, hidden=True, help="Log to the file alone.")
@config_option
def run(paths: Paths, detached: bool) -> None:
    """Serve chats in the foreground, until Ctrl+C."""
    serve(paths, terminal=not detached)


def runnable_settings(paths: Paths) -> "Settings":
    from claw.config.load import load_settings

    settings = load_settings(paths, os.environ)
    if not settings.clawmessenger.token:
        raise ConfigError("No account is set up yet. Run `claw setup` first.")
    return settings


def serve(paths: Paths, *, terminal: bool) -> None:
    import trio

    from claw import app
    from claw.config.exposure import exposure_warning
    from claw.service.logs import open_logs
    from claw.service.ownership import own
    from claw.store.store import open_store

    settings = runnable_settings(paths)
    if warning := exposure_warning(settings):
        click.secho(warning, fg="yellow", bold=True, err=True)
    with (
        own(paths) as owner,
        open_store(paths.store) as store,
        open_logs(paths.log, settings.log_level, terminal=terminal) as log_writer,
    ):
        trio.run(app.run, settings, store, owner, instruments=[log_writer])
