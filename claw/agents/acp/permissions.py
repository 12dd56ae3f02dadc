"""What a profile and a workspace grant an ACP agent, and how the agent is made to ask about the rest."""

import json
import os
import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from claw.agents.attached import attached_folders, is_attached
from claw.agents.launch import grants_for, program_of
from claw.agents.tools import MCP_SERVER
from claw.config.profiles import Profile
from claw.core.turns import TurnRequest
from claw.system.sandbox.protected import AGENT_SETTINGS
from claw.texts import Language
from claw.texts.profiles import CheckTexts

# The most that a process lets its turns do. With "ask", commands run only once they are approved.
Rights = Literal["read", "edit", "ask", "shell"]

PLAN_MODE = "plan"

_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
# A mode's `prompt` would replace OpenCode's system prompt. `instructions` adds to it, but only from files.
_NO_COMMANDS = Path(__file__).with_name("no_commands.txt")
HARMLESS = ("read", "search", "think")
EDITS = ("edit", "delete", "move")
# Writing one of these would get a command run, or the asking turned off.
_SENSITIVE = (
    ".git",
    *(name for name in AGENT_SETTINGS if name != ".claude"),  # which also holds notes and prompts
    *(".claude/settings.json", ".claude/settings.local.json"),  # Copilot reads these too
)
# Empty, padded, a URL, or with a first character that some agents expand, as Kimi does with ~.
_NOT_A_PLAIN_PATH = re.compile(r"$|[\s~$@]|\w+://|.*\s$", re.DOTALL)
# These stop Copilot from asking in any mode, and it has no setting that undoes them.
_NEVER_ASK_FLAGS = ("--yolo", "--allow-all-tools")
_NEVER_ASK_VARIABLE = "COPILOT_ALLOW_ALL"


def guarded_arguments(profile: Profile, rights: Rights) -> list[str]:
    """The profile's arguments, changed so that they grant no more than its `allow` does."""
    arguments = [arg for arg in profile.args if arg not in _NEVER_ASK_FLAGS]
    if program_of(profile) == "copilot":  # for others, as for Deno, the same flag is the interpreter's
        arguments = [arg for arg in arguments if arg != "--allow-all"]
    if rights != "shell" and program_of(profile) == "qwen":
        arguments.append("--exclude-tools=agent")  # its sub-agents edit files unasked, in any mode
    return arguments


