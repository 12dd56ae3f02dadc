"""What Claude Code may do. It has no sandbox, so claw judges each tool call."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from claw.agents.claude.wire import Question
from claw.core.turns import TurnRequest, Workspace

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
WEB_TOOLS = ("WebFetch", "WebSearch")
READ_TOOLS = ("Read", "Glob", "Grep")  # these ask only to look outside the workspace
RUNS_COMMANDS = (".claude", ".git", ".mcp.json")  # a hook written here would be a shell


def confining_flags(request: TurnRequest) -> list[str]:
    if request.toolless or request.workspace.sandbox == "read-only":
        tools = "" if request.toolless else ",".join(READ_TOOLS)
        return ["--restricted", "--strict-mcp-config", f"--tools={tools}"]
    # An `ask` rule outranks the `allow` rules of every settings file.
    settings = json.dumps({"permissions": {"ask": [*EDIT_TOOLS, *SHELL_TOOLS]}})
    searching = "--allowedTools=Glob(./**),Grep(./**)"  # unless they are named, it searches by shell alone
    folders = (f"--add-dir={extra}" for extra in request.workspace.extra_folders)
    return [f"--settings={settings}", searching, *folders]


async def decide(question: Question, allow: Collection[str], workspace: Workspace) -> str | None:
    """None to grant the call, else the reason to give the model."""
    if workspace.sandbox == "read-only":
        return "This chat is read-only."
    if question.tool_name in EDIT_TOOLS:
        if "edit" not in allow:
            return _not_allowed("edit")
        return _refuse_path(edited_path(question.input), workspace, has_shell="shell" in allow)
    if question.tool_name in (*SHELL_TOOLS, *WEB_TOOLS, *READ_TOOLS):  # a shell could do as much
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
