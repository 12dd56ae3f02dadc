"""The settings that claw gives Codex: those of a thread when it is loaded, and those of each turn.

A thread's tools and profile are fixed while it is loaded, so a turn that needs others has it loaded again.
Some models bring tools that no setting removes. In a toolless turn they find nothing to act on, since the
turn has no environment.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from claw.agents.approvals import approver
from claw.agents.codex import wire
from claw.agents.codex.permissions import ALWAYS_DENIED, PROFILE_PREFIX, PermissionProfile
from claw.agents.rpc import Rpc
from claw.core.turns import Tool, TurnRequest, Workspace

READ_ONLY_PROFILE = f"{PROFILE_PREFIX}read-only"  # the permission profile of a read-only turn with no policy

ToolSet = Literal["none", "sandboxed", "all"]  # which tools a thread's model has

_UNSANDBOXED = ("apps", "plugins", "skill_mcp_dependency_install", "browser_use", "computer_use", "hooks")
_FEATURES_OFF = (
    *_UNSANDBOXED,
    *("shell_tool", "unified_exec", "view_image", "image_generation", "sleep_tool", "goals"),
    *("multi_agent", "multi_agent_v2", "code_mode", "code_mode_only", "code_mode_host"),
    *("tool_suggest", "skill_search", "memories", "request_permissions_tool"),
)

# Codex then asks about MCP tools and about commands such as `rm -rf`, but lets nothing leave the sandbox.
_NO_ESCALATION = {"granular": {"mcp_elicitations": True, "sandbox_approval": False, "rules": False}}


class Setup(Struct, frozen=True):
    """What is fixed for as long as a thread is loaded."""

    tool_set: ToolSet
    profile: PermissionProfile | None = None
    may_ask: bool = False  # for more than the profile grants


def tool_set_of(request: TurnRequest) -> ToolSet:
    if request.toolless:
        return "none"
    return "sandboxed" if is_read_only(request) else "all"


async def overrides_for(request: TurnRequest, rpc: Rpc, config: wire.Config) -> dict[str, object]:
    """The settings that take away the tools which the turn may not have.

    Codex merges them with the user's config.toml, so MCP servers and skills are turned off one by one.
    """
    if (tool_set := tool_set_of(request)) == "all":
        return {}
    servers = {name: {"enabled": False} for name in config.mcp_servers or ()}
    if tool_set == "sandboxed":
        files = {":root": "read", ALWAYS_DENIED: "deny"}
        profile = {"filesystem": files, "network": {"enabled": request.workspace.network}}
        return {
            "features": dict.fromkeys(_UNSANDBOXED, False),
            "mcp_servers": servers,
            "permissions": {READ_ONLY_PROFILE: profile},
            "default_permissions": READ_ONLY_PROFILE,
        }
    folder = str(request.workspace.folder)
    listed = await rpc.call("skills/list", {"cwds": [folder], "forceReload": True}, wire.SkillLists)
    # Otherwise `$name` in a stranger's text would put that skill's file before the model.
    skills = [{"path": skill.path, "enabled": False} for found in listed.data for skill in found.skills]
    return {
        "web_search": "disabled",
        "features": dict.fromkeys(_FEATURES_OFF, False),
        "mcp_servers": servers,
        "agents": {"enabled": False},
        "tools": {"experimental_request_user_input": {"enabled": False}, "update_plan": {"enabled": False}},
        "skills": {"include_instructions": False, "config": skills},
        "project_doc_max_bytes": 0,
    }


def is_read_only(request: TurnRequest) -> bool:
    return request.workspace.sandbox == "read-only" and not request.toolless


def thread_params(request: TurnRequest, model: str | None, overrides: dict[str, object]) -> dict[str, object]:
    """The parameters of `thread/start` or `thread/resume`.

    Threads load read-only: a writable one would mark its folder trusted in the user's config.toml.
    """
    # Tools are saved with a new thread; a resume cannot add any.
    tools = [] if request.toolless else [_tool_spec(tool) for tool in request.tools]
    new = {"dynamicTools": tools, **({"threadSource": wire.UNLISTED} if request.unlisted else {})}
    return {
        **({"threadId": request.thread, "excludeTurns": True} if request.thread else new),
        "cwd": str(request.workspace.folder),
        "model": model,
        **({"permissions": READ_ONLY_PROFILE} if is_read_only(request) else {"sandbox": "read-only"}),
        "approvalPolicy": "never",
        "config": {"thread_unload_delay_secs": 0, **overrides},
    }


def turn_input(request: TurnRequest, thread: str) -> dict[str, object]:
    images = [{"type": "localImage", "path": str(image.absolute())} for image in request.images]
    return {
        "threadId": thread,
        "input": [{"type": "text", "text": request.prompt}, *images],
        "outputSchema": request.output_schema and dict(request.output_schema),
    }


def turn_settings(request: TurnRequest, model: str, pinned: Sequence[Path] = ()) -> dict[str, object]:
    """Every setting of a turn, since for any that is left out Codex keeps that of the turn before."""
    # A sandbox policy would replace these threads' permission profiles.
    has_profile = is_read_only(request) or (
        request.policy and not (request.policy.only_hides or request.toolless)
    )
    return {
        "cwd": str(request.workspace.folder),
        "model": model,
        "approvalPolicy": approval_policy(request),
        "approvalsReviewer": "user",  # config.toml may name a model to decide in the user's place
        **({} if has_profile else {"sandboxPolicy": _sandbox_policy(request.workspace, pinned)}),
        # With no environment, there is no machine for a tool to act on, whatever tools a model brings.
        **({"environments": []} if request.toolless else {}),
    }


def approval_policy(request: TurnRequest) -> object:
    """With nobody to ask, Codex need only ask claw if there is something that claw would grant."""
    if approver(request):
        return "on-request"
    workspace = request.workspace
    # Without a sandbox, "never" already lets every MCP tool run.
    has_grants = runs_any_command(request) or (request.allow_tools and workspace.sandbox == "workspace-write")
    return _NO_ESCALATION if has_grants and not request.toolless else "never"


def runs_any_command(request: TurnRequest) -> bool:
    """Whether the level grants every command that stays within it."""
    access = request.workspace.access
    return access == "full" or (access == "develop" and request.policy is not None)


class SettingsCache:
    """The settings that a loaded thread already has.

    Codex saves a thread's settings anew whenever a turn states them, which takes time. So a turn leaves
    them out, but only if the turn before had the same, and Codex's latest report agrees.
    """

    def __init__(self, profile: str | None = None, pinned: Sequence[Path] = ()) -> None:
        self._pinned = pinned  # as a `PermissionProfile`'s
        self._profile = profile  # the name of the one that turns run under, if it is not the thread's first
        self._asked: dict[str, object] | None = None
        self._reported: object = None

    def report(self, settings: object) -> None:
        """Note the settings of a `thread/settings/updated`, which Codex sends at each change."""
        self._reported = settings

    def invalidate(self) -> None:
        """Make the next turn state its settings."""
        self._asked = None

    def turn_params(self, request: TurnRequest, thread: str, model: str) -> dict[str, object]:
        settings = turn_settings(request, model, self._pinned)
        in_force = settings == self._asked and _includes(self._reported, settings) and not request.toolless
        self._asked = settings
        params = turn_input(request, thread) | ({} if in_force else settings)
        # Naming a profile makes Codex read the project's settings anew, so that is not done without need.
        if self._profile and not _includes(
            self._reported, {"activePermissionProfile": {"id": self._profile}}
        ):
            params["permissions"] = self._profile
        return params


def _includes(reported: object, wanted: object) -> bool:
    """Whether all that is wanted is reported. Codex reports its defaults too."""
    if isinstance(reported, dict) and isinstance(wanted, dict):
        return all(_includes(reported.get(name), value) for name, value in wanted.items())
    return reported == wanted


def _tool_spec(tool: Tool) -> dict[str, object]:
    schema = dict(tool.schema)
    return {"type": "function", "name": tool.name, "description": tool.description, "inputSchema": schema}


def _sandbox_policy(workspace: Workspace, pinned: Sequence[Path]) -> dict[str, object]:
    match workspace.sandbox:
        case "read-only":
            return {"type": "readOnly", "networkAccess": workspace.network}
        case "workspace-write":
            roots = [str(folder) for folder in (*workspace.extra_folders, *pinned)]
            return {"type": "workspaceWrite", "networkAccess": workspace.network, "writableRoots": roots}
        case "danger-full-access":
            return {"type": "dangerFullAccess"}
