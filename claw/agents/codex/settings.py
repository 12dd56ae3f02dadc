"""The settings that claw gives Codex: those of a thread when it is loaded, and those of each turn.

A thread's tools and profile are fixed while it is loaded, so a turn that needs others has it loaded again.
Some models bring tools that no setting removes. In a toolless turn they find nothing to act on, since the
turn has no environment.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from claw.agents.approvals import approver
from claw.agents.codex import wire
from claw.agents.codex.permissions import ALWAYS_DENIED, PROFILE_PREFIX, PermissionProfile
from claw.agents.rpc import Rpc
from claw.agents.tools import mcp_entry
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

# Codex has two other uses for the model's way of asking: to approve an MCP call, and to install the MCP
# servers that a skill wants. Both are turned off, since an answer to a question must grant nothing.
_ASKING = {
    "default_mode_request_user_input": True,
    "tool_call_mcp_elicitation": True,
    "skill_mcp_dependency_install": False,
}

# Codex then asks about MCP tools and about commands such as `rm -rf`, and passes on the questions of MCP
# servers, but lets nothing leave the sandbox.
_NO_ESCALATION = {"granular": {"mcp_elicitations": True, "sandbox_approval": False, "rules": False}}


class Setup(Struct, frozen=True):
    """What is fixed for as long as a thread is loaded."""

    tool_set: ToolSet
    profile: PermissionProfile | None = None
    may_ask: bool = False  # for more than the profile grants
    has_questions: bool = False  # the model may put questions to a person

    def serves(self, wanted: "Setup") -> bool:
        """A turn with nobody to ask just leaves questions unanswered, so it needs no reload."""
        return self in (wanted, replace(wanted, has_questions=True))


class Defaults(Struct, frozen=True):
    """What a turn gets if it makes no choice. An effort of None is the model's own."""

    effort: str | None = None
    plan_effort: str | None = None


def takes_questions(request: TurnRequest) -> bool:
    return request.ask is not None and not request.toolless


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
    config: dict[str, Any] = {"thread_unload_delay_secs": 0, **overrides}
    if takes_questions(request):
        config["features"] = config.get("features", {}) | _ASKING
    if not (request.toolless or request.unlisted):  # a discussion shows no to-do list
        config["tools"] = {"update_plan": {"enabled": True}}
    new = {"dynamicTools": tools, **({"threadSource": wire.UNLISTED} if request.unlisted else {})}
    return {
        **({"threadId": request.thread, "excludeTurns": True} if request.thread else new),
        "cwd": str(request.workspace.folder),
        "model": model,
        **({"permissions": READ_ONLY_PROFILE} if is_read_only(request) else {"sandbox": "read-only"}),
        "approvalPolicy": "never",
        "config": config,
    }


def turn_input(request: TurnRequest, thread: str, more: Sequence[object] = ()) -> dict[str, object]:
    images = [{"type": "localImage", "path": str(image.absolute())} for image in request.images]
    return {
        "threadId": thread,
        "input": [{"type": "text", "text": request.prompt}, *images, *more],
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
    """With nobody to approve, Codex need only ask claw if there is something to grant or to answer."""
    if approver(request):
        return "on-request"
    workspace = request.workspace
    # Without a sandbox, "never" already lets every MCP tool run.
    has_grants = runs_any_command(request) or (request.allow_tools and workspace.sandbox == "workspace-write")
    # "never" declines the questions of MCP servers too. A read-only turn has no such servers.
    has_forms = takes_questions(request) and not is_read_only(request)
    return _NO_ESCALATION if (has_grants or has_forms) and not request.toolless else "never"


def runs_any_command(request: TurnRequest) -> bool:
    """Whether the level grants every command that stays within it."""
    access = request.workspace.access
    return access == "full" or (access == "develop" and request.policy is not None)


class SettingsCache:
    """The settings that a loaded thread already has.

    Codex saves a thread's settings anew whenever a turn states them, which takes time. So a turn leaves
    them out, but only if the turn before had the same, and Codex's latest report agrees.
    """

    def __init__(
        self,
        profile: str | None = None,
        pinned: Sequence[Path] = (),
        defaults: Defaults | None = None,
        *,
        has_choices: bool = False,
    ) -> None:
        self._defaults = defaults or Defaults()
        self._has_choices = has_choices  # it may be in plan mode, or have another effort than the default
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

    def turn_params(
        self, request: TurnRequest, thread: str, model: str, more_input: Sequence[object] = ()
    ) -> dict[str, object]:
        return turn_input(request, thread, more_input) | self.changes(request, model)

    def changes(self, request: TurnRequest, model: str) -> dict[str, object]:
        """The settings that must be stated before this turn, which are all of them or none."""
        settings = turn_settings(request, model, self._pinned) | self._mode(request, model)
        in_force = settings == self._asked and _includes(self._reported, settings) and not request.toolless
        self._asked = settings
        params = {} if in_force else dict(settings)
        # Naming a profile makes Codex read the project's settings anew, so that is not done without need.
        if self._profile and not _includes(
            self._reported, {"activePermissionProfile": {"id": self._profile}}
        ):
            params["permissions"] = self._profile
        return params

    def _mode(self, request: TurnRequest, model: str) -> dict[str, object]:
        """Plan mode and an effort outlast their turn, and only a whole mode can take an effort away again.

        Stating a mode adds to the model's instructions, so a thread that never had either is spared it.
        """
        is_plan = request.purpose == "plan"
        self._has_choices |= is_plan or request.effort is not None
        if not self._has_choices:
            return {}
        effort = request.effort or (is_plan and self._defaults.plan_effort) or self._defaults.effort
        settings = {"model": model, "reasoning_effort": effort}
        return {"collaborationMode": {"mode": "plan" if is_plan else "default", "settings": settings}}


def _includes(reported: object, wanted: object) -> bool:
    """Whether all that is wanted is reported. Codex reports its defaults too."""
    if isinstance(reported, dict) and isinstance(wanted, dict):
        return all(_includes(reported.get(name), value) for name, value in wanted.items())
    return reported == wanted


def _tool_spec(tool: Tool) -> dict[str, object]:
    return {"type": "function", **mcp_entry(tool)}


def _sandbox_policy(workspace: Workspace, pinned: Sequence[Path]) -> dict[str, object]:
    match workspace.sandbox:
        case "read-only":
            return {"type": "readOnly", "networkAccess": workspace.network}
        case "workspace-write":
            roots = [str(folder) for folder in (*workspace.extra_folders, *pinned)]
            return {"type": "workspaceWrite", "networkAccess": workspace.network, "writableRoots": roots}
        case "danger-full-access":
            return {"type": "dangerFullAccess"}
