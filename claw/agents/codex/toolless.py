"""The settings under which a thread's model can only talk, or only read.

Some models bring tools that no setting removes. Those find nothing to act on, as a toolless turn has no
environment.
"""

from typing import Literal

from claw.agents.codex import wire
from claw.agents.rpc import Rpc
from claw.core.turns import TurnRequest

Kit = Literal["none", "sandboxed", "all"]  # a thread's tools

_UNSANDBOXED = ("apps", "plugins", "skill_mcp_dependency_install", "browser_use", "computer_use", "hooks")
_FEATURES_OFF = (
    *_UNSANDBOXED,
    *("shell_tool", "unified_exec", "view_image", "image_generation", "sleep_tool", "goals"),
    *("multi_agent", "multi_agent_v2", "code_mode", "code_mode_only", "code_mode_host"),
    *("tool_suggest", "skill_search", "memories", "request_permissions_tool"),
)


def kit_of(request: TurnRequest) -> Kit:
    if request.toolless:
        return "none"
    return "sandboxed" if wire.is_reader(request) else "all"


async def overrides_for(request: TurnRequest, rpc: Rpc, config: wire.Config) -> dict[str, object]:
    """They are merged into the user's config.toml, so MCP servers and skills are turned off one by one."""
    if (kit := kit_of(request)) == "all":
        return {}
    servers = {name: {"enabled": False} for name in config.mcp_servers or ()}
    if kit == "sandboxed":
        # A command that the user's rules always allow leaves the sandbox, unless some path is denied.
        files = {":root": "read", "/claw-denies-this-path": "deny"}
        profile = {"filesystem": files, "network": {"enabled": request.workspace.network}}
        return {
            "features": dict.fromkeys(_UNSANDBOXED, False),
            "mcp_servers": servers,
            "permissions": {wire.READER: profile},
            "default_permissions": wire.READER,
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
