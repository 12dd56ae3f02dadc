"""`claw setup`: check Codex, register this machine as a ClawMessenger node, and save what the server gave it.

ClawMessenger has two services. The classic one registers a node at once. The paired one waits until a user
approves the machine on a web page, and that user becomes its owner.
"""

import math
import os
import sys

import click
import trio
from msgspec.structs import replace

from claw.agents.codex.probe import probe
from claw.chat.access import issue_code
from claw.cli.common import config_flag, config_option
from claw.cli.pairing import print_qr_code
from claw.cli.reload import tell_when_it_applies
from claw.config.accounts import is_direct
from claw.config.node import load_for_setup, overriding_variables, save_node
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER, DEFAULT_SERVER_URL, NEWER_SERVER_URL, ClawMessengerAccount
from claw.core.errors import ClawError, ungrouped
from claw.links.clawmessenger.setup import (
    AGENT,
    BindingRequest,
    ServerInfo,
    begin_registration,
    identify_server,
    wait_for_approval,
)
from claw.links.kinds import CHANNEL_KINDS
from claw.service.status import is_running
from claw.store.access import CODE_LIFETIME
from claw.store.store import open_store


@click.command()
@config_option
@click.option("--server", metavar="URL", help="The ClawMessenger server, if not the saved or default one.")
def setup(paths: Paths, server: str | None) -> None:
    """Check Codex, then register this machine or refresh its token.

    On the paired service, it shows a link and waits until you approve the machine there.
    """
    settings = load_for_setup(paths, os.environ, CHANNEL_KINDS, server)
    if not settings.assistant and not is_direct(settings, CLAWMESSENGER):
        click.echo(f"Codex {trio.run(probe, settings.codex_bin, os.environ)} is ready.")
    with open_store(paths.store) as store:  # first, so that a broken store wastes no approval
        account = register(settings.clawmessenger)
        code = "" if account.owner else issue_code(store, CLAWMESSENGER)
        user_count = len({*account.allow_from, *(user for user, _ in store.access.pairings(CLAWMESSENGER))})
    save_node(paths, account)

    is_new = account.node_id != settings.clawmessenger.node_id
    done = "Registered a new node" if is_new else "Refreshed the node"
    click.echo(f"{done} at {account.server_url}, and saved it in {paths.config}.")
    for variable in overriding_variables(account, os.environ):
        click.echo(
            f"Warning: {variable} overrides what was just saved. Unset it before you run claw.", err=True
        )
    if is_new and user_count:
        click.echo(
            f"Some users ({user_count}) already have access, through allowFrom or `claw pair`. "
            "Remove any that are from another server: the same id may be someone else's on this one."
        )
    if not account.credential:
        click.echo(f"\nAdd this node in the ClawMessenger app:\n  {account.node_id}")
    if account.owner:
        click.echo(f"\nThe owner is {account.owner}, who can message this node in the app without /pair.")
    else:
        click.echo(
            f"\nOnce claw runs, send it this in private, within {CODE_LIFETIME / 60:.0f} minutes:\n"
            f"  /pair {code}"
        )
    if is_running(paths):
        tell_when_it_applies(paths)
    else:
        click.echo(f"\nNext, in the folder where the agent should work:\n  claw run{config_flag(paths)}")


def register(saved: ClawMessengerAccount) -> ClawMessengerAccount:
    """The account as the server now has it. Raises `ClawError`, also on Ctrl+C."""
    try:
        return _register_with_server(saved)
    except* (KeyboardInterrupt, click.Abort):
        pass
    raise ClawError("\nSetup was cancelled, and the config file is untouched.")


def _register_with_server(saved: ClawMessengerAccount) -> ClawMessengerAccount:
    try:
        server = trio.run(identify_server, saved)
    except ClawError as error:
        if saved.server_url != DEFAULT_SERVER_URL:
            raise
        raise ClawError(
            f"{error}\nThat was the default server, {DEFAULT_SERVER_URL}. The vendor's newer one is at "
            f"{NEWER_SERVER_URL}; to use it, run `claw setup --server {NEWER_SERVER_URL}`."
        ) from None
    account, was_approved = trio.run(_finish_registration, saved, server)
    return _with_confirmed_owner(account, saved, was_approved=was_approved) if server.is_paired else account


async def _finish_registration(
    saved: ClawMessengerAccount, server: ServerInfo
) -> tuple[ClawMessengerAccount, bool]:
    """The account, and whether a person has just approved it."""
    begun = await begin_registration(saved, server)
    return (await _ask_for_approval(begun), True) if isinstance(begun, BindingRequest) else (begun, False)


def _with_confirmed_owner(
    account: ClawMessengerAccount, saved: ClawMessengerAccount, *, was_approved: bool
) -> ClawMessengerAccount:
    if account.owner in ("", saved.owner):
        return replace(account, owner=saved.owner)
    if was_approved and not saved.owner:  # the first owner, who has just approved
        return account
    click.echo(f"The server now names {account.owner} as the owner, in place of {saved.owner or 'nobody'}.")
    if click.confirm(f"Let {account.owner} run the agent on this machine, and answer its approvals?"):
        return account
    return replace(account, owner=saved.owner)


async def _ask_for_approval(request: BindingRequest) -> ClawMessengerAccount:
    click.echo(f"\nOpen this link or scan it, sign in, tick {AGENT} and approve:\n  {request.link}\n")
    print_qr_code(request.link)
    click.echo(f"\nThe page should show this code:\n  {request.code}\n")
    click.echo("Whoever approves becomes the owner and can run the agent, so share neither.")
    with ungrouped(ClawError):
        async with trio.open_nursery() as nursery:
            await nursery.start(_count_down, request.deadline)
            account = await wait_for_approval(request)
            nursery.cancel_scope.cancel()
    return account


async def _count_down(deadline: float, task_status: trio.TaskStatus[None]) -> None:
    """Show the time left: on a terminal in one line that changes each second, otherwise once a minute."""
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
