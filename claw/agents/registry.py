"""Every agent by name: made when it is first used, and closed when its profile or its settings change."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NoReturn

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.agents.attached import AttachedFiles
from claw.agents.confinement import Confinement
from claw.agents.kinds import KINDS, AgentContext, ReadChanges
from claw.config.profiles import Profile, ProfileFile, enabled_profile
from claw.config.seats import stand_ins
from claw.config.settings import Settings
from claw.core.access import Obstacle
from claw.core.capabilities import EndsAllCommands, Traits
from claw.core.supervision import Wakeup, keep_running
from claw.core.turns import ASSISTANT, BUILTIN, Agent, AgentError, Emit, Failure, TurnRequest, WhyEnded
from claw.store.thread_history import ThreadHistory

# The agents that come from the settings get a bare profile here, so that all agents are handled alike.
_FROM_SETTINGS = {name: Profile(name=name, type=name, enabled=True) for name in (BUILTIN, ASSISTANT)}


def traits_of(name: str, profiles: ProfileFile) -> Traits:
    """The traits of the agent that has this name now. A name that is not known gets the defaults."""
    profile = _FROM_SETTINGS.get(name) or enabled_profile(profiles.all(), name)
    if profile is None:
        return Traits(title=name)
    traits = KINDS[profile.type].traits
    return replace(traits, title=name) if traits.is_profile else traits


class _Entry:
    """One agent, made from one version of its profile. Once retired, it closes when its last user is done."""

    def __init__(self, agent: Agent, profile: Profile) -> None:
        self.agent = agent
        self.profile = profile
        self.lifetime = trio.CancelScope()  # cancelling it closes the agent
        self.is_served = False
        self.has_had_turn = False
        self.closed = trio.Event()
        self._users = 0
        self.retired = trio.Event()

    @contextmanager
    def in_use(self) -> Iterator[Agent]:
        self._users += 1
        try:
            yield self.agent
        finally:
            self._users -= 1
            self._close_if_done()

    def retire(self) -> None:
        self.retired.set()
        self._close_if_done()

    def _close_if_done(self) -> None:
        if self.retired.is_set() and not self._users:
            self.lifetime.cancel()


class Registry:
    """The `AgentRegistry` of the real agents.

    It holds one agent for each enabled profile at most, and the retired ones that still run a turn.
    """

    def __init__(
        self,
        settings: Settings,
        profiles: ProfileFile,
        environ: Mapping[str, str],
        history: ThreadHistory,
        read_changes: ReadChanges | None = None,
    ) -> None:
        self._context = AgentContext(settings, environ, history, read_changes)
        self._profiles = profiles
        self._attached = AttachedFiles(settings.paths.attachments / "threads")
        self._confinement = Confinement(settings, profiles, environ)
        self._current: dict[str, _Entry] = {}
        self._open: list[_Entry] = []  # the current ones, and the retired ones that have not closed yet
        self._added = Wakeup()
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        """An agent that the change concerns is replaced, and the old one finishes the turns that it runs."""
        before, environ = self._context.settings, self._context.environ
        new_keys = environ.keys() & settings.key_variables
        if new_keys:
            environ = {name: value for name, value in environ.items() if name not in new_keys}
        self._context = replace(self._context, settings=settings, environ=environ)
        self._confinement.reconfigure(settings, environ)
        for name, entry in list(self._current.items()):
            made_from = partial(KINDS[entry.profile.type].made_from, entry.profile)
            if new_keys or made_from(before) != made_from(settings):
                self._current.pop(name).retire()
        self.main = ASSISTANT if settings.assistant else BUILTIN
        self._always_there = [_FROM_SETTINGS[BUILTIN], _FROM_SETTINGS[self.main]]
        self._entry(self.main)

    def using(self, name: str) -> AbstractContextManager[Agent]:
        """The agent itself, for one `with` block. Asking for it starts no process. Raises `AgentError`."""
        return self._entry(name).in_use()

    def named(self, name: str) -> Agent:
        """A stand-in that only runs turns, and may be kept for any time. Raises `AgentError`."""
        self._profile(name)
        return _ByName(self, name)

    def traits(self, name: str) -> Traits:
        return traits_of(name, self._profiles)

    def reads_only(self, name: str) -> bool:
        try:
            profile = self._profile(name)
        except AgentError:
            return False
        return KINDS[profile.type].reads_only(profile)

    def has_codex(self) -> bool:
        from claw.agents.codex.probe import find_codex

        try:
            find_codex(self._context.settings.codex_bin, self._context.environ)
        except AgentError:
            return False
        return True

    def troubles(self) -> Mapping[str, Failure | None]:
        """Of the main agent, and of those that have had a turn. `using` one, as /stop does, is no turn."""
        self._retire_outdated()
        return {
            name: entry.agent.trouble
            for name, entry in self._current.items()
            if name == self.main or entry.has_had_turn
        }

    async def run_turn(self, name: str, request: TurnRequest, emit: Emit) -> str:
        entry = self._entry(name)
        entry.has_had_turn = True
        reads_anywhere = KINDS[entry.profile.type].reads_anywhere
        with entry.in_use() as agent:
            run = partial(self._attached.run_turn, agent, reads_anywhere=reads_anywhere)
            return await self._confinement.run_turn(entry.profile, run, request, emit)

    async def prepare(self, name: str, request: TurnRequest) -> TurnRequest:
        prepared, _ = await self._confinement.prepare(self._profile(name), request)
        return prepared

    async def obstacle(self, name: str) -> Obstacle | None:
        """For a name that is not known, that of a command which nobody has put in the sandbox."""
        try:
            return await self._confinement.obstacle(self._profile(name))
        except AgentError:
            return Obstacle.SANDBOX_OFF

    async def end_all_commands(self, why: WhyEnded) -> None:
        async with trio.open_nursery() as nursery:
            for entry in self._open:
                nursery.start_soon(_end_all_commands, entry.agent, why)

    async def serve(self) -> NoReturn:
        async with trio.open_nursery() as nursery:
            while True:
                for entry in self._open:
                    if not entry.is_served:
                        entry.is_served = True
                        nursery.start_soon(self._serve_agent, entry)
                await self._added.wait()
        raise AssertionError("only cancellation ends the loop")

    async def _serve_agent(self, entry: _Entry) -> None:
        with entry.lifetime:
            for closing in [other for other in self._open if other.lifetime.cancel_called]:
                await closing.closed.wait()  # it may still hold a thread that this one is to resume
            async with trio.open_nursery() as nursery:
                nursery.start_soon(keep_running, "agent", entry.agent.serve)
                await entry.retired.wait()
                await _end_all_commands(entry.agent, "agent_closed")  # no /stop could reach them any more
        self._open.remove(entry)
        entry.closed.set()

    def _available(self) -> list[Profile]:
        enabled = self._profiles.enabled()
        return [*self._always_there, *enabled, *stand_ins(enabled)]

    def _profile(self, name: str) -> Profile:
        for profile in self._available():
            if profile.name == name or name in profile.former_names:  # work from before a rename
                return profile
        raise AgentError(Failure.NO_SUCH_AGENT, name)

    def _retire_outdated(self) -> None:
        """Retire each agent whose profile was edited, disabled or removed."""
        available = self._available()
        for name, entry in list(self._current.items()):
            if entry.profile not in available:
                self._current.pop(name).retire()

    def _entry(self, name: str) -> _Entry:
        self._retire_outdated()
        profile = self._profile(name)
        if profile.name not in self._current:
            entry = self._current[profile.name] = _Entry(self._make(profile), profile)
            self._open.append(entry)
            self._added.ring()
        return self._current[profile.name]

    def _make(self, profile: Profile) -> Agent:
        return KINDS[profile.type].make(profile, self._context)


async def _end_all_commands(agent: Agent, why: WhyEnded) -> None:
    if isinstance(agent, EndsAllCommands):
        await agent.end_all_commands(why)


class _ByName(Struct, frozen=True):
    """An `Agent` that looks the real one up for each turn, so it never reaches one that an edit closed."""

    registry: Registry
    name: str

    @property
    def trouble(self) -> Failure | None:
        return self.registry.troubles().get(self.name)

    async def serve(self) -> NoReturn:
        """The registry serves the real agent."""
        await trio.sleep_forever()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        return await self.registry.run_turn(self.name, request, emit)
