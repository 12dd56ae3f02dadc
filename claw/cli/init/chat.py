"""`claw init`'s steps about the chat service: choosing it, and at the end letting the user in."""

import os
import select
import sys
from io import BufferedReader

import click

from claw.cli.access import print_web_chat_links
from claw.cli.channel import ask_for_bot, tell_to_restart
from claw.cli.common import warn
from claw.cli.init.plan import Plan
from claw.cli.init.questions import Questions, pick
from claw.cli.pairing import pair_someone, tell_about_scanner
from claw.cli.setup import register
from claw.config.file import folded
from claw.config.node import load_for_setup, overriding_variables
from claw.config.settings import CLAWMESSENGER, WEB
from claw.core.errors import ConfigError
from claw.links.bots import with_bot
from claw.links.kinds import CHANNEL_KINDS, channel_kind, kind_called
from claw.service.status import is_running
from claw.store.store import open_store

MAX_TRIES = 3  # at a bot's credentials, for a person
PIPE_WAIT = 5.0  # seconds; an open pipe may never bring anything, as under ssh
FIRST_BOT = "wechat"  # in the menu, since most users have it


def services() -> list[str]:
    return [WEB, *_bot_words(by_scan=True), *_bot_words(by_scan=False), CLAWMESSENGER]


def _bot_words(*, by_scan: bool) -> dict[str, str]:
    """Each word that chooses a kind of bot, with its Chinese name if it has one."""
    words: dict[str, str] = {}
    for kind in sorted(CHANNEL_KINDS, key=lambda kind: kind.name != FIRST_BOT):
        if bool(kind.scan) == by_scan:
            words |= {kind.name: kind.title_zh} | {brand: "" for brand, _ in kind.other_servers}
    return words


def _menu() -> str:
    scanned = (
        f"{word} ({chinese})" if chinese else word for word, chinese in _bot_words(by_scan=True).items()
    )
    return (
        f"Where do you want to chat?\n  In a browser:     {WEB}\n  With one scan:    {', '.join(scanned)}\n"
        f"  With more steps:  {', '.join([*_bot_words(by_scan=False), CLAWMESSENGER])}"
    )


def choose(
    plan: Plan, questions: Questions, given: str | None, name: str | None, url: str | None, scans: bool | None
) -> str:
    """Return the chosen account. A bot that is new, piped in or scanned again is added to the plan."""
    settings = plan.settings
    current = next(
        (each.kind for each in settings.channels), CLAWMESSENGER if settings.clawmessenger.token else WEB
    )
    service = questions.ask(
        "Chat service",
        "--chat",
        given,
        current,
        lambda typed: folded(typed) if kind_called(typed) else pick(typed, services()),
        _menu(),
    )
    if (called := kind_called(service)) is None:
        if name or (url and service == WEB):
            raise ConfigError(f"--name and --api-url are for a bot, not for {service}. Nothing was changed.")
        if service == CLAWMESSENGER:
            _register(plan, url)
        return service
    kind, brands_url = called
    url = url or brands_url
    saved = [each for each in settings.channels if each.kind == kind.name]
    for channel in saved:
        is_named = name is None or channel.name == folded(name)
        if is_named and (url is None or channel.api_url == url.rstrip("/")):
            if scans is None and (given is None or not _is_piped_in()):
                click.echo(
                    f"{channel.account} keeps its saved credentials. "
                    f"`claw channel add {kind.name} --name {channel.name}` renews them."
                )
                return channel.account
            name = channel.name
            break
    plan.check()  # before the user goes to fetch a token
    name = name or ((service if brands_url else kind.name) if saved else "main")
    tries = MAX_TRIES if questions.is_interactive else 1
    bot = plan.bot = ask_for_bot(plan.paths, kind, name, url, scans=scans, tries=tries)
    if bot.name:
        click.echo(f"That is the bot {bot.name}.")
    plan.edit(lambda document: with_bot(document, bot))
    return bot.channel.account


def _is_piped_in() -> bool:
    """Whether standard input brings any text. It takes none of it."""
    source = sys.stdin.buffer
    if not isinstance(source, BufferedReader) or source.isatty():
        return False
    is_ready, _, _ = select.select([source], [], [], PIPE_WAIT)
    return bool(is_ready and source.peek().strip())


def _register(plan: Plan, server: str | None) -> None:
    """Register with ClawMessenger, unless this node has done so."""
    saved = load_for_setup(plan.paths, os.environ, CHANNEL_KINDS, server).clawmessenger
    if not saved.token:
        plan.check()
        plan.node = register(saved)
        for variable in overriding_variables(plan.node, os.environ):
            warn(f"{variable} overrides what the server gave. Unset it before you start claw.")


def let_user_in(plan: Plan, account: str, *, wait: bool) -> None:
    """Print a link to the web chat, or pair the account's owner unless it has one."""
    paths, settings = plan.paths, plan.saved_settings()
    click.echo()
    if account == WEB and not is_running(paths):
        click.echo("Once claw runs, `claw web` prints a link to the web chat.")
        return
    channel = next((each for each in settings.channels if each.account == account), None)
    node = settings.clawmessenger
    listed = channel.allow_from if channel else (node.owner, *node.allow_from)
    with open_store(paths.store) as store:
        if account == WEB:
            print_web_chat_links(paths, store)
        elif plan.bot and tell_about_scanner(store, plan.bot):
            return
        elif any(user not in ("", "*") for user in listed) or store.access.pairings(account):
            click.echo(f"{account} has its owner, who can send it a task. `claw pair` lets someone else in.")
        else:
            if plan.needs_restart:
                tell_to_restart(paths, account)
            if channel is None and not node.credential:
                click.echo(f"Add this node in the ClawMessenger app:\n\n  {node.node_id}\n")
            if channel and (step := channel_kind(channel.kind).before_pairing):
                click.echo(f"{step}\n")
            pair_someone(
                paths, store, account, channel, wait=wait and is_running(paths) and not plan.needs_restart
            )
