"""`claw logs`: print the log, and follow it."""

import time
from contextlib import closing, suppress

import click

from claw.cli.common import config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.logfile import Tail, for_people

POLL_SECONDS = 0.2


@click.command()
@config_option
@click.option(
    "-n", "--lines", "count", type=click.IntRange(0, 10**9), default=100, metavar="N", help="How many lines."
)
@click.option("-f", "--follow", is_flag=True, help="Go on printing new lines, until Ctrl+C.")
@click.option("--json", "raw", is_flag=True, help="Print the lines as they are stored.")
def logs(paths: Paths, count: int, follow: bool, raw: bool) -> None:
    """Print the last 100 lines of the log.

    \b
    Examples:
      claw logs -n 20 -f
      claw logs --json | jq 'select(.level == "error")'
    """
    with suppress(KeyboardInterrupt), closing(Tail(paths.log)) as tail:
        try:
            lines = tail.last(count)
            if not lines and not paths.log.exists():
                click.echo(f"There is no log at {paths.log} yet. Start claw, or check --config.", err=True)
            while True:
                for line in lines:
                    click.echo(line if raw else for_people(line))
                if not follow:
                    return
                time.sleep(POLL_SECONDS)
                lines = tail.new_lines()
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            raise ClawError(
                f"Cannot show {paths.log}: {error.strerror}. Fix that, or check --config."
            ) from None