def guarded_environment(
    environ: Mapping[str, str],
    rights: Rights,
    mode: str,
    *,
    goes_on: bool = False,
    can_develop: bool = False,
    has_tools: bool = False,
) -> dict[str, str]:
    """The environment, with the variables that make OpenCode ask first and keep to the rights.

    Without them it asks about nothing, and serves its sessions on a port with no password. With
    `goes_on`, a refusal does not end the turn. With `can_develop`, a model that has no shell is told how
    the user can give it one. With `has_tools`, even one that may only read has claw's tools and its to-dos.
    """
    rules = dict.fromkeys(("edit", "webfetch", "websearch", "external_directory"), "ask")
    rules["bash"] = "ask" if rights in ("ask", "shell") else "deny"  # a bare `> file` is never asked about
    rules["task"] = "deny"  # a sub-agent works in a session of its own, which no turn answers for
    guards = {"OPENCODE_PERMISSION": json.dumps(rules), "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(32)}
    if rights == "read":
        rules = {"*": "deny"} | dict.fromkeys(("read", "grep", "glob", "list"), "allow") | rules
        if has_tools:  # another server's name may start alike, so claw is asked, and knows its own
            rules |= {"todowrite": "allow", f"{MCP_SERVER}_*": "ask"}
        # Plugins, and the servers and tools that a project names, run without asking.
        guards["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        guards["OPENCODE_PURE"] = environ.get("OPENCODE_PURE", "1")  # a sign-in may need a plugin
    with suppress(ValueError, AttributeError, TypeError):  # then each turn fails for want of the mode
        config = json.loads(environ.get(_INLINE_CONFIG) or "{}")
        config.setdefault("agent", {})[mode] = {"mode": "primary", "permission": rules}
        if rights == "read":
            # The last rule that matches wins, and one that the user's files also have keeps its place there.
            # With " *" a name matches the same tool, but is new, so these come after all of the user's.
            last_rules = {f"{name} *": action for name, action in rules.items()}
            config["agent"].setdefault(PLAN_MODE, {})["permission"] = last_rules
        if can_develop and rules["bash"] == "deny":
            config.setdefault("instructions", []).append(str(_NO_COMMANDS))
        if goes_on:
            config.setdefault("experimental", {})["continue_loop_on_deny"] = True
        guards[_INLINE_CONFIG] = json.dumps(config)
    return {name: value for name, value in environ.items() if name != _NEVER_ASK_VARIABLE} | guards


def new_mode() -> str:
    """A random name for claw's mode. OpenCode's files outrank claw's rules in any mode that they name."""
    return f"claw-{secrets.token_hex(8)}"


def can_confine(profile: Profile) -> bool:
    """Whether claw's rules outrank all of the agent's own settings. That is so only for OpenCode."""
    return program_of(profile) == "opencode"


def may_serve_files(profile: Profile, rights: Rights) -> bool:
    """Whether claw may read and write files for an agent that would write them unasked.

    Not if it may write anywhere and is started by another program, such as docker: claw would then carry
    each write out of the container. Kimi itself is always served, since it also writes between turns.
    """
    may_write_anywhere = rights == "shell" and "edit" in profile.allow
    return not is_wrapped(profile) or not may_write_anywhere


def is_wrapped(profile: Profile) -> bool:
    """Whether another program starts Kimi. That may be a container, which hides all but the project."""
    return program_of(profile) != "kimi"


def is_inside(name: str, folder: Path | None) -> bool:
    path = real_path(name, folder) if folder else None
    return bool(folder and path and path.is_relative_to(folder.resolve()))


def folders_to_open(request: TurnRequest, profile: Profile) -> tuple[Path, ...]:
    """The attachments' folders, for an agent that must be told of them when it starts.

    Gemini CLI refuses a file outside its folders without asking. It still asks before it writes in these.
    """
    is_gemini = program_of(profile) == "gemini" or any("@google/gemini-cli" in arg for arg in profile.args)
    return attached_folders(request) if is_gemini else ()


def rights_of(request: TurnRequest, profile: Profile) -> Rights:
    if request.toolless or request.workspace.sandbox == "read-only":
        return "read" if can_confine(profile) else "edit"
    if "shell" in (grants := grants_for(request, profile)):
        return "shell"
    # In such a sandbox, OpenCode's unasked `> file` is only an edit. With nobody to ask it gets no shell,
    # since it would end the turn at the first refusal.
    may_ask = can_confine(profile) and request.is_confined and "edit" in grants and request.approve
    return "ask" if may_ask else "edit"


def permits(kind: str, paths: Sequence[str], request: TurnRequest, allow: Collection[str]) -> bool:
    """Whether the profile and the workspace grant a tool call, so that nobody need be asked."""
    workspace = request.workspace
    if request.toolless:
        return False
    if kind in HARMLESS:
        return True
    if kind == "fetch" and workspace.network:
        return True
    if workspace.sandbox == "read-only":
        return False
    if kind not in EDITS:
        return "shell" in allow  # what claw cannot tell may be as much as a command
    if "edit" not in allow:
        return False
    if "shell" in allow:
        return True
    if workspace.sandbox == "danger-full-access":  # attachments are opened to Gemini CLI only to be read
        return not any(is_attached(real_path(path, workspace.folder) or Path(), request) for path in paths)
    return bool(paths) and all(_is_writable(path, request) for path in paths)


def grants_everything(request: TurnRequest, allow: Collection[str]) -> bool:
    """Whether claw would say yes to every request, so that it does not matter if the agent makes none."""
    return permits("execute", (), request, allow) and permits("edit", (), request, allow)


def real_path(name: str, folder: Path) -> Path | None:
    """The file that an agent in that folder means, or None if agents could read the name in several ways."""
    if "\0" in name or _NOT_A_PLAIN_PATH.match(name):
        return None
    return Path(os.path.realpath(folder / name))


def _is_writable(name: str, request: TurnRequest) -> bool:
    workspace = request.workspace
    if (path := real_path(name, workspace.folder)) is None:
        return False
    roots = (root.resolve() for root in (workspace.folder, *workspace.extra_folders))
    return any(path.is_relative_to(root) and not _is_sensitive(path.relative_to(root)) for root in roots)


def _is_sensitive(path: Path) -> bool:
    return any(f"/{name}/" in f"/{path}/".lower() for name in _SENSITIVE)


def warnings_about(profile: Profile, language: Language) -> list[str]:
    """What `allow` cannot promise for this agent."""
    if can_confine(profile) or profile.sandbox:
        return []
    return [CheckTexts.ASKS_TOO_LITTLE.text(language)]
