"""Every agent by name: made when first used, and closed when its profile changes."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.agents.consent import Grants
from claw.agents.launch import briefed, environment_for, folder_for, folder_within, resolve_command
from claw.config.profiles import Profile, ProfileFile, enabled_profile
from claw.config.settings import Settings
from claw.core.capabilities import ASSISTANT_TRAITS, CODEX_TRAITS, Traits
from claw.core.supervision import Wakeup, keep_running
from claw.core.turns import (
    ASSISTANT,
    BUILTIN,
    Agent,
    AgentError,
    Emit,
    Failure,
    Resumption,
    ThreadFacts,
    TurnRequest,
)
from claw.store.thread_history import ThreadHistory


def traits_of(name: str, profiles: ProfileFile) -> Traits:
    """The traits of the agent that has this name now."""
    if own := {BUILTIN: CODEX_TRAITS, ASSISTANT: ASSISTANT_TRAITS}.get(name):
        return own
    profile = enabled_profile(profiles.all(), name)
    if profile and profile.type == "cli":
        return Traits(title=name, reports_progress=False, confinement="none")
    return Traits(title=name, lists_threads=profile is not None and profile.type == "codex")


class _Tenant:
    """One agent, made from one version of its profile."""

    def __init__(self, agent: Agent, profile: Profile | None) -> None:
        self.agent = agent
        self.profile = profile
        self.grants = Grants()
        self.lease = trio.CancelScope()
        self.served = False
        self.closed = trio.Event()
        self._calls = 0
        self._retired = False

    @contextmanager
    def in_use(self) -> Iterator[Agent]:
        self._calls += 1
        try:
            yield self.agent
        finally:
            self._calls -= 1
            self._close_if_done()

    def retire(self) -> None:
        self._retired = True
        self._close_if_done()

    def _close_if_done(self) -> None:
        if self._retired and not self._calls:
            self.lease.cancel()


class Registry:
    """Holds an agent for each enabled profile at most, and the retired ones that still run a turn."""

    def __init__(
        self, settings: Settings, profiles: ProfileFile, environ: Mapping[str, str], memories: ThreadHistory
    ) -> None:
        self._settings = settings
        self._profiles = profiles
        self._environ = environ
        self._memories = memories
        self._current: dict[str, _Tenant] = {}
        self._open: list[_Tenant] = []
        self._arrival = Wakeup()
        self.main = ASSISTANT if settings.assistant else BUILTIN
        self._tenant(self.main)

    def named(self, name: str) -> Agent:
        self._profile(name)
        return _Named(self, name)

    def traits(self, name: str) -> Traits:
        return traits_of(name, self._profiles)

    @contextmanager
    def using(self, name: str) -> Iterator[Agent]:
        yield self.named(name)

    def reads_only(self, name: str) -> bool:
        try:
            profile = self._profile(name)
        except AgentError:
            return False
        if profile and profile.type == "acp":
            from claw.agents.acp.permissions import can_confine

            return can_confine(profile)
        return profile is None or profile.type != "cli"

    def troubles(self) -> Mapping[str, Failure | None]:
        return {name: tenant.agent.trouble for name, tenant in self._tenants().items()}

    async def serve(self) -> NoReturn:
        async with trio.open_nursery() as nursery:
            while True:
                for tenant in self._open:
                    if not tenant.served:
                        tenant.served = True
                        nursery.start_soon(self._host, tenant)
                await self._arrival.wait()
        raise AssertionError("only cancellation ends the loop")

    async def _host(self, tenant: _Tenant) -> None:
        with tenant.lease:
            for leaving in [other for other in self._open if other.lease.cancel_called]:
                await leaving.closed.wait()  # it may still hold a thread that this one is to resume
            await keep_running("agent", tenant.agent.serve)
        self._open.remove(tenant)
        tenant.closed.set()

    def _profile(self, name: str) -> Profile | None:
        """None for an agent of the settings. Raises `AgentError`."""
        if name in (BUILTIN, self.main):
            return None
        for profile in self._profiles.enabled():
            if profile.name == name:
                return profile
        raise AgentError(Failure.NO_SUCH_AGENT, name)

    def _tenants(self) -> Mapping[str, _Tenant]:
        """Those in use, after retiring any whose profile was edited, disabled or removed."""
        for name, tenant in list(self._current.items()):
            if tenant.profile and tenant.profile not in self._profiles.enabled():
                self._current.pop(name).retire()
        return self._current

    def _tenant(self, name: str) -> _Tenant:
        if name not in self._tenants():
            profile = self._profile(name)
            agent = self._make(profile) if profile else self._make_own(name)
            self._current[name] = _Tenant(agent, profile)
            self._open.append(self._current[name])
            self._arrival.ring()
        return self._current[name]

    def _make_own(self, name: str) -> Agent:
        if name == ASSISTANT and self._settings.assistant:
            from claw.agents.assistant.agent import AssistantAgent

            return AssistantAgent(self._settings.assistant, self._memories)
        from claw.agents.codex.agent import CodexAgent

        return CodexAgent(self._settings.codex_bin, self._environ, eager=name == self.main)

    def _make(self, profile: Profile) -> Agent:
        live = replace(profile, working_dir="")  # `_run_live` applies it
        match profile.type:
            case "cli":
                from claw.agents.command.agent import CommandAgent

                return CommandAgent(profile, self._environ, self._memories)
            case "claude":
                from claw.agents.claude.agent import ClaudeAgent

                return ClaudeAgent(live, self._environ)
            case "acp":
                from claw.agents.acp.agent import AcpAgent

                return AcpAgent(live, self._environ)
            case _:
                from claw.agents.codex.agent import CodexAgent

                binary = resolve_command(profile, self._environ)
                return CodexAgent(binary, environment_for(profile, self._environ), eager=False)


class _Named(Struct, frozen=True):
    """Finds its agent anew for each call, so one that is kept across an edit never reaches a closed agent."""

    registry: Registry
    name: str

    @property
    def trouble(self) -> Failure | None:
        return self.registry.troubles().get(self.name)

    async def serve(self) -> NoReturn:
        """The registry owns the processes."""
        await trio.sleep_forever()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        tenant = self.registry._tenant(self.name)
        request, emit = tenant.grants.applied(request, emit)
        with tenant.in_use() as agent:
            if tenant.profile is None or tenant.profile.type == "cli":
                return await agent.run_turn(request, emit)
            return await _run_live(agent, tenant.profile, request, emit)

    async def end_commands(self, thread: str) -> None:
        if tenant := self.registry._tenants().get(self.name):
            with tenant.in_use() as agent:
                await agent.end_commands(thread)

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        with self.registry._tenant(self.name).in_use() as agent:
            return await agent.describe_thread(thread)

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        with self.registry._tenant(self.name).in_use() as agent:
            return await agent.recent_threads(folder)

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        tenant = self.registry._tenant(self.name)
        if tenant.profile:
            folder = folder_within(folder, tenant.profile.working_dir)
        with tenant.in_use() as agent:
            return await agent.hand_off(thread, folder)


async def _run_live(agent: Agent, profile: Profile, request: TurnRequest, emit: Emit) -> str:
    """Apply the folder, the brief and the timeout, which a `cli` profile does by its templates."""
    workspace = replace(request.workspace, folder=folder_for(profile, request))
    seconds = profile.timeout or (request.brief and request.brief.timeout) or math.inf
    plain = replace(request, prompt=briefed(request), workspace=workspace, brief=None)
    with trio.move_on_after(seconds):
        return await agent.run_turn(plain, emit)
    raise AgentError(Failure.TIMED_OUT, f"{seconds:g} s")
