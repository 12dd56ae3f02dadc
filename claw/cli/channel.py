"""`claw channel`: the accounts on other IMs than ClawMessenger."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from claw.cli.options import config_flag, config_option
from claw.cli.pair import print_code
from claw.config import accounts, values
from claw.config.channels import Channel
from claw.config.file import read_config
from claw.config.kinds import KINDS, Secret, bot_of
from claw.config.paths import Paths
from claw.config.unknown import channel_warnings
from claw.core.errors import ConfigError
from claw.service.ownership import is_running
from claw.service.status import read_status

MAX_LINE = 4096  # bytes of one piped credential

_Value = TypeVar("_Value")


@click.group()
@click.option("--config", type=click.Path(dir_okay=False, path_type=Path), help="The config file to use.")
def channel(config: Path | None) -> None:
    """Add, list and remove Telegram and Feishu bots.

    \b
    Examples:
      claw channel add telegram
      claw channel add feishu --name lark --api-url https://open.larksuite.com
      claw channel list
      claw channel remove feishu:lark
    """


@channel.command()
@click.argument("kind", type=click.Choice(list(KINDS), case_sensitive=False))
@click.option("--name", default="main", show_default=True, help="Tells accounts of one kind apart.")
@click.option("--api-url", metavar="URL", help="For Lark, or a server of your own.")
@config_option
def add(paths: Paths, kind: str, name: str, api_url: str | None) -> None:
    """Verify and save a bot's credentials, and print a pairing code.

    It asks for them, or reads them from a pipe, one to a line.
    For a bot that has this name already, they replace the saved ones.
    """
    import trio

    from claw.links.kinds import verify
    from claw.store.store import open_store

    name = _parsed("--name", accounts.account_name, name)
    saved = _namesake(paths, f"{kind}:{name}")
    url = _parsed("--api-url", values.api_url, api_url or (saved or KINDS[kind]).api_url)
    new = Channel(kind, name, url, (), **{secret.field: _ask(secret) for secret in KINDS[kind].secrets})
    _check_room(paths, new)
    bot = trio.run(verify, new)

    with open_store(paths.store) as store:
        if not saved:
            store.accounts.retire(new.account)  # one that was removed by hand may have left something
        accounts.save_channel(paths.config, new)
        done = "Renewed the credentials of" if saved else "Added"
        click.echo(f"{done} {new.account}, the bot {bot}, in {paths.config}.")
        if is_running(paths):
            click.echo(f"claw is running, and takes this up after:\n  claw restart{config_flag(paths)}\n")
        else:
            click.echo(f"Next, in the folder where the agent should work:\n  claw run{config_flag(paths)}\n")
        print_code(store, new.account)


@channel.command("list")
@config_option
def list_accounts(paths: Paths) -> None:
    """Show each account, its server and its state."""
    channels = accounts.saved_channels(paths.config)
    status = read_status(paths)
    for each in channels:
        if link := status["links"].get(each.account):
            state = "connected" if link["connected"] else f"not connected: {link['trouble']}"
        else:
            state = "waits for `claw restart`" if status["links"] else f"claw is {status['state']}"
        click.echo(f"{each.account}\t{each.api_url}\t{state}")
    if not channels:
        click.echo(f"There is no such account yet. `claw channel add {'|'.join(KINDS)}` adds one.")
    for warning in channel_warnings(read_config(paths.config)):
        click.secho(warning, fg="yellow", err=True)


@channel.command()
@click.argument("account")
@click.option("--name", help="The account's name, if ACCOUNT is only its kind.")
@config_option
def remove(paths: Paths, account: str, name: str | None) -> None:
    """Remove an account with its pairings, chats and unsent replies.

    ACCOUNT is such as telegram:work, or either half of that if it fits only one.
    """
    from claw.store.store import open_store

    known = accounts.account_names(read_config(paths.config))
    account = accounts.find_account(f"{account}:{name}" if name else account, known)
    with open_store(paths.store) as store:
        accounts.remove_channel(paths.config, account)
        store.accounts.retire(account)
        click.echo(f"Removed {account} and its pairings.")
        if is_running(paths):
            click.echo(
                f"claw is running, and serves its allowFrom until:\n  claw restart{config_flag(paths)}"
            )
        else:
            store.accounts.settle({})


def _namesake(paths: Paths, account: str) -> Channel | None:
    return next((each for each in accounts.saved_channels(paths.config) if each.account == account), None)


def _check_room(paths: Paths, new: Channel) -> None:
    if (saved := _namesake(paths, new.account)) and bot_of(saved) != bot_of(new):
        raise ConfigError(
            f"{new.account} is another bot already. Give this one its own --name, "
            f"or first run `claw channel remove {new.account}`."
        )
    others = [each for each in accounts.saved_channels(paths.config) if each.account != new.account]
    if clash := accounts.clash_of(new, others):
        raise ConfigError(f"{new.account} {clash}. Nothing was saved.")


def _ask(secret: Secret) -> str:
    if sys.stdin.isatty():
        typed = click.prompt(f"Paste the {secret.label} (it is not shown)", hide_input=True, err=True)
    else:  # a hidden prompt would read the terminal, and not the pipe
        typed = sys.stdin.buffer.readline(MAX_LINE).decode("utf-8-sig", errors="replace")
    return _parsed("The line" if typed.strip() else "The input lacks a line, which", secret.parse, typed)


def _parsed(what: str, parse: Callable[[str], _Value], typed: str) -> _Value:
    try:
        return parse(typed)
    except values.Unfit as unfit:
        raise ConfigError(f"{what} {unfit}. Nothing was saved.") from None
