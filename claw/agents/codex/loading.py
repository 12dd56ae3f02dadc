"""Starting or resuming a thread in the app-server, with the tools and the profile that a turn needs."""

from contextlib import suppress
from typing import Any

from msgspec import Struct

from claw.agents.codex import wire
from claw.agents.codex.permissions import (
    PermissionProfile,
    distrusting,
    new_profile_name,
    profile_table,
    reading_table,
    settings_beside,
)
from claw.agents.codex.settings import Defaults, Setup, overrides_for, thread_params
from claw.agents.rpc import Rpc, RpcError
from claw.core.turns import AgentError, Failure, TurnRequest

_READ_AGENTS_MD = "If the project has an AGENTS.md, read it before you start, and follow it."


class Loaded(Struct, frozen=True):
    """A thread that Codex has just loaded."""

    reply: wire.ThreadReply
    default_model: str
    turn_profile: str | None  # the name of the profile that its first turn must switch to
    is_confined: bool  # false if Codex has not taken the profile, so no turn may run
    defaults: Defaults = Defaults()

    @property
    def has_choices(self) -> bool:
        """Whether an earlier turn, perhaps in a terminal, has left it in plan mode or with another effort."""
        mode = self.reply.collaboration_mode or wire.CollaborationMode()
        return mode.mode != "default" or self.reply.reasoning_effort != self.defaults.effort


async def load_thread(rpc: Rpc, request: TurnRequest, setup: Setup) -> Loaded:
    """Raises `RpcError` or `AgentError`."""
    profile, default, overrides = setup.profile, None, {}
    has_level = profile is not None and not profile.only_hides
    found = wire.ConfigReply(wire.Config())
    # For a new thread with nothing special, the reply names the default model, and no config is needed.
    if request.thread or request.model or setup.tool_set != "all" or has_level:
        query = {"cwd": str(request.workspace.folder), **({"includeLayers": True} if has_level else {})}
        found = await rpc.call("config/read", query, wire.ConfigReply)
        # A thread keeps the last model that it used, so going back to the default takes its name.
        default = found.config.model or await _built_in_model(rpc)
        overrides = await overrides_for(request, rpc, found.config)
    params: dict[str, Any] = thread_params(
        request, (request.model or default) if default else None, overrides
    )
    turn_profile = None
    if profile:
        params, turn_profile = with_profile(params, profile, found.config)
        if setup.may_ask:
            # Once a path is denied, an approved escalation frees only writes. With this, the model can also
            # ask for the network for one command.
            params["config"]["features"]["exec_permission_approvals"] = True
        if has_level and found.has_project_layer:
            # A trusted project's settings could add hosts, open sockets, or start a program outside the
            # sandbox. Tables are merged, so they cannot be overridden one by one.
            params["config"] |= distrusting(request.workspace.folder.absolute(), profile.folder)
            params = _without_agents_md(params, found.config)
    method = "thread/resume" if request.thread else "thread/start"
    try:
        reply = await rpc.call(method, params, wire.ThreadReply)
    except RpcError as error:
        if not (profile and "failed to load AGENTS.md" in error.message):
            raise
        # Codex reads that file in its sandbox. If the file is hidden or there can be no sandbox, the model
        # can still talk, and the profile still holds for whatever it tries.
        reply = await rpc.call(method, _without_agents_md(params, found.config), wire.ThreadReply)
    active = reply.active_permission_profile
    is_confined = profile is None or (active is not None and active.id == params["permissions"])
    effort = found.config.effort if request.thread else reply.reasoning_effort
    defaults = Defaults(effort, found.config.plan_effort)
    return Loaded(reply, default or reply.model, turn_profile, is_confined, defaults)


def with_profile(
    params: dict[str, Any], profile: PermissionProfile, config: wire.Config
) -> tuple[dict[str, Any], str | None]:
    """`thread_params` with the profile, and the name of the one that turns must ask for, if any.

    A thread is loaded under one that only reads, or Codex would mark its folder trusted in config.toml. The
    denials outlast a turn's `sandboxPolicy`, so a policy that only hides needs no second one.
    """
    name, turn_profile = new_profile_name(), None
    tables = {name: reading_table(profile)}
    if not profile.only_hides:
        tables[turn_profile := new_profile_name()] = profile_table(profile)
    beside: dict[str, Any] = settings_beside(profile, config.proxy_hosts)
    settings = {**params["config"], **beside, "permissions": tables, "default_permissions": name}
    settings["features"] = params["config"].get("features", {}) | beside.get("features", {})
    rest = {key: value for key, value in params.items() if key != "sandbox"}
    return {**rest, "permissions": name, "config": settings}, turn_profile


async def forget_profile(rpc: Rpc, thread: str) -> None:
    """Codex saves a profile's name with the thread, and a terminal that lacks it cannot resume it."""
    with suppress(RpcError):
        params = {"threadId": thread, "sandboxPolicy": {"type": "readOnly"}}
        await rpc.call("thread/settings/update", params, wire.Wire)


def not_confined() -> AgentError:
    return AgentError(
        Failure.CANNOT_START, "it did not accept claw's sandbox rules; update Codex, or try again"
    )


def _without_agents_md(params: dict[str, Any], config: wire.Config) -> dict[str, Any]:
    instructions = "\n\n".join(filter(None, [config.developer_instructions, _READ_AGENTS_MD]))
    settings = {**params["config"], "project_doc_max_bytes": 0}
    return {**params, "config": settings, "developerInstructions": instructions}


async def _built_in_model(rpc: Rpc) -> str | None:
    models = await rpc.call("model/list", {}, wire.Models)
    return next((model.id for model in models.data if model.is_default), None)
