"""`claw run`."""

import os
import stat
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from claw.cli.options import config_option
from claw.cli.web import print_link
from claw.config.paths import Paths
from claw.core.errors import ClawError

if TYPE_CHECKING:
    from claw.config.settings import Settings
    from claw.store.store import Store


@click.command()
@click.option("--detached", is_flag=True, hidden=True, help="Log to the file alone.")
@config_option
def run(paths: Paths, detached: bool) -> None:
    """Serve chats in the foreground, until Ctrl+C."""
    serve(paths, terminal=not detached)


def runnable_settings(paths: Paths) -> "Settings":
    from claw.config.load import load_settings
    from claw.config.routing import check_at_start

    settings = load_settings(paths, os.environ)
    check_at_start(settings)
    return settings


def serve(paths: Paths, *, terminal: bool) -> None:
    import trio

    from claw.app.run import run as run_tree
    from claw.config.exposure import exposure_warning
    from claw.config.file import read_config
    from claw.config.unknown import channel_warnings
    from claw.service.logs import open_logs
    from claw.service.ownership import own
    from claw.store.store import open_store

    settings = runnable_settings(paths)
    if warning := exposure_warning(settings):
        click.secho(warning, fg="yellow", bold=True, err=True)
    for slip in channel_warnings(read_config(paths.config)):
        click.secho(slip, fg="yellow", err=True)
    with (
        own(paths) as owner,
        open_store(paths.store) as store,
        open_logs(paths.log, settings.log_level, terminal=terminal) as log_writer,
    ):
        _prepare_profiles(settings)
        announce = partial(_announce, store, watched=terminal and not owner.unit and _output_is_watched())
        trio.run(run_tree, settings, store, owner, announce, instruments=[log_writer])


def _prepare_profiles(settings: "Settings") -> None:
    """No account depends on the file, or it has been checked, so its trouble does not stop the start."""
    from claw.config.profiles import ProfileFile

    file = ProfileFile(settings.profiles_file)
    try:
        file.create()
    except ClawError as error:
        click.secho(str(error), fg="yellow", err=True)
    if file.trouble:
        click.secho(f"{file.trouble} No profile can be used until it is mended.", fg="yellow", err=True)


def _output_is_watched() -> bool:
    """A file or the journal's socket would keep the link. A pipe leads to a program that the user chose."""
    return sys.stdout is not None and (sys.stdout.isatty() or stat.S_ISFIFO(os.fstat(1).st_mode))


def _announce(store: "Store", port: int, *, watched: bool) -> None:
    if watched:
        print_link(store, port)
    else:
        click.echo(f"The web chat is on port {port}. Run `claw web` for a link that signs you in.", err=True)
