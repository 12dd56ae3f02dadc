"""`claw pair` and `claw web`: the one-time codes and links that let someone in."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import click

from claw.cli.common import config_option
from claw.cli.pairing import pair_someone, print_link
from claw.config import values
from claw.config.accounts import account_names, find_account, saved_channel
from claw.config.channels import Channel
from claw.config.dotted import raw_value, top_level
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


@click.command()
@click.argument("account", required=False)
@click.option("--list", "list_users", is_flag=True, help="List the users who have paired.")
@click.option("--revoke", metavar="USER", help="Take a paired user's access away, at once.")
@click.option("--wait", is_flag=True, help="Stay until someone has paired.")
@config_option
def pair(paths: Paths, account: str | None, list_users: bool, revoke: str | None, wait: bool) -> None:
    """Print a one-time code that lets someone use the bot, with a link and a QR code if it has those.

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
            pair_someone(paths, store, chosen[0], _channel(paths, chosen[0]), wait=wait)
            if node.credential and chosen[0] in owners:
                click.echo(
                    f"\nThe owner, {node.owner}, needs no code. For anyone else, "
                    "also switch private chats on for this agent in the app."
                )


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


def _channel(paths: Paths, account: str) -> Channel | None:
    with suppress(ConfigError):  # the code works without a link
        return saved_channel(paths.config, CHANNEL_KINDS, account)
    return None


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
            f"To end that, remove ownerId from {paths.config}: claw config unset ownerId"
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
            print_web_chat_links(paths, store)


def print_web_chat_links(paths: Paths, store: Store) -> None:
    """Have the running claw serve the web chat, and print a link for this machine and each of `webHosts`."""
    hosts: Sequence[str] = ()
    with suppress(ConfigError, values.InvalidValue):  # claw keeps running while its file is broken
        hosts = values.host_names(raw_value(read_config(paths.config), top_level("webHosts")) or [])
    print_sign_in_link(store, startup.served_port(store), hosts)


def print_sign_in_link(store: Store, port: int, hosts: Sequence[str] = ()) -> None:
    """All the links have the same code, so using one spends the others."""
    link = startup.sign_in_link(store, port)
    click.echo(
        f"Open the web chat with this link. It works once, within {SIGN_IN_LIFETIME // 60} minutes; "
        f"`claw web` prints another.\n\n  {link}\n"
    )
    for host in hosts:
        address = f"[{host}]" if ":" in host else host
        print_link("Or, through your tunnel:", f"https://{address}/#{link.partition('#')[2]}")


def _timestamp(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time).astimezone().strftime("%Y-%m-%d %H:%M:%S %z")
