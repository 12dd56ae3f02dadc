"""`claw setup`: check Codex, enrol this machine as a node, and save what the server gave it."""

import os
import shlex

import click

from claw.cli.options import config_option
from claw.config.paths import Paths


@click.command()
@config_option
@click.option("--server", metavar="URL", help="The ClawMessenger server, if not the saved or default one.")
def setup(paths: Paths, server: str | None) -> None:
    """Check Codex, then register this machine or refresh its token."""
    import trio

    from claw.agents.codex.probe import probe
    from claw.chat import pairing
    from claw.config.node import load_for_setup, overriding_variables, save_node
    from claw.config.settings import CLAWMESSENGER
    from claw.links.clawmessenger.classic import enrol
    from claw.store.store import open_store

    settings = load_for_setup(paths, os.environ, server)
    if not settings.assistant:
        click.echo(f"Codex {trio.run(probe, settings.codex_bin, os.environ)} is ready.")
    account = trio.run(enrol, settings.clawmessenger)
    with open_store(paths.store) as store:
        code = pairing.issue_code(store, CLAWMESSENGER)
    save_node(paths, account)

    done = (
        "Refreshed the node" if account.node_id == settings.clawmessenger.node_id else "Registered a new node"
    )
    click.echo(f"{done} at {account.server_url}, and saved it in {paths.config}.")
    for variable in overriding_variables(account, os.environ):
        click.echo(
            f"Warning: {variable} overrides what was just saved. Unset it before you run claw.", err=True
        )
    option = "" if paths == Paths.beside() else f" --config {shlex.quote(str(paths.config))}"
    click.echo(
        f"\nAdd this node in the ClawMessenger app:\n  {account.node_id}\n"
        f"\nOnce claw runs, send it this in private, within {pairing.CODE_LIFETIME / 60:.0f} minutes:\n"
        f"  /pair {code}\n"
        f"\nNext, in the folder where the agent should work:\n  claw run{option}"
    )
