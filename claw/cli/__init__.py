"""The `claw` command.

A subcommand's module is imported only when it is used, so that `claw status` loads none of the runtime.
To add one, write a click command in a function of the same name, and list it in `COMMANDS`.
"""

import sys
from importlib import import_module
from pathlib import Path

import click

from claw.cli.common import group_config_option
from claw.core.errors import ClawError

# Each command's module, and its line in `claw --help`, which would otherwise have to import them all.
COMMANDS = {
    "init": ("init", "Set claw up step by step: agents, a project, a chat service."),
    "setup": ("setup", "Register this machine with ClawMessenger, or refresh its token."),
    "channel": ("channel", "Add, list and remove the bots of chat services."),
    "login": ("login", "Sign in Codex, or a profile's agent."),
    "run": ("run", "Serve chats in the foreground, until Ctrl+C."),
    "web": ("access", "Switch the web chat on, and print a link that signs you in."),
    "start": ("run", "Serve chats, in the foreground or in the background."),
    "stop": ("stop", "Stop the running claw, and wait until it is gone."),
    "restart": ("run", "Start claw afresh, in the background or through systemd."),
    "reload": ("reload", "Make the running claw read its config file again."),
    "status": ("status", "Show how claw is doing."),
    "logs": ("logs", "Print the last 100 lines of the log."),
    "doctor": ("doctor", "Check the settings, Codex, the sandbox, the server and claw's files."),
    "project": ("project", "Add, list and remove the folders that chats work in."),
    "config": ("config", "Show or change a setting."),
    "agents": ("agents", "Manage the profiles of coding agents."),
    "sandbox": ("sandbox", "Run a command in a project's sandbox, or show what that allows."),
    "roundtable": ("roundtable", "Let your agents discuss a topic, and print the minutes."),
    "chats": ("scripts", "List the chats, with the addresses that --to takes."),
    "send": ("scripts", "Post a message or a file in a chat."),
    "ask": ("scripts", "Run a prompt in a chat."),
    "hook": ("hook", "Add, list and remove webhooks, which start a task."),
    "pair": ("access", "Print a one-time code that lets someone use the bot."),
    "service": ("service", "Run claw as a systemd user service, one for each config file."),
}


class _Commands(click.Group):
    """Finds the subcommands, and turns their `ClawError`s into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"claw.cli.{module}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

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
      claw init               set claw up, step by step
      claw run                serve chats; with no account, in your browser
      claw login              sign Codex in
      claw web                print a link to the web chat
      claw project add ~/shop add a folder to work in
      claw send "It is done"  post a message in your chat
      claw channel add wechat connect a bot of a chat service
      claw start --daemon     serve chats in the background
      claw status             see how it is doing
      claw logs -f            follow the log
      claw agents add         use Claude Code, OpenCode or another agent
      claw roundtable TOPIC   let your agents discuss it, and get the minutes
      claw sandbox            see what an agent may read, write and reach
      claw doctor             find out what is wrong
      claw service install    keep it running across reboots
    """
    # httpx would import its own command line, and with it Pygments and Rich. It does without them if this
    # import fails, which saves up to 3 MiB for as long as claw runs.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
