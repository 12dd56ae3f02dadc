"""What Claude Code may do. It has no sandbox, so claw judges each tool call."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from claw.agents.approvals import approver, is_approved, tool_permission
from claw.agents.attached import attached_folders, is_attached
from claw.agents.claude.wire import ControlRequest
from claw.agents.diffs import diff_of
from claw.core.turns import Permission, TurnRequest, Workspace
from claw.delivery.offload import offload

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
WEB_TOOLS = ("WebFetch", "WebSearch")
READ_TOOLS = ("Read", "Glob", "Grep")  # these ask only to look outside the workspace
DIALOGUE_TOOLS = ("AskUserQuestion", "EnterPlanMode", "ExitPlanMode")  # these want more than a yes
RUNS_COMMANDS = (".claude", ".git", ".mcp.json")  # a hook written here would be a shell
_NAMES_ALONE = re.compile(r"(\*\*/)?(?!.*\.\.)[\w *?.-]+")  # a pattern that cannot lead out of its folder


def confining_flags(request: TurnRequest, allow: Collection[str]) -> list[str]:
    """The arguments that make Claude Code ask claw first, or take away the tools that it may not have."""
    if request.toolless or request.workspace.sandbox == "read-only":
        tools = "" if request.toolless else ",".join(READ_TOOLS)
        # Restricted, it never asks about a file outside its folders. It has no tool to write in these.
        attached = [f"--add-dir={folder}" for folder in attached_folders(request)]
        return ["--restricted", "--strict-mcp-config", f"--tools={tools}", *attached]
    # An `ask` rule outranks the `allow` rules of every settings file.
    settings: dict[str, object] = {"permissions": {"ask": [*EDIT_TOOLS, *SHELL_TOOLS]}}
    flags = [f"--add-dir={extra}" for extra in request.workspace.extra_folders]
    if "shell" not in allow:
        # A hook or an MCP server is a command that nobody is asked about.
        settings["disableAllHooks"] = True
        flags.append("--strict-mcp-config")
        # Or a `cd` would move later commands out of the folder that their approval names.
        settings["env"] = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
    searching = "--allowedTools=Glob(./**),Grep(./**)"  # unless they are named, it searches by shell alone
    return [f"--settings={json.dumps(settings)}", searching, *flags]


async def decide(call: ControlRequest, allow: Collection[str], request: TurnRequest) -> str | None:
    """None to grant the call, else the reason to give the model."""
    if _reads_attachment(call, request):
        return None
    refusal, approve = _refuse(call, allow, request.workspace), approver(request)
    if refusal is None or approve is None or call.tool_name in DIALOGUE_TOOLS:
        return refusal
    permission = await offload(lambda _: _describe(call, request.workspace.folder), "")
    granted = await is_approved(approve, permission)
    return None if granted else "The user did not allow this."


def _reads_attachment(call: ControlRequest, request: TurnRequest) -> bool:
    match call.tool_name, call.input:
        case ("Read", {"file_path": str(path)}) | ("Grep", {"path": str(path)}):
            return is_attached(Path(path), request)
        case "Glob", {"path": str(path), "pattern": str(pattern)} if _NAMES_ALONE.fullmatch(pattern):
            return is_attached(Path(path), request)
    return False


def _describe(call: ControlRequest, folder: Path) -> Permission:
    """The call as a person is asked about it."""
    path, replaces_all = edited_path(call.input), call.input.get("replace_all")
    match call.tool_name, call.input:
        case name, {"command": str(command)} if name in SHELL_TOOLS:
            return Permission("command", command, str(folder), str(call.input.get("description", "")))
        case "Write", {"content": str(content)}:
            return Permission("file", diff_of(path, "", content))
        case "Edit", {"old_string": str(old), "new_string": str(new)} if not replaces_all:
            return Permission("file", diff_of(path, old, new))
    return tool_permission(call.tool_name, call.input)


def _refuse(call: ControlRequest, allow: Collection[str], workspace: Workspace) -> str | None:
    """Why the profile and the workspace do not grant the call, or None if they do."""
    if workspace.sandbox == "read-only":
        return "This chat is read-only."
    if call.tool_name in EDIT_TOOLS:
        if "edit" not in allow:
            return _not_allowed("edit")
        return _refuse_path(edited_path(call.input), workspace, has_shell="shell" in allow)
    if call.tool_name in (*SHELL_TOOLS, *WEB_TOOLS, *READ_TOOLS):  # a shell could do as much
        return None if "shell" in allow else _not_allowed("shell")
    return "Nobody can approve this here. If you have a question, ask it in your reply."


def edited_path(arguments: dict[str, object]) -> str:
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "")


def _not_allowed(grant: str) -> str:
    return f'Refused. The user can permit this by adding "{grant}" to "allow" in this agent\'s claw profile.'


def _refuse_path(named: str, workspace: Workspace, *, has_shell: bool) -> str | None:
    try:
        path = Path(os.path.realpath(workspace.folder / Path(named).expanduser()))
    except (OSError, RuntimeError, ValueError):
        return "That is not a usable path."
    roots = [folder.resolve() for folder in (workspace.folder, *workspace.extra_folders)]
    inside = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
    if not inside and workspace.sandbox != "danger-full-access":
        return "Refused: that file is outside the workspace."
    if not has_shell and any(part.lower() in RUNS_COMMANDS for part in (inside or [path])[0].parts):
        return _not_allowed("shell")
    return None
