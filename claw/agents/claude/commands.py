"""Claude Code's slash commands: which of them a chat may run, and the rules under which they run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from claw.agents.attached import attached_folders
from claw.agents.claude.controls import Command
from claw.agents.claude.permissions import WEB_TOOLS
from claw.agents.command_files import CommandFiles
from claw.agents.fingerprints import in_and_above
from claw.core.features import OwnCommand, OwnCommands
from claw.core.turns import AgentError, Failure, TurnRequest

MAX_COMMANDS = 1000
MAX_ABOUT = 300  # characters

_NO_FINDINGS = "No findings. / 未发现问题。"
_NAME_FOR = {"compact": "compact", "review": "code-review"}  # by a turn's purpose
# The built-in commands that are on offer. Any other one may change settings, start another thread, read the
# threads of other projects, or work on after its turn. The first few grant the model no tools of their own.
_GRANT_NOTHING = ("compact", "context", "usage", "recap", "rename", "code-review")
_OFFERED = (
    *_GRANT_NOTHING,
    *("init", "security-review", "simplify", "verify", "goal"),
    *("run", "run-skill-generator", "claude-api", "dataviz"),
)
# Claude Code lists these only in a terminal, and would pass them to the model as text.
_NEED_TERMINAL = (
    *("add-dir", "allowed-tools", "branch", "bug", "cd", "config", "continue", "copy", "exit", "export"),
    *("feedback", "fork", "hooks", "ide", "install-github-app", "keybindings", "login", "logout", "memory"),
    *("permissions", "plugin", "plugins", "privacy-settings", "quit", "remote-control", "resume", "rewind"),
    *("sandbox", "settings", "skills", "statusline", "tasks", "teleport", "terminal-setup", "theme"),
    *("upgrade", "vim"),
)


class Invocation(Struct, frozen=True):
    """How one command is run."""

    text: str
    permissions: dict[str, object]  # Claude Code's setting of that name, for this turn alone

    @property
    def needs_restart(self) -> bool:
        """Whether the process keeps one of these rules for the rest of its life."""
        return "blockReadsOutsideWorkingDirectories" in self.permissions


def own_commands_among(commands: Sequence[Command]) -> OwnCommands:
    offered = {each.name: each for each in commands[:MAX_COMMANDS] if _is_offered(each)}
    others = [name for each in commands if not _is_offered(each) for name in (each.name, *each.aliases)]
    return OwnCommands(
        tuple(
            OwnCommand(name, each.description[:MAX_ABOUT], each.argument_hint[:MAX_ABOUT])
            for name, each in offered.items()
        ),
        tuple(sorted({*others[:MAX_COMMANDS], *_NEED_TERMINAL} - {"", *offered})),
        can_compact=_NAME_FOR["compact"] in offered,
        can_review=_NAME_FOR["review"] in offered,
    )


def custom_names(home: Path, request: TurnRequest) -> list[str]:
    """The commands and skills of the project, the user and their plugins, by the files. It reads the disk.

    `home` is Claude Code's own folder.
    """
    # The policy hides that folder from other agents. Claude Code reads it, and cannot put a link there.
    of_project, of_user = CommandFiles(request.policy), CommandFiles(None)
    names = list(_names_in(home, of_user))
    for folder in in_and_above(request.workspace.folder, [".claude"]):
        names += _names_in(folder, of_project)
    for marketplace in of_user.entries(home / "plugins/cache"):
        for plugin in of_user.entries(marketplace):
            for version in of_user.entries(plugin):
                names += (f"{plugin.name}:{name}" for name in _names_in(version, of_user))
    return names


def _names_in(folder: Path, files: CommandFiles) -> Iterator[str]:
    for file in files.commands(folder / "commands"):
        yield ":".join(file.relative_to(folder / "commands").with_suffix("").parts)
    yield from files.skill_names(folder / "skills")


def runs_command(request: TurnRequest) -> bool:
    return request.purpose in ("compact", "review", "command")


def find_command(request: TurnRequest, commands: Sequence[Command]) -> Command | None:
    name = _NAME_FOR.get(request.purpose, request.command)
    return next((each for each in commands if each.name == name), None)


def invocation_of(command: Command | None, request: TurnRequest, allow: Collection[str]) -> Invocation:
    """Raises `AgentError` unless the command is on offer. It reads the disk.

    A command's `allowed-tools` become `allow` rules, so `ask` rules must outrank them. Those for edits and
    commands are always there.
    """
    if command is None or not _is_offered(command):
        name = _NAME_FOR.get(request.purpose, request.command)
        raise AgentError(Failure.COMMAND_FAILED, f"/{name[:MAX_ABOUT]} is not available here")
    asked = [*WEB_TOOLS, "mcp__*"]
    permissions: dict[str, object] = {"ask": asked}
    if "shell" in allow and request.workspace.sandbox != "read-only":
        # Claude Code cannot ask about the !`commands` in a command's text, and fails if it would have to.
        asked.append("Bash(dangerouslyDisableSandbox:true)")
        permissions["allow"] = ["Bash"]
    elif "@" in request.prompt or not (command.builtin and command.name in _GRANT_NOTHING):
        # No rule makes it ask before it sends the model a file that is mentioned as "@/any/path".
        permissions["blockReadsOutsideWorkingDirectories"] = True
        permissions["additionalDirectories"] = [str(folder) for folder in attached_folders(request)]
    return Invocation(f"/{command.name} {request.prompt}".strip(), permissions)


def findings_text(arguments: Mapping[str, object]) -> str:
    """A review's call to `ReportFindings`, as a numbered list."""
    findings, items = arguments.get("findings"), list[str]()
    for each in findings if isinstance(findings, list) else ():
        if isinstance(each, dict):
            place = ":".join(str(each[name]) for name in ("file", "line") if each.get(name))
            marks = [str(each[name]).replace("_", " ") for name in ("severity", "outcome") if each.get(name)]
            words = " ".join(str(each[name]) for name in ("summary", "failure_scenario") if each.get(name))
            items.append(f"{len(items) + 1}. {' · '.join([f'`{place}`', *marks])}\n   {words}")
    return "\n".join(items) or _NO_FINDINGS


def _is_offered(command: Command) -> bool:
    """A custom command takes the place of a built-in one of its name. One with a space could name another."""
    return command.name in _OFFERED if command.builtin else command.name.split() == [command.name]
