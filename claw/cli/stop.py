"""`claw stop`."""

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.service.stopping import PATIENCE, stop_service


@click.command()
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=PATIENCE,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait before SIGTERM, and again before SIGKILL.",
)
@config_option
def stop(paths: Paths, timeout: float) -> None:
    """Stop the running claw, and wait until it is gone."""
    click.echo(stop_service(paths, timeout))
