"""`claw pair`."""

import os

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError


@click.command()
@click.option("--list", "list_users", is_flag=True, help="List the users who have paired.")
@click.option("--revoke", metavar="USER", help="Take a paired user's access away, at once.")
@config_option
def pair(paths: Paths, list_users: bool, revoke: str | None) -> None:
    """Print a one-time code that lets someone use the bot."""
    from claw.chat.chat import clock
    from claw.chat.pairing import CODE_LIFETIME, issue_code
    from claw.config.load import load_settings
    from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount
    from claw.store.store import open_store

    try:
        account = load_settings(paths, os.environ).clawmessenger
    except ConfigError:  # revoking must work whatever else is wrong
        account = ClawMessengerAccount()
    with open_store(paths.store) as store:
        if revoke is not None:
            was_paired = store.access.revoke(CLAWMESSENGER, user := revoke.strip())
            if user and user == account.owner:
                raise ClawError(
                    f"{user} is the owner, and keeps access without a pairing. "
                    f"To end that, remove ownerId from {paths.config} and restart claw."
                )
            if not was_paired:
                raise ClawError(
                    f"{user!r} has not paired; `claw pair --list` shows who has. "
                    "A user in allowFrom is removed in the settings."
                )
            click.echo(f"Revoked the pairing of {user}.")
        elif list_users:
            rows = [f"{user}\tpaired {clock(at)}" for user, at in store.access.pairings(CLAWMESSENGER)]
            owner = [f"{account.owner}\towner"] if account.owner else []
            click.echo("\n".join(owner + rows) or "Nobody has paired.")
        else:
            click.echo(f"Send this to the bot in a private chat, within {CODE_LIFETIME // 60} minutes:\n")
            click.echo(f"  /pair {issue_code(store, CLAWMESSENGER)}")
            if account.credential and account.owner:
                click.echo(
                    f"\nThe owner, {account.owner}, needs no code. For anyone else, "
                    "also switch private chats on for this agent in the app."
                )
