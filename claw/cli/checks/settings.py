"""Checks of what the settings say."""

from claw.chat.access import EVERYONE
from claw.cli.checks.finding import Finding, Subject, failure, ok, warning
from claw.config.channels import Channel
from claw.config.file import read_config
from claw.config.settings import ClawMessengerAccount
from claw.config.unknown import about_unknown, unknown_keys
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
    return [warning(about_unknown(key)) for key in unknown_keys(document)]


async def check_access(subject: Subject) -> list[Finding]:
    settings = subject.settings
    node = _node_access(settings.clawmessenger) if settings.lists_clawmessenger else []
    return node + [_channel_access(channel) for channel in settings.channels]


def _channel_access(channel: Channel) -> Finding:
    if EVERYONE in channel.allow_from:
        return warning(
            f"{channel.account}: allowFrom is *, so anyone who finds the bot can run the agent as you. "
            f"List user ids instead, or use `claw pair {channel.account}`."
        )
    return ok(
        f"{channel.account}: closed to all but its allowFrom ({len(channel.allow_from)}) and who pairs."
    )


def _node_access(account: ClawMessengerAccount) -> list[Finding]:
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
