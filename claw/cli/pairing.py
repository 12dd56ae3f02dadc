"""Pairing, as the terminal shows it: a code, a link with its QR code, and the wait until someone uses it."""

import io
import shutil
import sys
import time
from contextlib import suppress

import click

from claw.chat.access import issue_code
from claw.cli.common import warn
from claw.config.channels import Channel
from claw.config.paths import Paths
from claw.links.bots import VerifiedBot, named_users, pairing_link
from claw.links.kinds import channel_kind
from claw.service.status import is_running, read_status
from claw.store.access import CODE_LIFETIME
from claw.store.store import Store

LOOK_EVERY = 0.2  # seconds


def print_pairing_code(store: Store, account: str, channel: Channel | None = None) -> None:
    """Print a new code. For a channel whose service has one, a link to the bot comes first."""
    code, within = issue_code(store, account), f"within {CODE_LIFETIME // 60} minutes"
    link = pairing_link(store, channel, code) if channel else None
    kind = channel_kind(channel.kind) if channel else None
    if link and kind and kind.link_pairs:
        print_link(f"To pair, open this link {within}, and confirm in the app. It works once:", link)
        click.echo("Or send this to the bot in a private chat:\n")
    else:
        if link and kind:
            print_link(
                kind.link_heading.english if kind.link_heading else "This link opens the bot's chat:", link
            )
        click.echo(f"Send this to the bot in a private chat, {within}:\n")
    click.echo(f"  {kind.abilities.command_prefix if kind else '/'}pair {code}")


def print_link(heading: str, link: str) -> None:
    """A terminal also gets the QR code, for a phone."""
    click.echo(f"{heading}\n\n  {link}\n")
    if sys.stdout.isatty():
        print_qr_code(link)
        click.echo()


def print_qr_code(link: str) -> None:
    """One that a terminal would wrap is left out: nothing can read it, and it scrolls the link away."""
    import segno  # here, because `claw run` imports this module

    drawn = io.StringIO()
    segno.make_qr(link).terminal(drawn, compact=True)
    lines, window = drawn.getvalue().splitlines(), shutil.get_terminal_size()
    if sys.stdout.isatty() and len(lines[0]) > window.columns:
        warn(f"The QR code needs a window {len(lines[0])} columns wide. Use the link, or widen it and retry.")
        return
    # The blocks are the light squares, so the colours cannot be left to the terminal's theme.
    rows = (click.style(row, fg="bright_white", bg="black") for row in lines)
    with suppress(UnicodeEncodeError):  # the terminal has no block characters
        click.echo("\n".join(rows))
        if sys.stdout.isatty() and len(lines) > window.lines:
            click.echo("To see the whole QR code, make the window taller or its text smaller.")


def tell_about_scanner(store: Store, bot: VerifiedBot) -> bool:
    """Say whether whoever scanned can use the bot, and what comes next. True if they need no pairing code."""
    kind, account = channel_kind(bot.channel.kind), bot.channel.account
    if bot.scanner not in (users := named_users(store, bot.channel)):
        if bot.scanner and users:
            warn(f"{bot.scanner}, who scanned, was not let in, since {account} has its users already.")
        return False
    role = "is the owner of" if len(users) == 1 else "can use"
    click.echo(f"{bot.scanner}, who scanned, {role} {account}, and needs no pairing code.")
    click.echo(f"While claw runs, open the bot's chat in {kind.title}, and send it a task or /help.")
    if not kind.link_pairs and (link := pairing_link(store, bot.channel, "")):
        click.echo(f"\n  {link}")
    return True


def pair_someone(paths: Paths, store: Store, account: str, channel: Channel | None, *, wait: bool) -> None:
    """Print a code. With `wait`, stay until someone new has paired, the code has expired, or Ctrl+C."""
    known = {pairing.user for pairing in store.access.pairings(account)}
    print_pairing_code(store, account, channel)
    if not wait:
        return
    try:
        click.echo("\nWaiting for the pairing. Ctrl+C ends the wait, and the code stays valid.")
        click.echo(_outcome(paths, store, account, known))
    except KeyboardInterrupt:
        click.echo(f"\nNot waiting any more. `claw pair {account}` prints another code.")


def _outcome(paths: Paths, store: Store, account: str, known: set[str]) -> str:
    deadline, told = time.monotonic() + CODE_LIFETIME, set()
    while time.monotonic() < deadline:
        if new := [each.user for each in store.access.pairings(account) if each.user not in known]:
            return f"Paired with {''.join(filter(str.isprintable, new[0]))}. Now send the bot a task."
        if not is_running(paths):
            return "claw is not running, so nobody can pair yet. Start it with `claw start --daemon`."
        status = read_status(paths)
        trouble = status["links"].get(account, {}).get("trouble")
        if trouble and status["state"] == "degraded" and trouble not in told:
            told.add(trouble)
            warn(f"{account}: {trouble}")
        time.sleep(LOOK_EVERY)
    return f"The code has expired. `claw pair {account}` prints another."
