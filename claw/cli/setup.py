"""`claw setup`: check Codex, enrol this machine as a node, and save what the server gave it."""

import os
from typing import TYPE_CHECKING

import click

from claw.cli.options import config_flag, config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError

if TYPE_CHECKING:
    from claw.config.settings import ClawMessengerAccount

NEWER_SERVER_URL = "https://agents.quukk.com"


@click.command()
@config_option
@click.option("--server", metavar="URL", help="The ClawMessenger server, if not the saved or default one.")
def setup(paths: Paths, server: str | None) -> None:
    """Check Codex, then register this machine or refresh its token.

    On the paired service, it shows a link and waits until you approve the machine there.
    """
    import trio

    from claw.agents.codex.probe import probe
    from claw.chat import pairing
    from claw.config.node import load_for_setup, overriding_variables, save_node
    from claw.config.settings import CLAWMESSENGER
    from claw.store.store import open_store

    settings = load_for_setup(paths, os.environ, server)
    if not settings.assistant:
        click.echo(f"Codex {trio.run(probe, settings.codex_bin, os.environ)} is ready.")
    with open_store(paths.store) as store:  # first, so that a broken store wastes no approval
        account = _enrol(settings.clawmessenger)
        code = "" if account.owner else pairing.issue_code(store, CLAWMESSENGER)
        others = len({*account.allow_from, *(user for user, _ in store.access.pairings(CLAWMESSENGER))})
    save_node(paths, account)

    is_new = account.node_id != settings.clawmessenger.node_id
    done = "Registered a new node" if is_new else "Refreshed the node"
    click.echo(f"{done} at {account.server_url}, and saved it in {paths.config}.")
    for variable in overriding_variables(account, os.environ):
        click.echo(
            f"Warning: {variable} overrides what was just saved. Unset it before you run claw.", err=True
        )
    if is_new and others:
        click.echo(
            f"allowFrom and `claw pair --list` hold user ids already ({others}). "
            "Remove any that are from another server: here they may be someone else's."
        )
    if not account.credential:
        click.echo(f"\nAdd this node in the ClawMessenger app:\n  {account.node_id}")
    if account.owner:
        click.echo(f"\nThe owner is {account.owner}, who can write to the contact in the app with no /pair.")
    else:
        click.echo(
            f"\nOnce claw runs, send it this in private, within {pairing.CODE_LIFETIME / 60:.0f} minutes:\n"
            f"  /pair {code}"
        )
    click.echo(f"\nNext, in the folder where the agent should work:\n  claw run{config_flag(paths)}")


def _enrol(saved: "ClawMessengerAccount") -> "ClawMessengerAccount":
    try:
        return _enrol_by_kind(saved)
    except* (KeyboardInterrupt, click.Abort):
        pass
    raise ClawError("\nSetup was cancelled, and the config file is untouched.")


def _enrol_by_kind(saved: "ClawMessengerAccount") -> "ClawMessengerAccount":
    import trio
    from msgspec.structs import replace

    from claw.cli.invitation import bind
    from claw.config.node import without_identity
    from claw.config.settings import DEFAULT_SERVER_URL
    from claw.links.clawmessenger import calls, classic

    try:
        server = trio.run(calls.identify, saved)
    except ClawError as error:
        if saved.server_url != DEFAULT_SERVER_URL:
            raise
        raise ClawError(
            f"{error}\nThat was the default server, {DEFAULT_SERVER_URL}. The vendor's newer one is at "
            f"{NEWER_SERVER_URL}; to use it, run `claw setup --server {NEWER_SERVER_URL}`."
        ) from None
    if server.is_paired:
        return bind(replace(saved, app_key=server.app_key))
    if saved.credential or saved.machine_id:
        saved = without_identity(saved)
    return trio.run(classic.enrol, replace(saved, app_key=saved.app_key or server.app_key))
