"""`claw web`."""

import time
from typing import TYPE_CHECKING

import click

from claw.cli.options import config_option
from claw.config.paths import Paths
from claw.core.errors import ClawError
from claw.service.ownership import is_running

if TYPE_CHECKING:
    from claw.store.store import Store

ANSWER_WITHIN = 20.0


@click.command()
@click.option("--sign-out", is_flag=True, help="Sign every browser out, and cancel unused links.")
@config_option
def web(paths: Paths, sign_out: bool) -> None:
    """Switch the web chat on, and print a link that signs you in."""
    from claw.store.store import open_store

    if not sign_out and not is_running(paths):
        raise ClawError("claw is not running. Start it with `claw run` or `claw start --daemon`.")
    with open_store(paths.store) as store:
        if sign_out:
            store.sign_ins.revoke_all()
            click.echo("Every browser is signed out.")
        else:
            print_link(store, _served_port(store))


def print_link(store: "Store", port: int) -> None:
    from claw.store.sign_ins import CODE_LIFETIME
    from claw.web.switch import sign_in_link

    click.echo(
        f"Open the web chat with this link. It works once, within {CODE_LIFETIME // 60} minutes; "
        f"`claw web` prints another.\n\n  {sign_in_link(store, port)}\n"
    )


def _served_port(store: "Store") -> int:
    from claw.web import switch

    request, deadline = switch.ask(store), time.monotonic() + ANSWER_WITHIN
    while (answer := switch.answer_to(store, request)) is None:
        if time.monotonic() > deadline:
            switch.withdraw(store)
            raise ClawError("claw did not answer. See `claw status`, or try `claw restart`.")
        time.sleep(0.05)
    if answer.trouble:
        raise ClawError(answer.trouble)
    return answer.port
