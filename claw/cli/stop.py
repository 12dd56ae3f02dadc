"""`claw stop`. It stands apart from `claw run`, so that it need not load the runtime in order to end it."""

import click

from claw.cli.common import config_option
from claw.config.paths import Paths
from claw.service.lifecycle import STOP_TIMEOUT, stop_service


@click.command()
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=STOP_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait before SIGTERM, and again before SIGKILL.",
)
@config_option
def stop(paths: Paths, timeout: float) -> None:
    """Stop the running claw, and wait until it is gone."""
    click.echo(stop_service(paths, timeout))
