"""`claw channel add`, `list` and `remove`: the bots under `channels` in the config file."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import click
import trio

from claw.cli.common import config_flag, config_option, group_config_option, read_secret, warn
from claw.cli.pairing import pair_someone, tell_about_scanner
from claw.cli.reload import tell_when_it_applies
from claw.cli.scan import scan_for_bot
from claw.config import accounts, values
from claw.config.channels import Channel, CredentialFormat
from claw.config.file import edit_config, read_config
from claw.config.load import channel_warnings
from claw.config.paths import Paths
from claw.config.settings import Routing
from claw.core.errors import ClawError, ConfigError
from claw.links.bots import (
    VerifiedBot,
    in_its_account,
    prepare_store,
    to_scan,
    verified,
    with_bot,
)
from claw.links.description import ChannelKind
from claw.links.kinds import CHANNEL_KINDS, bot_of, channel_kind, kind_called
from claw.service.status import is_running, read_status
from claw.store.store import Store, open_store

RELEASE_TIMEOUT = 10.0  # seconds for a running claw to let go of an account that has left the file

_KIND_NAMES = [kind.name for kind in CHANNEL_KINDS]

_Value = TypeVar("_Value")

scan_option = click.option(
    "--scan/--type",
    "scans",
    default=None,
    help="Scan a QR code, or type the bot's credentials.  [default: scan in a terminal, if the service can]",
)


@click.group()
@group_config_option
def channel(config: Path | None) -> None:
    """Add, list and remove the bots of chat services. A running claw applies the change.

    \b
    Examples:
      claw channel add wechat
      claw channel add telegram
      claw channel add feishu --type --name lark --api-url https://open.larksuite.com
      claw channel list
      claw channel remove feishu:lark
    """


@channel.command()
@click.argument("service", metavar=f"{{{'|'.join(_KIND_NAMES)}}}")
@click.option("--name", default="main", show_default=True, help="Tells accounts of one kind apart.")
@click.option("--api-url", metavar="URL", help="For Lark, or a server of your own.")
@scan_option
@click.option("--no-wait", is_flag=True, help="In a terminal, do not wait for the first user to pair.")
@config_option
def add(
    paths: Paths, service: str, name: str, api_url: str | None, scans: bool | None, no_wait: bool
) -> None:
    """Set a bot up, and let its owner in.

    It shows a QR code to scan, if the service has that. Otherwise it asks for the credentials, or reads them
    from a pipe, one on each line. If this bot is already saved, its credentials are renewed.
    """
    if (called := kind_called(service)) is None:
        raise click.UsageError(f"There is no such service. Choose one of: {', '.join(_KIND_NAMES)}.")
    kind, brands_url = called
    bot = ask_for_bot(paths, kind, name, api_url or brands_url, scans=scans)
    account, is_new = bot.channel.account, not _saved_as(paths, bot.channel.account)
    with open_store(paths.store) as store:
        is_ready = prepare_account(paths, store, bot)
        edit_config(paths.config, lambda document: with_bot(document, bot))
        done = "Added" if is_new else "Renewed the credentials of"
        click.echo(f"{done} {account}{f', the bot {bot.name},' if bot.name else ''} in {paths.config}.")
        if is_new and (routing := accounts.default_routing(read_config(paths.config))) != Routing():
            click.echo(f"Its messages go to {routing.profile}, your default agent.")
        is_served = False
        if not is_running(paths):
            click.echo(f"Next, in the folder where the agent should work:\n  claw run{config_flag(paths)}")
        elif is_ready:
            is_served = tell_when_it_applies(paths)
        else:
            tell_to_restart(paths, account)
        click.echo()
        if tell_about_scanner(store, bot):
            return
        has_owner = bool(store.access.pairings(account)) or not is_new
        if kind.before_pairing and not has_owner:
            click.echo(f"{kind.before_pairing}\n")
        wait = is_served and sys.stdin.isatty() and not (no_wait or has_owner)
        pair_someone(paths, store, account, bot.channel, wait=wait)


def ask_for_bot(
    paths: Paths, kind: ChannelKind, name: str, api_url: str | None, *, scans: bool | None, tries: int = 1
) -> VerifiedBot:
    """Get a bot by a scan, or by credentials that its service accepts within `tries`. Raises `ClawError`."""
    name = _parsed("--name", accounts.account_name, name)
    saved = _saved_as(paths, f"{kind.name}:{name}")
    url = saved.api_url if saved else kind.default_url
    if api_url:
        url = _parsed("--api-url", values.api_url, api_url)
    bot = _scan(paths, kind, to_scan(kind, name, url, saved)) if _will_scan(kind, scans) else None
    if bot is None and sys.stdin.isatty() and not saved:
        _tell_how_to_create(kind)
    while bot is None:
        try:
            bot = _read_credentials(paths, kind, name, url)
        except ClawError as error:
            if not (tries := tries - 1):
                raise
            warn(str(error))
    for trouble in bot.warnings:
        warn(trouble.english)
    return bot


def _will_scan(kind: ChannelKind, scans: bool | None) -> bool:
    if scans and not kind.scan:
        raise ConfigError(f"{kind.title} has no QR code that sets a bot up. Leave --scan out.")
    return bool(kind.scan) and sys.stdin.isatty() if scans is None else scans


def _scan(paths: Paths, kind: ChannelKind, wanted: Channel) -> VerifiedBot | None:
    """None if the user would rather type."""
    if is_renewal := bool(_saved_as(paths, wanted.account)):
        click.echo(f"Scanning again for {wanted.account}. Its users and chats stay.")
    else:
        _check_conflicts(paths, wanted)  # before a bot is made in vain
    if (bot := scan_for_bot(kind, wanted)) is None:
        return None
    saved = accounts.saved_channels(paths.config, CHANNEL_KINDS)
    bot = in_its_account(bot, saved, [each.account for each in saved])
    _check_conflicts(paths, bot.channel)
    if bot.channel.account != wanted.account:
        warn(f"The scan gave the bot of {bot.channel.account}, not of {wanted.account}.")
        if is_renewal:
            warn(f"{wanted.account} stays as it is. `claw channel remove {wanted.account}` removes it.")
    return bot


def _read_credentials(paths: Paths, kind: ChannelKind, name: str, url: str) -> VerifiedBot:
    typed = {credential.name: _ask(kind, credential) for credential in kind.credentials}
    new = kind.channel(name, typed, url).with_settings_of(_saved_as(paths, f"{kind.name}:{name}"))
    _check_conflicts(paths, new)
    bot = trio.run(partial(verified, new, may_be_served=_may_serve_bot(paths, new)))
    if not bot.name and kind.verify_evicts:
        warn("A check would disconnect the running claw, so it tries these itself. See `claw status`.")
    return bot


def _tell_how_to_create(kind: ChannelKind) -> None:
    if kind.how_to_create:
        click.echo(kind.how_to_create, err=True)
    if kind.creation_link:
        click.echo(f"\n{kind.creation_link()}\n", err=True)


def prepare_account(paths: Paths, store: Store, bot: VerifiedBot) -> bool:
    """Before a bot is saved. False if the running claw still serves an earlier account of its name."""
    is_new, is_served = not _saved_as(paths, bot.channel.account), _may_be_served(paths, bot.channel.account)
    prepare_store(store, bot, is_new=is_new, is_served=is_served)
    return not (is_new and is_served)


def tell_to_restart(paths: Paths, account: str) -> None:
    click.echo(
        f"The running claw still serves the earlier {account}. Before you pair, run:\n"
        f"  claw restart --when-idle{config_flag(paths)}"
    )


@channel.command("list")
@config_option
def list_accounts(paths: Paths) -> None:
    """Show each account, its server and its state."""
    channels = accounts.saved_channels(paths.config, CHANNEL_KINDS)
    status = read_status(paths)
    for each in channels:
        if each.disabled:
            state = f"disabled, until `claw config unset channels.{each.kind}.{each.name}.disabled`"
        elif link := status["links"].get(each.account):
            state = "connected" if link["connected"] else f"not connected: {link['trouble']}"
        else:
            state = "not served; see `claw status`" if status["links"] else f"claw is {status['state']}"
        click.echo(f"{each.account}\t{each.api_url}\t{state}")
    if not channels:
        click.echo(f"There is no such account yet. `claw channel add {'|'.join(_KIND_NAMES)}` adds one.")
    for warning in channel_warnings(read_config(paths.config), CHANNEL_KINDS):
        warn(warning)


@channel.command()
@click.argument("account")
@click.option("--name", help="The account's name, if ACCOUNT is only its kind.")
@config_option
def remove(paths: Paths, account: str, name: str | None) -> None:
    """Remove an account with its pairings, chats and unsent replies.

    ACCOUNT is a name such as telegram:work. Either half is enough if only one account has it.
    """
    known = accounts.account_names(read_config(paths.config), CHANNEL_KINDS)
    account = accounts.find_account(f"{account}:{name}" if name else account, known)
    with open_store(paths.store) as store:
        accounts.remove_channel(paths.config, account)
        store.accounts.retire(account)
        click.echo(f"Removed {account} and its pairings.")
        is_applied = tell_when_it_applies(paths)
        deadline = time.monotonic() + (RELEASE_TIMEOUT if is_applied else 0)
        while (is_served := _may_be_served(paths, account)) and time.monotonic() < deadline:
            time.sleep(0.05)
        if not is_served:
            store.accounts.settle_one(account, None)
        elif is_applied:
            click.echo(
                "Nobody can use the bot now, but its last task is still running. "
                "Its chats are erased when claw next starts."
            )
        else:
            click.echo("Until the running claw applies this, the users in its allowFrom can use the bot.")


def _may_be_served(paths: Paths, account: str) -> bool:
    """A claw that is starting, stopping or frozen does not say which accounts it has."""
    status = read_status(paths)
    is_known = status["state"] in ("running", "degraded")
    return is_running(paths) and (account in status["links"] or not is_known)


def _may_serve_bot(paths: Paths, channel: Channel) -> bool:
    """Under the same name, or under one that has left the file without a running claw having noticed."""
    saved = accounts.saved_channels(paths.config, CHANNEL_KINDS)
    others = {each.account for each in saved if each.account != channel.account}
    served = (each for each in read_status(paths)["links"] if each.startswith(f"{channel.kind}:"))
    return _may_be_served(paths, channel.account) or any(each not in others for each in served)


def _saved_as(paths: Paths, account: str) -> Channel | None:
    return accounts.saved_channel(paths.config, CHANNEL_KINDS, account)


def _check_conflicts(paths: Paths, new: Channel) -> None:
    """Reads the file afresh, since the user may have taken a while to answer."""
    if (saved := _saved_as(paths, new.account)) and bot_of(saved) != bot_of(new):
        raise ConfigError(
            f"{new.account} is another bot already. Give this one its own --name, "
            f"or first run `claw channel remove {new.account}`."
        )
    channels = accounts.saved_channels(paths.config, CHANNEL_KINDS)
    others = [each for each in channels if each.account != new.account]
    if conflict := accounts.find_conflict(channel_kind(new.kind), new, others):
        raise ConfigError(f"{new.account} {conflict}. Nothing was saved.")


def _ask(kind: ChannelKind, credential: CredentialFormat) -> str:
    if sys.stdin.isatty() and not credential.is_secret:
        typed = str(click.prompt(f"Type the {credential.label}", err=True))
    else:
        typed = read_secret(credential.label)
    if kind.scan and not (typed.strip() or sys.stdin.isatty()):
        warn("Outside a terminal, --scan shows the QR code in place of reading credentials.")
    return _parsed(
        "The line" if typed.strip() else "A line is missing from the input. It", credential.parse, typed
    )


def _parsed(what: str, parse: Callable[[str], _Value], typed: str) -> _Value:
    try:
        return parse(typed)
    except values.InvalidValue as error:
        raise ConfigError(f"{what} {error}. Nothing was saved.") from None
