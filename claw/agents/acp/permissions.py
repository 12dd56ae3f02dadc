"""What an ACP agent may do. It has no sandbox, so these answers are all that holds it."""

import json
import os
import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from claw.agents.acp.wire import Update
from claw.agents.consent import diff_of, tool_permission
from claw.config.profiles import Profile
from claw.core.turns import Permission, TurnRequest

Reach = Literal["read", "edit", "shell"]  # the most that a process lets its turns do

_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
HARMLESS = ("read", "search", "think")
# Writing one of these would get a command run, or the asking turned off.
_STEERING = {".git", ".opencode", "opencode.json", "opencode.jsonc"}


def guarded(environ: Mapping[str, str], reach: Reach, mode: str) -> dict[str, str]:
    """Unless told otherwise, OpenCode asks about nothing, and serves its sessions on an open port."""
    rules = dict.fromkeys(("edit", "webfetch", "websearch", "external_directory"), "ask")
    rules["bash"] = "ask" if reach == "shell" else "deny"  # under "ask", a bare `> file` still runs unasked
    rules["task"] = "deny"  # a sub-agent works in a session of its own, which no turn answers for
    guards = {"OPENCODE_PERMISSION": json.dumps(rules), "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(32)}
    if reach == "read":
        rules = {"*": "deny"} | dict.fromkeys(("read", "grep", "glob", "list"), "allow") | rules
        # Plugins, and the servers and tools that a project names, run without a question.
        guards["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        guards["OPENCODE_PURE"] = environ.get("OPENCODE_PURE", "1")  # a sign-in may need a plugin
    with suppress(ValueError, AttributeError, TypeError):  # then each turn fails for want of the mode
        config = json.loads(environ.get(_INLINE_CONFIG) or "{}")
        config.setdefault("agent", {})[mode] = {"mode": "primary", "permission": rules}
        guards[_INLINE_CONFIG] = json.dumps(config)
    return {**environ, **guards}


def new_mode() -> str:
    """OpenCode's files outrank the guards in any mode that they name, so none can know this name."""
    return f"claw-{secrets.token_hex(8)}"


def can_confine(profile: Profile) -> bool:
    """The protocol obliges no agent to ask, and OpenCode is the only one that claw can make ask."""
    return Path(profile.command).stem.lower() == "opencode"


def reach_of(request: TurnRequest, profile: Profile) -> Reach:
    if request.toolless or request.workspace.sandbox == "read-only":
        return "read" if can_confine(profile) else "edit"
    return "shell" if "shell" in profile.allow else "edit"


def permits(kind: str, paths: Sequence[str], request: TurnRequest, allow: Collection[str]) -> bool:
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
    """`known` is what earlier updates said about the call."""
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
        path.is_relative_to(root) and _STEERING.isdisjoint(map(str.lower, path.relative_to(root).parts))
        for root in roots
    )
