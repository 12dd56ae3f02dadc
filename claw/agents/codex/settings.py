"""The settings that claw gives Codex: those of a thread when it is loaded, and those of each turn.

A thread's tools are fixed while it is loaded, so a turn that needs another tool set has it loaded again.
Some models bring tools that no setting removes. In a toolless turn they find nothing to act on, since the
turn has no environment.
"""

from typing import Literal

from claw.agents.approvals import approver
from claw.agents.codex import wire
from claw.agents.rpc import Rpc
from claw.core.turns import Tool, TurnRequest, Workspace

READ_ONLY_PROFILE = "claw-read-only"  # the name of a permission profile that claw defines

ToolSet = Literal["none", "sandboxed", "all"]  # which tools a thread's model has

_UNSANDBOXED = ("apps", "plugins", "skill_mcp_dependency_install", "browser_use", "computer_use", "hooks")
_FEATURES_OFF = (
    *_UNSANDBOXED,
    *("shell_tool", "unified_exec", "view_image", "image_generation", "sleep_tool", "goals"),
    *("multi_agent", "multi_agent_v2", "code_mode", "code_mode_only", "code_mode_host"),
    *("tool_suggest", "skill_search", "memories", "request_permissions_tool"),
)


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
        # A command that the user's rules always allow leaves the sandbox, unless some path is denied.
        files = {":root": "read", "/claw-denies-this-path": "deny"}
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


def turn_settings(request: TurnRequest, model: str) -> dict[str, object]:
    """Every setting of a turn, since for any that is left out Codex keeps that of the turn before."""
    return {
        "cwd": str(request.workspace.folder),
        "model": model,
        "approvalPolicy": "on-request" if approver(request) else "never",
        "approvalsReviewer": "user",  # config.toml may name a model to decide in the user's place
        # A read-only thread runs read-only turns alone, and a policy would replace its permission profile.
        **({} if is_read_only(request) else {"sandboxPolicy": _sandbox_policy(request.workspace)}),
        # With no environment, there is no machine for a tool to act on, whatever tools a model brings.
        **({"environments": []} if request.toolless else {}),
    }


class SettingsCache:
    """The settings that a loaded thread already has.

    Codex saves a thread's settings anew whenever a turn states them, which takes time. So a turn leaves
    them out, but only if the turn before had the same, and Codex's latest report agrees.
    """

    def __init__(self) -> None:
        self._asked: dict[str, object] | None = None
        self._reported: object = None

    def report(self, settings: object) -> None:
        """Note the settings of a `thread/settings/updated`, which Codex sends at each change."""
        self._reported = settings

    def invalidate(self) -> None:
        """Make the next turn state its settings."""
        self._asked = None

    def turn_params(self, request: TurnRequest, thread: str, model: str) -> dict[str, object]:
        settings = turn_settings(request, model)
        in_force = settings == self._asked and _includes(self._reported, settings) and not request.toolless
        self._asked = settings
        return turn_input(request, thread) | ({} if in_force else settings)


def _includes(reported: object, wanted: object) -> bool:
    """Whether all that is wanted is reported. Codex reports its defaults too."""
    if isinstance(reported, dict) and isinstance(wanted, dict):
        return all(_includes(reported.get(name), value) for name, value in wanted.items())
    return reported == wanted


def _tool_spec(tool: Tool) -> dict[str, object]:
    schema = dict(tool.schema)
    return {"type": "function", "name": tool.name, "description": tool.description, "inputSchema": schema}


def _sandbox_policy(workspace: Workspace) -> dict[str, object]:
    match workspace.sandbox:
        case "read-only":
            return {"type": "readOnly", "networkAccess": workspace.network}
        case "workspace-write":
            roots = [str(folder) for folder in workspace.extra_folders]
            return {"type": "workspaceWrite", "networkAccess": workspace.network, "writableRoots": roots}
        case "danger-full-access":
            return {"type": "dangerFullAccess"}
