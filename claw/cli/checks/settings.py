"""Checks of what the settings say."""

from claw.chat.access import EVERYONE
from claw.cli.checks.finding import Finding, Subject, failure, ok, warning
from claw.config.file import read_config
from claw.config.unknown import likely_meant, unknown_keys
from claw.core.errors import ConfigError


async def check_values(subject: Subject) -> list[Finding]:
    if subject.problems:
        return [failure(problem, ConfigError.exit_status) for problem in subject.problems]
    path = subject.paths.config
    if not path.exists():
        return [ok(f"There is no {path}, so the environment and the defaults apply.")]
    if not read_config(path):
        return [
            warning(
                f"{path} is empty, so the environment and the defaults apply. "
                "If it held settings, restore them or run `claw setup`; otherwise delete it."
            )
        ]
    return [ok(f"Read {path}.")]


async def check_keys(subject: Subject) -> list[Finding]:
    try:
        document = read_config(subject.paths.config)
    except ConfigError:
        return []  # `check_values` reports it
    return [warning(_about_unknown(key)) for key in unknown_keys(document)]


async def check_access(subject: Subject) -> list[Finding]:
    account = subject.settings.clawmessenger
    if EVERYONE in (listed := account.allow_from):
        return [
            warning(
                "allowFrom is *, so anyone who can reach the node can run the agent as you. "
                "List user ids in allowFrom (or CLAW_ALLOW_FROM) instead, or use `claw pair`."
            )
        ]
    owner = f"the owner ({account.owner}), " if account.owner else ""
    others = f"the users in allowFrom ({len(listed)}) and those let in by `claw pair`"
    return [ok(f"Closed to all but {owner}{others}.")]


async def check_approvals(subject: Subject) -> list[Finding]:
    if not subject.problems and subject.settings.approvals == "ask":
        return [ok("The owner is asked, and a command that they allow can leave the sandbox.")]
    if subject.environ.get("CLAW_APPROVALS"):
        return [warning(f'CLAW_APPROVALS has no effect. Put "approvals": "ask" in {subject.paths.config}.')]
    return []


def _about_unknown(key: str) -> str:
    """The value is never shown: it may be a secret."""
    meant = likely_meant(key)
    cure = f"If it means {meant}, rename it." if meant else "Remove it if no other program needs it."
    return f"{key!r} is not a setting of claw's: it is kept, and has no effect. {cure}"
