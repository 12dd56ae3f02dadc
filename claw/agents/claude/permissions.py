"""What Claude Code may do: claw judges each tool call, whether or not a sandbox is around it."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct

from claw.agents.approvals import NOBODY_ANSWERED, approver, seek_approval, tool_permission
from claw.agents.attached import is_attached
from claw.agents.blocked import hidden_block, write_block
from claw.agents.claude.wire import ControlRequest
from claw.agents.diffs import diff_of
from claw.agents.harmless import only_looks
from claw.core.access import lists_tool
from claw.core.turns import Blocked, Permission, TurnRequest
from claw.delivery.offload import offload

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
WEB_TOOLS = ("WebFetch", "WebSearch")
READ_TOOLS = ("Read", "Glob", "Grep")  # these ask only to look outside the workspace
RUNS_COMMANDS = (".claude", ".claude.json", ".git", ".mcp.json")  # a hook or a server here would be a shell
_NEEDS_DEVELOP = (
    "Refused. This needs the access level develop, which the user can ask for with /access develop."
)
_NAMES_ALONE = re.compile(r"(\*\*/)?(?!.*\.\.)[\w *?.-]+")  # a pattern that cannot lead out of its folder


class Verdict(Struct, frozen=True):
    """claw's answer to one tool call."""

    refusal: str | None = None  # the reason to give the model; None grants the call
    blocked: Blocked | None = None  # what the chat should hear of
    is_final: bool = False  # the sandbox would block the call, so consent would be of no use
    arguments: Mapping[str, object] | None = None  # those of a granted call, if claw has changed them


_GRANTED = Verdict()
_NOT_APPROVED = {"no": Verdict("The user did not allow this."), "unanswered": Verdict(NOBODY_ANSWERED)}


async def decide(
    call: ControlRequest, allow: Collection[str], request: TurnRequest, environ: Mapping[str, str]
) -> Verdict:
    """By the settings, or else by a person. `environ` is Claude Code's."""
    if _reads_attachment(call, request):
        return _GRANTED
    approve, folder = approver(request), request.workspace.folder
    is_leaving = bool(approve) and _wants_to_leave(call, request)
    if not is_leaving:
        verdict = _by_the_settings(call, allow, request)
        if verdict.refusal is None or verdict.is_final:
            return verdict
        # A review is asked for in order to look at the changes, so it may do that at any level.
        if (approve or request.purpose == "review") and _only_looks(call, request):
            return _GRANTED
        if approve is None:
            return verdict
    assert approve
    in_sandbox = request.is_confined and not is_leaving
    outcome = await seek_approval(approve, await offload(lambda _: _describe(call, folder, in_sandbox), ""))
    if outcome != "yes":
        return _NOT_APPROVED[outcome]
    if is_leaving:
        from claw.agents.claude.outside import run_outside  # it loads all of the sandbox

        return Verdict(arguments=await run_outside(call.input, request, environ))
    return _GRANTED


def writes_plan(call: ControlRequest, home: Path) -> bool:
    """Whether the call edits a plan. Claude Code presents only one that is in `home`, its own folder."""
    if call.tool_name not in ("Write", "Edit") or "\0" in (named := edited_path(call.input)):
        return False
    path = Path(os.path.realpath(named))
    return Path(named).is_absolute() and path.suffix == ".md" and path.parent == home.resolve() / "plans"


def _only_looks(call: ControlRequest, request: TurnRequest) -> bool:
    folder, policy = request.workspace.folder, request.policy
    return call.tool_name == "Bash" and policy is not None and only_looks(_command_of(call), folder, policy)


def _wants_to_leave(call: ControlRequest, request: TurnRequest) -> bool:
    return (
        call.tool_name == "Bash"
        and request.is_confined
        and call.input.get("dangerouslyDisableSandbox") is True
    )


def _reads_attachment(call: ControlRequest, request: TurnRequest) -> bool:
    match call.tool_name, call.input:
        case ("Read", {"file_path": str(path)}) | ("Grep", {"path": str(path)}):
            return is_attached(Path(path), request)
        case "Glob", {"path": str(path), "pattern": str(pattern)} if _NAMES_ALONE.fullmatch(pattern):
            return is_attached(Path(path), request)
    return False


