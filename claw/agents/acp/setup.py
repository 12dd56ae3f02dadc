"""What is fixed when an ACP process starts, and so decides which turns it may serve."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from claw.agents.acp.permissions import (
    Rights,
    folders_to_open,
    guarded_arguments,
    guarded_environment,
    rights_of,
)
from claw.agents.acp.questions import tools_of
from claw.agents.attached import include_directories
from claw.agents.launch import environment_for, resolve_command, sandbox_for
from claw.agents.sandboxed import prepare_for_sandbox
from claw.config.profiles import Profile
from claw.core.access import lists_host
from claw.core.turns import TurnRequest
from claw.system.sandbox.agent_homes import agent_named_in

if TYPE_CHECKING:
    from claw.system.sandbox.bubblewrap import ProcessSandbox


class Setup(Struct, frozen=True):
    """How one process is started."""

    rights: Rights
    folders: tuple[Path, ...] = ()  # of attachments
    sandbox: "ProcessSandbox | None" = None
    variables: Mapping[str, str] = {}  # that the agent needs in that sandbox
    arguments: tuple[str, ...] = ()  # likewise
    has_tools: bool = False  # it serves a chat, so it gets claw's tools and may ask questions

    def has_limits_of(self, other: "Setup") -> bool:
        return (self.rights, self.sandbox, self.has_tools) == (other.rights, other.sandbox, other.has_tools)


async def setup_for(request: TurnRequest, profile: Profile, environ: Mapping[str, str]) -> Setup:
    """The setup that a turn needs. `environ` is claw's."""
    sandbox = await sandbox_for(request, profile, environ)
    rights = rights_of(request, profile)
    project = None if rights == "read" else request.workspace.folder
    variables = await prepare_for_sandbox(request.policy, profile, environment_for(profile, environ), project)
    folders, arguments = folders_to_open(request, profile), _arguments(request, profile)
    return Setup(rights, folders, sandbox, variables, arguments, has_tools=bool(tools_of(request)))


def command_line(
    profile: Profile, environ: Mapping[str, str], setup: Setup, mode: str
) -> tuple[list[str], dict[str, str]]:
    """The arguments and environment of a process. `mode` names claw's own. Raises `AgentError`."""
    argv = [str(resolve_command(profile, environ)), *guarded_arguments(profile, setup.rights)]
    argv += [*include_directories(setup.folders), *setup.arguments]
    env, sandbox = {**environment_for(profile, environ), **setup.variables}, setup.sandbox
    if setup.has_tools and any(name.lower() in ("http_proxy", "all_proxy") for name in env):
        env |= _without_proxy_for_loopback(env)
    # With a shell in a confining sandbox, only a host or a path is refused, and the model can do without.
    goes_on = setup.rights == "shell" and sandbox is not None and not sandbox.policy.only_hides
    return argv, guarded_environment(
        env, setup.rights, mode, goes_on=goes_on, can_develop=sandbox is not None, has_tools=setup.has_tools
    )


def _without_proxy_for_loopback(env: Mapping[str, str]) -> dict[str, str]:
    """Or the calls of claw's tools, with their secret, would go to the user's proxy."""
    direct = env.get("no_proxy") or env.get("NO_PROXY") or ""
    if {"*", "127.0.0.1"}.isdisjoint(direct.split(",")):
        direct = f"{direct},127.0.0.1".lstrip(",")
    return dict.fromkeys(("no_proxy", "NO_PROXY"), direct)


def _arguments(request: TurnRequest, profile: Profile) -> tuple[str, ...]:
    """OpenCode calls a server of its own. If 127.0.0.1 is listed, that call would leave by the proxy."""
    hosts = request.policy.hosts if request.policy else None
    if agent_named_in(profile) != "opencode" or not lists_host(hosts or (), "127.0.0.1"):
        return ()
    from claw.system.sandbox.proxy import OWN_ADDRESS  # it is loaded only where there is a sandbox

    return (f"--hostname={OWN_ADDRESS}",)
