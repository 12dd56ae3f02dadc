"""Which of the commands that an ACP agent lists may be run from a chat.

An agent runs a command without asking, and ACP does not say what one does. Some change its settings, and a
skill may let the model use tools unasked. So a command that is not known to be harmless needs a turn in which
claw would permit everything anyway. OpenCode's commands are in `opencode_catalog.py`.
"""

import re
from collections.abc import Sequence

from claw.agents.acp.quirks import Quirks
from claw.agents.acp.wire import Command
from claw.core.features import OwnCommand, OwnCommands

MAX_COMMANDS = 500
MAX_ABOUT = 300  # characters; a skill's description is written for the model

_COMPACT = ("compact", "compress")
_ONLY_REPORT = ("about", "context", "diff", "help", "list-dirs", "stats", "status", "tasks", "usage")
# A name with one of these words changes the agent's access or settings, or starts work that no turn owns.
_CHANGES_SETTINGS = re.compile(
    r"""\b(
        yolo | allow(ed)? | approvals? | permissions? | sandbox | trust | modes? | autopilot | auto | bypass
      | dirs? | director(y|ies) | cwd | cd | config | settings? | models? | effort | hooks? | mcp
      | plugins? | extensions? | install | import | login | logout | auth | memory | remote | share
    )\b
    | ^( after | every | loop | goal | fleet | plan | clear | new | session | rename | restore | rewind
       | undo | skills | update | subconscious | chronicle | env | quit | exit | sub-skill.* )$""",
    re.VERBOSE | re.IGNORECASE,
)


def sort_commands(listed: Sequence[Command], quirks: Quirks, *, grants_everything: bool) -> OwnCommands:
    """The commands as a chat may have them. Gemini CLI also lists sub-commands, which are left out."""
    commands = [each for each in listed[:MAX_COMMANDS] if re.fullmatch(r"\S+", each.name)]
    offered = {
        each.name: own_command(each.name, each.description, each.input.hint if each.input else None)
        for each in commands
        if _is_harmless(each, quirks) or (grants_everything and _only_works(each))
    }
    withheld = tuple(each.name for each in commands if each.name not in offered)
    can_compact = bool([offered.pop(name) for name in _COMPACT if name in offered])
    can_review = offered.pop("review", None) is not None
    return OwnCommands(tuple(offered.values()), withheld, can_compact, can_review)


def own_command(name: str, about: str | None, argument: str | None = None) -> OwnCommand:
    return OwnCommand(name, (about or "")[:MAX_ABOUT], (argument or "")[:MAX_ABOUT])


def compact_command(listed: Sequence[Command]) -> str:
    """The agent's name for it."""
    return next((name for name in _COMPACT if any(each.name == name for each in listed)), _COMPACT[0])


def _is_harmless(command: Command, quirks: Quirks) -> bool:
    if command.meta and command.meta.source_label == "Custom":  # Qwen Code refuses the shell lines of these
        return True
    is_built_in = not (command.meta and command.meta.source) or command.is_marked_built_in
    if is_built_in and command.name in (*_COMPACT, *_ONLY_REPORT):
        return True
    is_prompt = quirks.prompt_commands.fullmatch(command.name) is not None
    return is_prompt and not _CHANGES_SETTINGS.search(command.name)


def _only_works(command: Command) -> bool:
    """Whether it does no more than a model could that may edit and run commands."""
    if command.is_marked_built_in:  # most of Qwen Code's own are about its settings
        return command.name in ("init", "summary", "btw", "advisor")
    return not _CHANGES_SETTINGS.search(command.name)
