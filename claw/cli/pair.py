"""`claw pair`."""

import os
from typing import TYPE_CHECKING

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError

if TYPE_CHECKING:
    from claw.config.settings import ClawMessengerAccount
    from claw.store.store import Store


@click.command()
@click.argument("account", required=False)
@click.option("--list", "list_users", is_flag=True, help="List the users who have paired.")
@click.option("--revoke", metavar="USER", help="Take a paired user's access away, at once.")
@config_option
def pair(paths: Paths, account: str | None, list_users: bool, revoke: str | None) -> None:
    """Print a one-time code that lets someone use the bot.

    With several accounts, name one: such as clawmessenger, telegram or telegram:work.
    """
    from claw.chat.chat import clock
    from claw.config.accounts import find_account
    from claw.config.settings import CLAWMESSENGER
    from claw.store.store import open_store

    node, known = _accounts(paths, account)
    chosen = [find_account(account, known)] if account else known
    if len(chosen) > 1 and (revoke is not None or not list_users):
        raise ConfigError(f"Name the account, as in `claw pair {known[0]}`. There are: {', '.join(known)}.")
    owners = {CLAWMESSENGER: node.owner} if node.owner else {}
    with open_store(paths.store) as store:
        if revoke is not None:
            _revoke(paths, store, chosen[0], revoke.strip(), owners.get(chosen[0]))
        elif list_users:
            rows = []
            for each in chosen:
                own = [f"{owners[each]}\towner"] if each in owners else []
                own += [f"{user}\tpaired {clock(at)}" for user, at in store.access.pairings(each)]
                rows += [f"{row}\t{each}" for row in own] if len(chosen) > 1 else own
            click.echo("\n".join(rows) or "Nobody has paired.")
        else:
            print_code(store, chosen[0])
            if node.credential and chosen[0] in owners:
                click.echo(
                    f"\nThe owner, {node.owner}, needs no code. For anyone else, "
                    "also switch private chats on for this agent in the app."
                )


def print_code(store: "Store", account: str) -> None:
    from claw.chat.pairing import CODE_LIFETIME, issue_code

    click.echo(f"Send this to the bot in a private chat, within {CODE_LIFETIME // 60} minutes:\n")
    click.echo(f"  /pair {issue_code(store, account)}")


def _accounts(paths: Paths, typed: str | None) -> tuple["ClawMessengerAccount", list[str]]:
    """Revoking must work whatever else is wrong, so a broken file gives what can be read of it."""
    from claw.config.accounts import account_names
    from claw.config.file import folded, read_config
    from claw.config.load import load_settings
    from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount

    try:
        settings = load_settings(paths, os.environ)
    except ConfigError:
        try:
            named = account_names(read_config(paths.config))
        except ConfigError:
            named = [folded(typed)] if typed and ":" in typed else []
        return ClawMessengerAccount(), [CLAWMESSENGER, *named]
    named = [channel.account for channel in settings.channels]
    return settings.clawmessenger, [CLAWMESSENGER, *named] if settings.lists_clawmessenger else named


def _revoke(paths: Paths, store: "Store", account: str, user: str, owner: str | None) -> None:
    was_paired = store.access.revoke(account, user)
    if user == owner:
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
