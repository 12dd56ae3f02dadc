"""The paired service's part of `claw setup`: the link, its QR code, the countdown and the owner."""

import io
import math
import sys
from contextlib import suppress

import click
import segno
import trio
from msgspec.structs import replace

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError, ungrouped
from claw.links.clawmessenger import binding
from claw.links.clawmessenger.paired import AGENT


def bind(saved: ClawMessengerAccount) -> ClawMessengerAccount:
    """Keep the saved node if the server still knows it, and otherwise ask for an approval."""
    renewed = trio.run(binding.renew, saved)
    account = renewed or trio.run(_ask_for_approval, saved)
    if account.owner in ("", saved.owner):
        return replace(account, owner=saved.owner)
    if not renewed and not saved.owner:  # the first owner, who has just approved
        return account
    click.echo(f"The server now names {account.owner} as the owner, in place of {saved.owner or 'nobody'}.")
    if click.confirm(f"Let {account.owner} run the agent on this machine, and answer its approvals?"):
        return account
    return replace(account, owner=saved.owner)


async def _ask_for_approval(account: ClawMessengerAccount) -> ClawMessengerAccount:
    invitation = await binding.invite(account)
    click.echo(f"\nOpen this link or scan it, sign in, tick {AGENT} and approve:\n  {invitation.link}\n")
    with suppress(UnicodeEncodeError):  # the terminal has no block characters
        click.echo(_qr_code(invitation.link))
    click.echo(f"\nThe page should show this code:\n  {invitation.code}\n")
    click.echo("Whoever approves becomes the owner and can run the agent, so share neither.")
    with ungrouped(ClawError):
        async with trio.open_nursery() as nursery:
            await nursery.start(_count_down, invitation.deadline)
            account = await binding.wait_for_approval(invitation)
            nursery.cancel_scope.cancel()
    return account


def _qr_code(link: str) -> str:
    drawn = io.StringIO()
    segno.make_qr(link).terminal(drawn, compact=True)
    # The blocks are the light squares, so the colours cannot be left to the terminal's theme.
    return "\n".join(click.style(row, fg="bright_white", bg="black") for row in drawn.getvalue().splitlines())


async def _count_down(deadline: float, task_status: trio.TaskStatus[None]) -> None:
    """One line that a terminal redraws each second; elsewhere, a line a minute."""
    redraws = sys.stdout.isatty()
    task_status.started()
    try:
        while True:
            minutes, seconds = divmod(max(0, math.ceil(deadline - trio.current_time())), 60)
            line = f"Waiting for approval: {minutes:02}:{seconds:02} left. Ctrl+C cancels."
            click.echo(f"\r{line}" if redraws else line, nl=not redraws)
            await trio.sleep(1 if redraws else 60)
    finally:
        click.echo()
