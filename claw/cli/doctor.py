"""`claw doctor`."""

import os

import click

from claw.cli.options import config_option
from claw.config.paths import Paths

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red", "skip": None}


@click.command(epilog="\b\nExamples:\n  claw doctor\n  claw doctor --config ~/bots/shop.json")
@config_option
def doctor(paths: Paths) -> None:
    """Check the settings, Codex, the server and claw's files.

    It calls no model, mends nothing, and is safe while claw runs. The exit status is 0 if nothing
    failed, 2 if the settings are wrong, and 1 for any other failure.
    """
    import trio

    from claw.cli.checks.table import examine

    report = trio.run(examine, paths, os.environ)
    width = max(map(len, report))
    for name, findings in report.items():
        for finding in findings:
            mark = click.style(finding.mark.ljust(4), fg=_COLOURS[finding.mark], bold=True)
            click.echo(f"{mark}  {name.ljust(width)}  {finding.text}")
    every = [finding for findings in report.values() for finding in findings]
    marks = [finding.mark for finding in every]
    click.echo(f"\nFailures: {marks.count('FAIL')}. Warnings: {marks.count('warn')}.")
    click.get_current_context().exit(max(finding.exit_status for finding in every))
