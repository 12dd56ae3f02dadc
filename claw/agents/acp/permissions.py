"""What an ACP agent may do. It has no sandbox, so claw's answers to its requests are its only limit."""

import json
import os
import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from claw.agents.acp.wire import Update
from claw.agents.approvals import diff_of, tool_permission
from claw.config.profiles import Profile
from claw.core.turns import Permission, TurnRequest

AccessLevel = Literal["read", "edit", "shell"]  # the most that a process lets its turns do

_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
HARMLESS = ("read", "search", "think")
# Writing one of these would get a command run, or the asking turned off.
_SENSITIVE = {".git", ".opencode", "opencode.json", "opencode.jsonc"}


def guarded_environment(environ: Mapping[str, str], level: AccessLevel, mode: str) -> dict[str, str]:
    """The environment, with the variables that make OpenCode ask first and keep to the access level.

    Without them it asks about nothing, and serves its sessions on a port with no password.
    """
    rules = dict.fromkeys(("edit", "webfetch", "websearch", "external_directory"), "ask")
    rules["bash"] = "ask" if level == "shell" else "deny"  # under "ask", a bare `> file` still runs unasked
    rules["task"] = "deny"  # a sub-agent works in a session of its own, which no turn answers for
    guards = {"OPENCODE_PERMISSION": json.dumps(rules), "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(32)}
    if level == "read":
        rules = {"*": "deny"} | dict.fromkeys(("read", "grep", "glob", "list"), "allow") | rules
        # Plugins, and the servers and tools that a project names, run without asking.
        guards["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        guards["OPENCODE_PURE"] = environ.get("OPENCODE_PURE", "1")  # a sign-in may need a plugin
    with suppress(ValueError, AttributeError, TypeError):  # then each turn fails for want of the mode
        config = json.loads(environ.get(_INLINE_CONFIG) or "{}")
        config.setdefault("agent", {})[mode] = {"mode": "primary", "permission": rules}
        guards[_INLINE_CONFIG] = json.dumps(config)
    return {**environ, **guards}


def new_mode() -> str:
    """A random name for claw's mode. OpenCode's files outrank claw's rules in any mode that they name."""
    return f"claw-{secrets.token_hex(8)}"


def can_confine(profile: Profile) -> bool:
    """Whether claw can make the agent ask first. ACP does not require that, so only OpenCode counts."""
    return Path(profile.command).stem.lower() == "opencode"


def access_level_of(request: TurnRequest, profile: Profile) -> AccessLevel:
    if request.toolless or request.workspace.sandbox == "read-only":
        return "read" if can_confine(profile) else "edit"
    return "shell" if "shell" in profile.allow else "edit"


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
    if kind not in ("edit", "delete", "move"):
        return "shell" in allow  # what claw cannot tell may be as much as a command
    if "edit" not in allow:
        return False
    if "shell" in allow or workspace.sandbox == "danger-full-access":
        return True
    return bool(paths) and all(_is_writable(path, request) for path in paths)


def describe(call: Update, known: Update, folder: Path) -> Permission:
    """The call as a person is asked about it. `known` is what earlier updates said about the call."""
    kind, arguments = call.kind or known.kind, call.raw_input or known.raw_input
    content = call.content or known.content
    diffs = [output for output in content if output.path] if isinstance(content, list) else []
    if kind == "edit" and diffs:
        return Permission("file", "\n".join(diff_of(d.path, d.old_text or "", d.new_text) for d in diffs))
    match kind, arguments:
        case "execute", {"command": str(command), **rest} if set(rest) <= {"description", "timeout"}:
            return Permission("command", command, str(folder), str(rest.get("description", "")))
    paths = [location.path for location in call.locations or known.locations or []]
    return tool_permission(call.title or known.title or kind or "", arguments or paths)


def _is_writable(name: str, request: TurnRequest) -> bool:
    workspace = request.workspace
    if "\0" in name:
        return False
    path = Path(os.path.realpath(workspace.folder / name))
    roots = (root.resolve() for root in (workspace.folder, *workspace.extra_folders))
    return any(
        path.is_relative_to(root) and _SENSITIVE.isdisjoint(map(str.lower, path.relative_to(root).parts))
        for root in roots
    )