def _describe(call: ControlRequest, folder: Path, in_sandbox: bool) -> Permission:
    """The call as a person is asked about it."""
    path, replaces_all = edited_path(call.input), call.input.get("replace_all")
    match call.tool_name, call.input:
        case name, {"command": str(command)} if name in SHELL_TOOLS:
            reason = str(call.input.get("description", ""))
            return Permission("command", command, str(folder), reason, in_sandbox)
        case "Write", {"content": str(content)}:
            return Permission("file", diff_of(path, "", content))
        case "Edit", {"old_string": str(old), "new_string": str(new)} if not replaces_all:
            return Permission("file", diff_of(path, old, new))
    return tool_permission("/".join(_mcp_tool(call) or [call.tool_name]), call.input)


def _by_the_settings(call: ControlRequest, allow: Collection[str], request: TurnRequest) -> Verdict:
    """What the level, the profile and the sandbox say to the call."""
    name, workspace, policy = call.tool_name, request.workspace, request.policy
    if workspace.sandbox == "read-only":
        return Verdict("This chat is read-only.")
    if workspace.access == "full" or name == "EnterPlanMode":
        return _GRANTED
    if mcp := _mcp_tool(call):
        if lists_tool(request.allow_tools, *mcp):
            return _GRANTED
        return Verdict(
            'Refused. The user can add this tool to claw\'s "allowTools".', Blocked("tool", "/".join(mcp))
        )
    if name in (*EDIT_TOOLS, *READ_TOOLS):
        return _of_file_tool(call, allow, request)
    if name == "WebSearch" and policy and policy.hosts is not None:  # the model's provider does the searching
        return Verdict("Refused: the sandbox limits the network.", Blocked("network"))
    if name in (*SHELL_TOOLS, *WEB_TOOLS):  # a shell could do as much
        blocked = Blocked("command", _command_of(call)) if name in SHELL_TOOLS else Blocked("network")
        return _GRANTED if "shell" in allow else Verdict(_NEEDS_DEVELOP, blocked)
    return _GRANTED if workspace.access == "develop" else Verdict("Nobody can approve this here.")


def _of_file_tool(call: ControlRequest, allow: Collection[str], request: TurnRequest) -> Verdict:
    workspace, policy = request.workspace, request.policy
    try:
        named = edited_path(call.input) or str(call.input.get("path") or "")
        path = Path(os.path.realpath(workspace.folder / Path(named).expanduser()))
    except (OSError, RuntimeError, ValueError):
        return Verdict("That is not a usable path.")
    if policy and (hidden := hidden_block([path], policy)):
        return Verdict("Refused: the sandbox hides that path.", hidden, is_final=True)
    if call.tool_name in READ_TOOLS:
        return _GRANTED if "shell" in allow else Verdict(_NEEDS_DEVELOP)
    if policy and not policy.may_write(path):
        return Verdict("Refused: the sandbox makes that path read-only.", write_block(path), is_final=True)
    if "edit" not in allow:
        return Verdict('Refused. The user can add "edit" to "allow" in this agent\'s claw profile.')
    roots = [folder.resolve() for folder in (workspace.folder, *workspace.extra_folders)]
    inside = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
    if not inside and workspace.sandbox != "danger-full-access" and not request.is_confined:
        return Verdict("Refused: that file is outside the workspace.", Blocked("write", str(path)))
    if "shell" not in allow and any(part.lower() in RUNS_COMMANDS for part in (inside or [path])[0].parts):
        return Verdict("Refused: that file could make a command run.", Blocked("protected", str(path)))
    return _GRANTED


def edited_path(arguments: dict[str, object]) -> str:
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "")


def _command_of(call: ControlRequest) -> str:
    return str(call.input.get("command") or "")


def _mcp_tool(call: ControlRequest) -> tuple[str, str] | None:
    """The server and the tool, if it is an MCP tool."""
    named = re.fullmatch(r"mcp__(.+?)__(.+)", call.tool_name)
    return (named[1], named[2]) if named else None
