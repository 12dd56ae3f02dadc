"""`claw run`."""

import os

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ConfigError


@click.command()
@config_option
def run(paths: Paths) -> None:
    """Serve chats in the foreground, until Ctrl+C."""
    import trio

    from claw import app
    from claw.config.exposure import exposure_warning
    from claw.config.load import load_settings
    from claw.service.logs import open_logs
    from claw.service.ownership import own
    from claw.store.store import open_store

    settings = load_settings(paths, os.environ)
    if not settings.clawmessenger.token:
        raise ConfigError("No account is set up yet. Run `claw setup` first.")
    if warning := exposure_warning(settings):
        click.secho(warning, fg="yellow", bold=True, err=True)
    with (
        own(paths),
        open_store(paths.store) as store,
        open_logs(paths.log, settings.log_level, terminal=True) as log_writer,
    ):
        trio.run(app.run, settings, store, instruments=[log_writer])
