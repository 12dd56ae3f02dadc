"""`claw channel add`, `list` and `remove`: the bots under `channels` in the config file."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
import trio

from claw.cli.access import print_pairing_code
from claw.cli.common import config_flag, config_option, group_config_option, warn
from claw.config import accounts, values
from claw.config.channels import Channel, CredentialFormat
from claw.config.file import read_config
from claw.config.load import channel_warnings
from claw.config.paths import Paths
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS, bot_of, channel_kind, verify
from claw.service.status import is_running, read_status
from claw.store.store import open_store

MAX_LINE = 4096  # bytes of one piped credential

_KIND_NAMES = [kind.name for kind in CHANNEL_KINDS]

_Value = TypeVar("_Value")


@click.group()
@group_config_option
def channel(config: Path | None) -> None:
    """Add, list and remove bots, such as Telegram's and Feishu's.

    \b
    Examples:
      claw channel add telegram
      claw channel add feishu --name lark --api-url https://open.larksuite.com
      claw channel list
      claw channel remove feishu:lark
    """


@channel.command()
@click.argument("kind_name", type=click.Choice(_KIND_NAMES, case_sensitive=False))
@click.option("--name", default="main", show_default=True, help="Tells accounts of one kind apart.")
@click.option("--api-url", metavar="URL", help="For Lark, or a server of your own.")
@config_option
def add(paths: Paths, kind_name: str, name: str, api_url: str | None) -> None:
    """Verify and save a bot's credentials, and print a pairing code.

    It asks for the credentials, or reads them from a pipe, one on each line.
    If this bot is already saved under this name, its credentials are renewed.
    """
    kind = channel_kind(kind_name)
    name = _parsed("--name", accounts.account_name, name)
    saved = _saved_as(paths, f"{kind.name}:{name}")
    url = _parsed("--api-url", values.api_url, api_url or (saved.api_url if saved else kind.default_url))
    new = kind.channel(name, {credential.name: _ask(credential) for credential in kind.credentials}, url)
    _check_conflicts(paths, new)
    bot = trio.run(verify, new)

    with open_store(paths.store) as store:
        if not saved:
            store.accounts.retire(new.account)  # one that was removed by hand may have left something
        accounts.save_channel(paths.config, kind, new)
        done = "Renewed the credentials of" if saved else "Added"
        click.echo(f"{done} {new.account}, the bot {bot}, in {paths.config}.")
        if is_running(paths):
            click.echo(f"claw is running. To apply this, run:\n  claw restart{config_flag(paths)}\n")
        else:
            click.echo(f"Next, in the folder where the agent should work:\n  claw run{config_flag(paths)}\n")
        print_pairing_code(store, new.account)


@channel.command("list")
@config_option
def list_accounts(paths: Paths) -> None:
    """Show each account, its server and its state."""
    channels = accounts.saved_channels(paths.config, CHANNEL_KINDS)
    status = read_status(paths)
    for each in channels:
        if link := status["links"].get(each.account):
            state = "connected" if link["connected"] else f"not connected: {link['trouble']}"
        else:
            state = "waits for `claw restart`" if status["links"] else f"claw is {status['state']}"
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
        if is_running(paths):
            click.echo(
                "claw is running. The users in that account's allowFrom can use the bot until you run:\n"
                f"  claw restart{config_flag(paths)}"
            )
        else:
            store.accounts.settle({})  # no claw is using its data, so erase that now


def _saved_as(paths: Paths, account: str) -> Channel | None:
    channels = accounts.saved_channels(paths.config, CHANNEL_KINDS)
    return next((each for each in channels if each.account == account), None)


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


def _ask(credential: CredentialFormat) -> str:
    if sys.stdin.isatty():
        typed = click.prompt(f"Paste the {credential.label} (it is not shown)", hide_input=True, err=True)
    else:  # a hidden prompt would read the terminal, and not the pipe
        typed = sys.stdin.buffer.readline(MAX_LINE).decode("utf-8-sig", errors="replace")
    return _parsed(
        "The line" if typed.strip() else "A line is missing from the input. It", credential.parse, typed
    )


def _parsed(what: str, parse: Callable[[str], _Value], typed: str) -> _Value:
    try:
        return parse(typed)
    except values.InvalidValue as error:
        raise ConfigError(f"{what} {error}. Nothing was saved.") from None
