"""What is fixed when an ACP process starts, and so decides which turns it may serve."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from claw.agents.acp.permissions import Rights, folders_to_open, rights_of
from claw.agents.launch import environment_for, sandbox_for
from claw.agents.sandboxed import prepare_for_sandbox
from claw.config.profiles import Profile
from claw.core.turns import TurnRequest

if TYPE_CHECKING:
    from claw.system.sandbox.bubblewrap import ProcessSandbox


class Setup(Struct, frozen=True):
    """How one process is started."""

    rights: Rights
    folders: tuple[Path, ...] = ()  # of attachments
    sandbox: "ProcessSandbox | None" = None
    variables: Mapping[str, str] = {}  # that the agent needs in that sandbox

    def has_limits_of(self, other: "Setup") -> bool:
        return (self.rights, self.sandbox) == (other.rights, other.sandbox)


async def setup_for(request: TurnRequest, profile: Profile, environ: Mapping[str, str]) -> Setup:
    """The setup that a turn needs. `environ` is claw's."""
    sandbox = await sandbox_for(request, profile, environ)
    rights = rights_of(request, profile)
    project = None if rights == "read" else request.workspace.folder
    variables = await prepare_for_sandbox(request.policy, profile, environment_for(profile, environ), project)
    return Setup(rights, folders_to_open(request, profile), sandbox, variables)
