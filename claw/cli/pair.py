"""`claw pair`."""

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError


@click.command()
@click.option("--list", "list_users", is_flag=True, help="List the users who have paired.")
@click.option("--revoke", metavar="USER", help="Take a paired user's access away, at once.")
@config_option
def pair(paths: Paths, list_users: bool, revoke: str | None) -> None:
    """Print a one-time code that lets someone use the bot."""
    from claw.chat.chat import clock
    from claw.chat.pairing import CODE_LIFETIME, issue_code
    from claw.config.settings import CLAWMESSENGER
    from claw.store.store import open_store

    with open_store(paths.store) as store:
        if revoke is not None:
            if not store.access.revoke(CLAWMESSENGER, user := revoke.strip()):
                raise ClawError(
                    f"{user!r} has not paired; `claw pair --list` shows who has. "
                    "A user in allowFrom is removed in the settings."
                )
            click.echo(f"Revoked the pairing of {user}.")
        elif list_users:
            rows = [f"{user}\tpaired {clock(at)}" for user, at in store.access.pairings(CLAWMESSENGER)]
            click.echo("\n".join(rows) or "Nobody has paired.")
        else:
            click.echo(f"Send this to the bot in a private chat, within {CODE_LIFETIME // 60} minutes:\n")
            click.echo(f"  /pair {issue_code(store, CLAWMESSENGER)}")
