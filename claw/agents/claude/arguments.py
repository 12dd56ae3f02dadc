"""The arguments that make Claude Code ask claw first, or take away the tools that it may not have."""

import json
import re
from collections.abc import Collection, Mapping

from claw.agents.approvals import approver
from claw.agents.attached import attached_folders
from claw.agents.claude.permissions import EDIT_TOOLS, READ_TOOLS, SHELL_TOOLS
from claw.core.turns import TurnRequest
from claw.system.sandbox.agent_homes import claude_mcp_servers, claude_state_file

_IN_SANDBOX = (
    "Your commands run in a sandbox. It hides the user's credentials, and limits writes and the network. "
    "Git's hooks and config are read-only."
)
_MAY_LEAVE = (
    "If the sandbox blocks a command that the task needs, run it again with dangerouslyDisableSandbox, "
    "and the user will be asked. Credentials stay hidden even then."
)
_MAY_NOT_LEAVE = "If the sandbox blocks something that the task needs, tell the user."


def confining_arguments(
    request: TurnRequest, allow: Collection[str], environ: Mapping[str, str]
) -> list[str]:
    """`environ` is Claude Code's. It reads the disk."""
    if request.toolless or request.workspace.sandbox == "read-only":
        tools = "" if request.toolless else ",".join(READ_TOOLS)
        # Restricted, it never asks about a file outside its folders. It has no tool to write in these.
        attached = [f"--add-dir={folder}" for folder in attached_folders(request)]
        return ["--restricted", "--strict-mcp-config", f"--tools={tools}", *attached]
    # An `ask` rule outranks the `allow` rules of every settings file.
    asked = [*EDIT_TOOLS, *SHELL_TOOLS]
    settings: dict[str, object] = {"permissions": {"ask": asked}}
    flags = [f"--add-dir={extra}" for extra in request.workspace.extra_folders]
    if request.is_confined:
        asked += ["WebSearch", "mcp__*"]  # these can reach further than the sandbox does
        settings["sandbox"] = {"enabled": False}  # its own cannot start inside claw's
        flags.append(
            f"--append-system-prompt={_IN_SANDBOX} {_MAY_LEAVE if approver(request) else _MAY_NOT_LEAVE}"
        )
    if "shell" not in allow:
        # A hook or a project's MCP server is a command that nobody is asked about.
        settings["disableAllHooks"] = True
        flags.append("--strict-mcp-config")
        if (request.allow_tools or approver(request)) and (servers := sorted(claude_mcp_servers(environ))):
            flags.append(f"--mcp-config={claude_state_file(environ)}")
            asked += [f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in servers]
        # Or a `cd` would move later commands out of the folder that their approval names.
        settings["env"] = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
    searching = "--allowedTools=Glob(./**),Grep(./**)"  # unless they are named, it searches by shell alone
    return [f"--settings={json.dumps(settings)}", searching, *flags]
