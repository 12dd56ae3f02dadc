"""What is fixed when an ACP process starts, and so decides which turns it may serve."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from msgspec import Struct

from claw.agents.acp.permissions import AccessLevel, access_level_of, can_confine, folders_to_open
from claw.agents.launch import environment_for, sandbox_for
from claw.agents.opencode import prepare_config_folders
from claw.config.profiles import Profile
from claw.core.turns import TurnRequest

if TYPE_CHECKING:
    from claw.system.sandbox.bubblewrap import ProcessSandbox


class Setup(Struct, frozen=True):
    """How one process is started."""

    level: AccessLevel
    folders: tuple[Path, ...] = ()  # of attachments
    sandbox: "ProcessSandbox | None" = None

    def has_limits_of(self, other: "Setup") -> bool:
        return (self.level, self.sandbox) == (other.level, other.sandbox)


async def setup_for(request: TurnRequest, profile: Profile, environ: Mapping[str, str]) -> Setup:
    """The setup that a turn needs. `environ` is claw's."""
    sandbox = await sandbox_for(request, profile, environ)
    level = access_level_of(request, profile)
    if sandbox and not sandbox.policy.only_hides and can_confine(profile):
        project = None if level == "read" else request.workspace.folder
        await trio.to_thread.run_sync(prepare_config_folders, environment_for(profile, environ), project)
    return Setup(level, folders_to_open(request, profile), sandbox)
