"""`claw doctor`. A new check is a function in one of this package's modules, and a line in `CHECKS`."""

import os
from collections.abc import Awaitable, Callable, Mapping

import click
import trio

from claw.cli.common import config_option
from claw.cli.doctor import accounts, machine, sandbox, settings, voice
from claw.cli.doctor.findings import Finding, Installation, Skipped, failure
from claw.config.paths import Paths
from claw.core.errors import ClawError

# A check may also fail by raising `ClawError`. One that does not apply returns no finding.
Check = Callable[[Installation], Awaitable[list[Finding]]]

# In the order of the report.
CHECKS: Mapping[str, Check] = {
    "settings": settings.check_values,
    "keys": settings.check_keys,
    "access": accounts.check_access,
    "approvals": settings.check_approvals,
    "files": machine.check_modes,
    "workspace": settings.check_workspace,
    "codex": machine.check_codex,
    "profiles": settings.check_profiles,
    "sandbox": sandbox.check_sandbox,
    "models": settings.check_models,
    "git": machine.check_git,
    "voice": voice.check_voice,
    "server": accounts.check_server,
    "token": accounts.check_token,
    "binding": accounts.check_binding,
    "channels": accounts.check_channels,
    "web": machine.check_port,
    "disk": machine.check_disk,
    "store": machine.check_store,
    "service": machine.check_service,
    "version": machine.check_version,
}

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red", "skip": None}


@click.command(epilog="\b\nExamples:\n  claw doctor\n  claw doctor --config ~/bots/shop.json")
@config_option
def doctor(paths: Paths) -> None:
    """Check the settings, Codex, the sandbox, the server and claw's files.

    It calls no model, changes nothing, and is safe while claw runs. The exit status is 0 if nothing
    failed, 2 if the settings are wrong, and 1 for any other failure.
    """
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


async def examine(paths: Paths, environ: Mapping[str, str]) -> dict[str, list[Finding]]:
    """Run the checks side by side, so that their timeouts do not add up."""
    installation = Installation(paths, environ)
    report: dict[str, list[Finding]] = {name: [] for name in CHECKS}

    async def run(name: str, check: Check) -> None:
        try:
            report[name] = await check(installation)
        except Skipped as reason:
            report[name] = [Finding("skip", str(reason))]
        except ClawError as error:
            report[name] = [failure(str(error), error.exit_status)]
        except OSError as error:
            place = error.filename or paths.config.parent
            report[name] = [failure(f"Cannot examine {place}: {error.strerror}. Check its owner and mode.")]

    async with trio.open_nursery() as nursery:
        for name, check in CHECKS.items():
            nursery.start_soon(run, name, check)
    return report
