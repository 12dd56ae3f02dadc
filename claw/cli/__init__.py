"""The `claw` command.

A subcommand's module is imported only when it is used, so that `claw status` loads none of the runtime.
To add one, write a click command in a function of the same name, and list it in `_MODULE_OF`.
"""

from importlib import import_module
from pathlib import Path

import click

from claw.cli.common import group_config_option
from claw.core.errors import ClawError

# In the order of `claw --help`.
_MODULE_OF = {
    "setup": "setup",
    "channel": "channel",
    "run": "run",
    "web": "access",
    "start": "run",
    "stop": "run",
    "restart": "run",
    "status": "status",
    "logs": "logs",
    "doctor": "doctor",
    "agents": "agents",
    "roundtable": "roundtable",
    "pair": "access",
    "service": "service",
}


class _Commands(click.Group):
    """Finds the subcommands, and turns their `ClawError`s into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        command: click.Command = getattr(import_module(f"claw.cli.{_MODULE_OF[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ClawError as error:
            click.echo(error, err=True)
            ctx.exit(error.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@group_config_option
@click.version_option(None, "-V", "--version", package_name="claw", message="claw %(version)s")
def main(config: Path | None) -> None:
    """Drive the coding agents on this machine from chat.

    \b
    Examples:
      claw run                serve chats; with no account, in your browser
      claw web                print a link to the web chat
      claw setup              register this machine
      claw channel add feishu connect a Feishu or Telegram bot
      claw start --daemon     serve chats in the background
      claw status             see how it is doing
      claw logs -f            follow the log
      claw agents add         use Claude Code, OpenCode or another agent
      claw roundtable TOPIC   let your agents discuss it, and get the minutes
      claw doctor             find out what is wrong
      claw service install    keep it running across reboots
    """
