"""Every check, in the order of the report."""

from collections.abc import Awaitable, Callable, Mapping

import trio

from claw.cli.checks import agents, channels, clawmessenger, files, programs, settings, store, web
from claw.cli.checks.finding import Finding, Skipped, Subject, failure
from claw.config.paths import Paths
from claw.core.errors import ClawError

# A check may also fail by raising `ClawError`. One that does not apply returns no finding.
Check = Callable[[Subject], Awaitable[list[Finding]]]

CHECKS: Mapping[str, Check] = {
    "settings": settings.check_values,
    "keys": settings.check_keys,
    "access": settings.check_access,
    "approvals": settings.check_approvals,
    "files": files.check_modes,
    "workspace": files.check_workspace,
    "codex": programs.check_codex,
    "profiles": agents.check_profiles,
    "models": agents.check_models,
    "server": clawmessenger.check_server,
    "token": clawmessenger.check_token,
    "binding": clawmessenger.check_binding,
    "channels": channels.check_channels,
    "web": web.check_port,
    "disk": store.check_disk,
    "store": store.check_store,
    "service": programs.check_service,
}


async def examine(paths: Paths, environ: Mapping[str, str]) -> dict[str, list[Finding]]:
    """Run the checks side by side, so that their timeouts do not add up."""
    subject = Subject(paths, environ)
    report: dict[str, list[Finding]] = {name: [] for name in CHECKS}

    async def run(name: str, check: Check) -> None:
        try:
            report[name] = await check(subject)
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
