"""`claw pair` and `claw web`: the one-time codes and links that let someone in."""

import os
import time
from datetime import datetime

import click

from claw.chat.access import CODE_LIFETIME, issue_code
from claw.cli.common import config_option
from claw.config.accounts import account_names, find_account
from claw.config.file import folded, read_config
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount
from claw.core.errors import ClawError, ConfigError
from claw.links.kinds import CHANNEL_KINDS
from claw.service.status import is_running
from claw.store.access import SIGN_IN_LIFETIME
from claw.store.store import Store, open_store
from claw.web import startup

ANSWER_TIMEOUT = 20.0  # seconds for a running claw to switch its web chat on


@click.command()
@click.argument("account", required=False)
@click.option("--list", "list_users", is_flag=True, help="List the users who have paired.")
@click.option("--revoke", metavar="USER", help="Take a paired user's access away, at once.")
@config_option
def pair(paths: Paths, account: str | None, list_users: bool, revoke: str | None) -> None:
    """Print a one-time code that lets someone use the bot.

    With several accounts, name one: such as clawmessenger, telegram or telegram:work.
    """
    node, known = _accounts(paths, account)
    chosen = [find_account(account, known)] if account else known
    if len(chosen) > 1 and (revoke is not None or not list_users):
        raise ConfigError(f"Name the account, as in `claw pair {known[0]}`. There are: {', '.join(known)}.")
    owners = {CLAWMESSENGER: node.owner} if node.owner else {}
    with open_store(paths.store) as store:
        if revoke is not None:
            _revoke(paths, store, chosen[0], revoke.strip(), owners.get(chosen[0]))
        elif list_users:
            _list_users(store, chosen, owners)
        else:
            print_pairing_code(store, chosen[0])
            if node.credential and chosen[0] in owners:
                click.echo(
                    f"\nThe owner, {node.owner}, needs no code. For anyone else, "
                    "also switch private chats on for this agent in the app."
                )


def print_pairing_code(store: Store, account: str) -> None:
    click.echo(f"Send this to the bot in a private chat, within {CODE_LIFETIME // 60} minutes:\n")
    click.echo(f"  /pair {issue_code(store, account)}")


def _accounts(paths: Paths, typed: str | None) -> tuple[ClawMessengerAccount, list[str]]:
    """The ClawMessenger account, and the names of all accounts.

    Revoking must work whatever else is wrong, so a broken config file gives as much as can be read of it.
    """
    try:
        settings = load_settings(paths, os.environ, CHANNEL_KINDS)
    except ConfigError:
        try:
            named = account_names(read_config(paths.config), CHANNEL_KINDS)
        except ConfigError:
            named = [folded(typed)] if typed and ":" in typed else []
        return ClawMessengerAccount(), [CLAWMESSENGER, *named]
    named = [channel.account for channel in settings.channels]
    return settings.clawmessenger, [CLAWMESSENGER, *named] if settings.lists_clawmessenger else named


def _list_users(store: Store, accounts: list[str], owners: dict[str, str]) -> None:
    lines = []
    for account in accounts:
        users = [f"{owners[account]}\towner"] if account in owners else []
        users += [f"{user}\tpaired {_timestamp(at)}" for user, at in store.access.pairings(account)]
        lines += [f"{user}\t{account}" for user in users] if len(accounts) > 1 else users
    click.echo("\n".join(lines) or "Nobody has paired.")


def _revoke(paths: Paths, store: Store, account: str, user: str, owner: str | None) -> None:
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


@click.command()
@click.option("--sign-out", is_flag=True, help="Sign every browser out, and cancel unused links.")
@config_option
def web(paths: Paths, sign_out: bool) -> None:
    """Switch the web chat on, and print a link that signs you in."""
    if not sign_out and not is_running(paths):
        raise ClawError("claw is not running. Start it with `claw run` or `claw start --daemon`.")
    with open_store(paths.store) as store:
        if sign_out:
            store.sign_ins.revoke_all()
            click.echo("Every browser is signed out.")
        else:
            print_sign_in_link(store, _served_port(store))


def print_sign_in_link(store: Store, port: int) -> None:
    click.echo(
        f"Open the web chat with this link. It works once, within {SIGN_IN_LIFETIME // 60} minutes; "
        f"`claw web` prints another.\n\n  {startup.sign_in_link(store, port)}\n"
    )


def _served_port(store: Store) -> int:
    """Ask the running claw to serve the web chat, and wait to hear on which port."""
    request, deadline = startup.request_start(store), time.monotonic() + ANSWER_TIMEOUT
    while (answer := startup.answer_to(store, request)) is None:
        if time.monotonic() > deadline:
            startup.withdraw_request(store)
            raise ClawError("claw did not answer. See `claw status`, or try `claw restart`.")
        time.sleep(0.05)
    if answer.trouble:
        raise ClawError(answer.trouble)
    return answer.port


def _timestamp(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time).astimezone().strftime("%Y-%m-%d %H:%M:%S %z")
