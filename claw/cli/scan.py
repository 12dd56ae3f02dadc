"""A bot's set-up by a QR code, as the terminal shows it."""

import os
import select
import sys
from collections.abc import Awaitable, Callable

import click
import trio

from claw.cli.common import MAX_LINE, warn
from claw.cli.pairing import print_qr_code
from claw.config.channels import Channel
from claw.config.file import folded
from claw.core.errors import ClawError, ungrouped
from claw.links.bots import VerifiedBot, digits_in, scanned_bot
from claw.links.description import ChannelKind, Scanned, ScanScreen

WAYS = SCAN, TYPE, QUIT = "scan", "type", "quit"
HOW_TO_TYPE = "To type the credentials of a bot that you have, press T and Enter."


def scan_for_bot(kind: ChannelKind, channel: Channel) -> VerifiedBot | None:
    """None if the user would rather type. Without a terminal, a failure raises `ClawError`."""
    assert kind.scan
    screen = _Screen(kind.title)
    while True:
        try:
            scanned = trio.run(screen.show, kind.scan, channel)
            return _checked(scanned) if scanned else None
        except ClawError as error:
            if not sys.stdin.isatty():
                raise
            warn(str(error))
        if (way := _ask_for_way()) == QUIT:
            raise click.Abort
        if way == TYPE:
            return None


def _checked(scanned: Scanned) -> VerifiedBot:
    """Ctrl+C skips only the check. The bot exists now, and its service gives the secret once."""
    bot = VerifiedBot(scanned.channel, scanner=scanned.owner)
    try:
        click.echo("The scan worked.")
        bot = trio.run(scanned_bot, scanned)
    except* KeyboardInterrupt:
        warn("\nThe bot exists now, so it is saved without a check. `claw channel remove` removes it.")
    return bot


def _ask_for_way() -> str:
    question = f"Scan again, type the credentials, or quit ({', '.join(WAYS)})"
    while True:
        typed = folded(click.prompt(question, default=SCAN, err=True))
        if way := next((each for each in WAYS if each.startswith(typed)), None):
            return way


class _Screen:
    """The terminal as a `ScanScreen`."""

    def __init__(self, service: str) -> None:
        self._service = service
        self._has_code = False

    async def show(
        self, scan: Callable[[Channel, ScanScreen], Awaitable[Scanned]], channel: Channel
    ) -> Scanned | None:
        """Run one scan, unless the user asks to type first. An error is raised bare, outside any group."""
        scanned: Scanned | None = None
        self._has_code = False
        with ungrouped(ClawError, click.Abort, KeyboardInterrupt):
            async with trio.open_nursery() as nursery:
                if sys.stdin.isatty():
                    nursery.start_soon(_cancel_on_request_to_type, nursery.cancel_scope)
                scanned = await scan(channel, self)
                nursery.cancel_scope.cancel()
        return scanned

    def show_code(self, url: str) -> None:
        """The link comes first, so that a long one does not push the QR code off the screen."""
        if self._has_code:
            click.echo("\nThat code is no longer valid. Here is a new one.")
        self._has_code = True
        click.echo(f"\nOpen this link in {self._service}, or scan the QR code with it:\n\n  {url}\n")
        print_qr_code(url)
        click.echo("\nWaiting for the scan. Whoever scans gets the bot, so show the code to nobody else.")
        if sys.stdin.isatty():
            click.echo(HOW_TO_TYPE)

    def note_scanned(self) -> None:
        click.echo("Scanned. Now confirm on the phone.")

    async def ask_for_digits(self, *, were_wrong: bool) -> str:
        """It blocks, which also keeps the other reader of the terminal from taking the answer."""
        await trio.lowlevel.checkpoint()
        if were_wrong:
            warn(f"{self._service} did not accept that number.")
        while not (digits := digits_in(click.prompt("Type the number that the phone shows", err=True))):
            warn("Type its digits alone.")
        return digits


async def _cancel_on_request_to_type(scope: trio.CancelScope) -> None:
    """Enter alone does nothing: people press it after a scan, and the new bot would be lost."""
    while True:
        await trio.lowlevel.wait_readable(sys.stdin)
        if not select.select([sys.stdin], [], [], 0)[0]:  # the question for the digits has taken the line
            continue
        if not (line := os.read(sys.stdin.fileno(), MAX_LINE)):
            return
        if (typed := folded(line.decode(errors="replace"))) in (TYPE, TYPE[0]):
            scope.cancel()
        elif typed:  # perhaps an app's id, whose secret would follow in plain sight
            warn(f"claw is waiting for the scan. {HOW_TO_TYPE}")
