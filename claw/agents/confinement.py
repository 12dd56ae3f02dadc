"""Giving each turn its sandbox policy, or saying that its agent cannot be held to one on this machine."""

from collections.abc import Mapping
from pathlib import Path

import trio
from msgspec.structs import replace

from claw.agents.background import RunTurn
from claw.agents.blocked import reporting_blocks
from claw.agents.kinds import KINDS
from claw.agents.launch import environment_for, program_of
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import Settings
from claw.core.access import Obstacle, SandboxPolicy
from claw.core.turns import (
    BUILTIN,
    AgentError,
    Blocked,
    Emit,
    Failure,
    LevelRefused,
    ToolActivity,
    TurnEvent,
    TurnRequest,
    TurnStarted,
    Workspace,
)
from claw.system.sandbox.agent_homes import expand
from claw.system.sandbox.hidden import TooManyHidden
from claw.system.sandbox.policy import Subject, has_policy, policy_for
from claw.system.sandbox.protected import UnmountedPaths

# These run the agent somewhere else or as someone else, by means that a sandbox would take away.
LAUNCHERS = ("docker", "podman", "nerdctl", "kubectl", "ssh", "sudo", "doas", "flatpak", "snap")


class Confinement:
    """Runs turns with `TurnRequest.policy` and `allow_tools` filled in. `environ` is claw's."""

    def __init__(self, settings: Settings, profiles: ProfileFile, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._profiles = profiles
        self._environ = environ
        # The sandboxes that have worked: bubblewrap's, and each Codex's by its command. One that failed is
        # tried again each time, so that a cure takes effect at once.
        self._working: set[str] = set()

    def reconfigure(self, settings: Settings, environ: Mapping[str, str]) -> None:
        if settings.codex_bin != self._settings.codex_bin:
            self._working.clear()
        self._settings, self._environ = settings, environ

    async def obstacle(self, profile: Profile) -> Obstacle | None:
        """Why the profile's agent cannot be sandboxed here, or None if it can."""
        sandbox = KINDS[profile.type].sandbox
        if sandbox == "not_needed":
            return None
        if sandbox == "bubblewrap":
            if profile.sandbox is False or (profile.type == "cli" and not profile.sandbox):
                return Obstacle.SANDBOX_OFF
            if program_of(profile) in LAUNCHERS:
                return Obstacle.RUNS_ELSEWHERE
        name = sandbox if sandbox == "bubblewrap" else f"codex {profile.command}"
        if name not in self._working:
            if obstacle := await (_try_bubblewrap() if sandbox == "bubblewrap" else self._try_codex(profile)):
                return obstacle
            self._working.add(name)
        return None

    async def prepare(
        self, profile: Profile, request: TurnRequest
    ) -> tuple[TurnRequest, LevelRefused | None]:
        """The request as the agent may have it. Raises `AgentError` if it may not run at all."""
        allow_tools = () if request.is_untrusted else self._settings.allow_tools
        request, workspace = replace(request, allow_tools=allow_tools), request.workspace
        kind = KINDS[profile.type]
        has_no_tools = kind.sandbox == "not_needed" or (request.toolless and kind.sandbox == "own")
        if has_no_tools or not has_policy(self._settings, workspace, profile):
            return request, None
        # If Codex can make no sandbox, its commands fail. Finding that out takes time, and matters only if a
        # level was asked for, or a person could approve a command that then runs without one.
        is_moot = kind.sandbox == "own" and not (workspace.access or request.approve)
        if is_moot or (obstacle := await self.obstacle(profile)) is None:
            profiles = self._profiles.enabled()
            policy = await trio.to_thread.run_sync(self._policy_for, profile, workspace, profiles)
            return replace(request, policy=policy), None
        if profile.sandbox or (workspace.access == "read" and not kind.reads_only(profile)):
            raise AgentError(Failure.CANNOT_CONFINE, obstacle)
        if workspace.access is None:
            return request, None
        as_released = replace(workspace, access=None, network=False)
        return replace(request, workspace=as_released), LevelRefused(workspace.access, obstacle)

    async def run_turn(self, profile: Profile, run: RunTurn, request: TurnRequest, emit: Emit) -> str:
        request, refusal = await self.prepare(profile, request)

        def announce(event: TurnEvent) -> None:
            if not (refusal and isinstance(event, LevelRefused)):  # Codex may find out the same for itself
                emit(event)
            if refusal and isinstance(event, TurnStarted):
                emit(refusal)

        if (policy := request.policy) is None:
            return await run(request, announce)
        unmounted, home = UnmountedPaths(policy.absent), expand("~", self._environ_of(profile))

        def restore() -> None:
            """A few dozen looks at the disk. They use no thread, since nothing may delay an answer."""
            for path in unmounted.restore():
                emit(Blocked("moved", str(path)))

        def watch(event: TurnEvent) -> None:
            announce(event)
            if isinstance(event, ToolActivity) and event.status != "running":
                restore()

        try:
            return await run(request, reporting_blocks(request, home, watch))
        finally:
            restore()

    async def _try_codex(self, profile: Profile) -> Obstacle | None:
        from claw.agents.codex.sandbox import find_codex_obstacle

        binary = self._settings.codex_bin if profile.type == BUILTIN else Path(profile.command).expanduser()
        return await find_codex_obstacle(binary, self._environ_of(profile))

    def _policy_for(
        self, profile: Profile, workspace: Workspace, profiles: tuple[Profile, ...]
    ) -> SandboxPolicy | None:
        if not workspace.folder.is_dir():
            raise AgentError(Failure.FOLDER_GONE)
        subject = Subject(profile, self._environ_of(profile))
        try:
            return policy_for(self._settings, workspace, subject, self._environ, profiles)
        except (TooManyHidden, OSError) as error:
            raise AgentError(Failure.CANNOT_START, f"its sandbox could not be prepared: {error}") from None

    def _environ_of(self, profile: Profile) -> Mapping[str, str]:
        return self._environ if profile.type == BUILTIN else environment_for(profile, self._environ)


async def _try_bubblewrap() -> Obstacle | None:
    from claw.system.sandbox.bubblewrap import find_obstacle  # Codex alone never needs it

    return await find_obstacle()
