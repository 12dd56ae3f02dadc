"""What is fixed when an ACP process starts, and so decides which turns it may serve."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from claw.agents.acp.permissions import Rights, folders_to_open, rights_of
from claw.agents.launch import environment_for, sandbox_for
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

    def has_limits_of(self, other: "Setup") -> bool:
        return (self.rights, self.sandbox) == (other.rights, other.sandbox)


async def setup_for(request: TurnRequest, profile: Profile, environ: Mapping[str, str]) -> Setup:
    """The setup that a turn needs. `environ` is claw's."""
    sandbox = await sandbox_for(request, profile, environ)
    rights = rights_of(request, profile)
    project = None if rights == "read" else request.workspace.folder
    variables = await prepare_for_sandbox(request.policy, profile, environment_for(profile, environ), project)
    return Setup(rights, folders_to_open(request, profile), sandbox, variables, _arguments(request, profile))


def _arguments(request: TurnRequest, profile: Profile) -> tuple[str, ...]:
    """OpenCode calls a server of its own. If 127.0.0.1 is listed, that call would leave by the proxy."""
    hosts = request.policy.hosts if request.policy else None
    if agent_named_in(profile) != "opencode" or not lists_host(hosts or (), "127.0.0.1"):
        return ()
    from claw.system.sandbox.proxy import OWN_ADDRESS  # it is loaded only where there is a sandbox

    return (f"--hostname={OWN_ADDRESS}",)
