"""The `claw` command. Each subcommand is imported only when it is asked for."""

from importlib import import_module
from pathlib import Path

import click

from claw.core.errors import ClawError

_MODULE_OF = {
    "setup": "setup",
    "channel": "channel",
    "run": "run",
    "web": "web",
    "start": "start",
    "stop": "stop",
    "restart": "start",
    "status": "status",
    "logs": "logs",
    "doctor": "doctor",
    "agents": "agents",
    "roundtable": "roundtable",
    "pair": "pair",
    "service": "service",
}


class _Commands(click.Group):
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
@click.option("--config", type=click.Path(dir_okay=False, path_type=Path), help="The config file to use.")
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
