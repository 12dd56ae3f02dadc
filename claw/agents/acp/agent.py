"""An `acp` profile as an `Agent`: which of its processes takes a turn.

ACP does not say which session a command runs for, so a process is lent to one thread at a time: for a turn,
and after that for as long as the thread has background commands under it. Chats that speak one after another
share one process. Those that speak at once get one each, and so do those whose sandboxes differ. So the
turn slots, `MAX_KEPT` and `MAX_IDLE` bound their number. A look-up, such as of the agent's models, borrows
one too, or for OpenCode starts a short-lived one.
"""

import math
from collections import ChainMap
from collections.abc import AsyncIterator, Iterator, Mapping, MutableMapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.agents.acp import wire
from claw.agents.acp.opencode_catalog import Catalog, has_catalog, read_catalog, sources_of
from claw.agents.acp.opencode_compaction import Marks, undo_unfinished
from claw.agents.acp.permissions import Rights, rights_of
from claw.agents.acp.review import changes_paragraph
from claw.agents.acp.server import AcpServer, AcpTimeouts, UnconfirmedSummary, open_acp_server
from claw.agents.acp.sessions import MAX_OPEN_SESSIONS
from claw.agents.acp.setup import Setup, setup_for
from claw.agents.fingerprints import fingerprint
from claw.agents.kinds import ReadChanges
from claw.agents.launch import environment_for
from claw.agents.live import LiveAgent, SharedProcess
from claw.agents.rpc import RpcError
from claw.agents.sandboxed import advising_on_state
from claw.config.profiles import Profile
from claw.core.features import ModelOffer, OwnCommands
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnEvent, TurnRequest, TurnStarted

MAX_IDLE = 3  # processes that wait for turns with other limits; past it, the longest idle makes way
MAX_IDLE_BOUND = 10  # the same, for an agent whose threads are lost with their process
# Seconds for which OpenCode's last look-up is used if its files are unchanged. Sign-ins and MCP servers can
# change it too.
MODELS_AGE, COMMANDS_AGE = 30.0, 3600.0
MAX_CATALOGS = 4
MAX_TITLE = 200  # characters
TITLES_WAIT = 2.0  # seconds for newer titles, if some are known already; a chat waits a little longer


@dataclass(frozen=True)
class _KnownCatalog:
    """A catalog, and what held when it was read."""

    catalog: Catalog
    setup: Setup
    files: object  # their fingerprint
    read_at: float  # Trio time


@dataclass(eq=False)
class _Worker:
    """One process, which is started and closed on demand. Its setup is fixed until it is closed."""

    setup: Setup
    process: SharedProcess[AcpServer] = field(init=False)
    turns: int = 0
    used_at: float = 0.0  # Trio time

    @property
    def is_bound(self) -> bool:
        """Whether its threads cannot go on in another process."""
        return self.process.current is not None and not self.process.current.can_reopen

    def holds(self, thread: str) -> bool:
        return self.process.current is not None and self.process.current.sessions.holds(thread)

    def is_ready_for(self, request: TurnRequest) -> bool:
        """Whether it has the turn's thread open, with all that the turn needs."""
        server = self.process.current
        return (
            server is not None
            and self.holds(request.thread or "")
            and not server.sessions.is_outdated_for(request)
        )


class AcpAgent(LiveAgent):
    """An ACP agent, with as many processes as its threads need at once."""

    def __init__(
        self,
        profile: Profile,
        environ: Mapping[str, str],
        *,
        timeouts: AcpTimeouts | None = None,
        read_changes: ReadChanges | None = None,
    ) -> None:
        super().__init__(profile)
        self._profile = profile
        self._environ = environ
        self._timeouts = timeouts or AcpTimeouts()
        self._read_changes = read_changes
        self._default_models = Recent[Path, str]()
        self._default_models_when_reading = Recent[Path, str]()  # OpenCode then ignores a project's settings
        self._has_catalog = has_catalog(profile)
        self._catalogs = Recent[tuple[Path, Rights], _KnownCatalog](MAX_CATALOGS)
        self._compacting = Marks(environment_for(profile, environ))
        self._titles = Recent[str, str]()
        self._looking_up = trio.Lock()  # so that look-ups add one process at most
        self._first_start: trio.Event | None = None  # None unless a process is starting alone
        self._workers: list[_Worker] = []
        self._homes = Recent[str, _Worker](MAX_OPEN_SESSIONS)  # where each thread had its last turn
        self._busy: set[str] = set()
        self._added = Wakeup()
        self._last_used: _Worker | None = None

    @property
    def trouble(self) -> Failure | None:
        return self._last_used.process.trouble if self._last_used else None

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._serve_workers)

    async def _serve_workers(self) -> None:
        served = 0
        async with trio.open_nursery() as nursery:
            while True:
                for worker in self._workers[served:]:
                    nursery.start_soon(worker.process.serve)
                served = len(self._workers)
                await self._added.wait()

    async def list_models(self, request: TurnRequest) -> Sequence[ModelOffer]:
        request = self._in_working_folder(request)
        folder = request.workspace.folder
        if not self._has_catalog:
            async with self._lent_for_look_up(request) as server:
                return await server.sessions.list_models(folder, request.model)
        models = (await self._catalog(request, MODELS_AGE)).models
        default = self._defaults_with(rights_of(request, self._profile)).get(folder)
        return [replace(each, is_default=each.id == default) for each in models]

    async def own_commands(self, request: TurnRequest) -> OwnCommands:
        request = self._in_working_folder(request)
        if self._has_catalog:
            return (await self._catalog(request, COMMANDS_AGE)).own_commands()
        async with self._lent_for_look_up(request) as server:
            return await server.own_commands(request)

    async def thread_titles(self, request: TurnRequest, threads: Sequence[str]) -> Mapping[str, str]:
        request = self._in_working_folder(request)
        known = [thread for thread in threads if thread in self._titles]
        if len(known) < len(threads) or any(each.process.current for each in self._workers):
            with trio.move_on_after(TITLES_WAIT if known else math.inf):
                async with self._lent_for_look_up(request, only_reads=True) as server:
                    found = await server.sessions.offers.titles(request.workspace.folder, threads)
                    self._titles.update((thread, title[:MAX_TITLE]) for thread, title in found.items())
        return {thread: self._titles[thread] for thread in threads if thread in self._titles}

    @asynccontextmanager
    async def _lent_for_look_up(
        self, request: TurnRequest, *, only_reads: bool = False
    ) -> AsyncIterator[AcpServer]:
        """A process that the chat's next turn can use too. With `only_reads`, even a busy one will do."""
        setup = replace(await setup_for(request, self._profile, self._environ), has_tools=True)
        async with self._looking_up:
            await self._commands.catch_up()
            running = (each for each in self._workers if only_reads and each.process.current)
            worker = next((each for each in running if each.setup.sandbox == setup.sandbox), None)
            worker = worker or self._choose(setup, replace(request, thread=None))
            worker.turns += 1
            try:
                with advising_on_state(request):
                    async with worker.process.turn() as server:
                        yield server
            except RpcError as error:
                raise wire.failure_of(error) from error
            finally:
                worker.turns -= 1
                worker.used_at = trio.current_time()

    async def _catalog(self, request: TurnRequest, max_age: float) -> Catalog:
        """OpenCode's, as it was at most that many seconds before this call, and since its files changed."""
        oldest, folder = trio.current_time() - max_age, request.workspace.folder
        setup = replace(await setup_for(request, self._profile, self._environ), has_tools=False)
        async with self._looking_up:
            last = self._catalogs.get((folder, setup.rights))
            env = environment_for(self._profile, self._environ)
            files = await fingerprint(sources_of(last.catalog if last else None, folder, env))
            if last and (last.setup, last.files) == (setup, files) and last.read_at > oldest:
                return last.catalog
            began = trio.current_time()
            async with self._starting():
                with advising_on_state(request), _in_time(self._timeouts.start):
                    catalog = await read_catalog(self._profile, self._environ, setup, folder)
            self._catalogs[folder, setup.rights] = _KnownCatalog(catalog, setup, files, began)
        if catalog.default_model:
            self._defaults_with(setup.rights)[folder] = catalog.default_model
        return catalog

    def _defaults_with(self, rights: Rights) -> MutableMapping[Path, str]:
        """Each folder's default model, as it was last found by a process with such rights."""
        if rights == "read":
            return ChainMap(self._default_models_when_reading, self._default_models)
        return self._default_models

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        # This comes before a profile narrows the folder, since the paths in `hide` start at the project.
        if self._has_catalog and request.purpose in ("review", "command"):
            request = await self._as_task(request)
        return await super().run_turn(request, emit)

    async def _as_task(self, request: TurnRequest) -> TurnRequest:
        """A turn for one of OpenCode's commands, as the task that the command stands for."""
        name = "review" if request.purpose == "review" else request.command
        catalog = await self._catalog(self._in_working_folder(request), COMMANDS_AGE)
        prompt = catalog.prompt_for(name, request.prompt)
        if name == "review" and rights_of(request, self._profile) in ("read", "edit"):
            prompt += f"\n\n{await changes_paragraph(self._read_changes, request)}"
        return replace(request, prompt=prompt, purpose="task", command="")

    async def _run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if not (self._has_catalog and (thread := request.thread)):
            return await self._run_with_one_retry(request, emit)
        if await self._compacting.has(thread):
            await self._undo_compaction(request, thread)
        if request.purpose != "compact":
            return await self._run_with_one_retry(request, emit)
        await self._compacting.add(thread)
        try:
            await self._run_with_one_retry(request, emit)
        except UnconfirmedSummary:
            if failure := await self._undo_compaction(request, thread):
                raise failure from None
        await self._compacting.remove(thread)
        return ""

    async def _undo_compaction(self, request: TurnRequest, thread: str) -> AgentError | None:
        """Remove what is left of OpenCode's last compaction if that failed, and return why it did."""
        setup = replace(await setup_for(request, self._profile, self._environ), has_tools=False)
        if thread in self._busy:
            raise AgentError(Failure.THREAD_BUSY)
        folder = request.workspace.folder
        self._busy.add(thread)
        try:
            async with self._starting():
                with advising_on_state(request), _in_time(self._timeouts.start):
                    failure = await undo_unfinished(self._profile, self._environ, setup, folder, thread)
            await self._compacting.remove(thread)
        finally:
            self._busy.discard(thread)
        return failure

    async def _run_with_one_retry(self, request: TurnRequest, emit: Emit) -> str:
        """A process that is found dead before it has the prompt is replaced, once."""
        has_prompt = False

        def note(event: TurnEvent) -> None:
            nonlocal has_prompt
            has_prompt |= isinstance(event, TurnStarted)
            emit(event)

        with advising_on_state(request):
            try:
                return await self._run_on_a_worker(request, note)
            except AgentError as error:
                if has_prompt or error.failure is not Failure.AGENT_DIED:
                    raise
            return await self._run_on_a_worker(request, emit)

    async def _run_on_a_worker(self, request: TurnRequest, emit: Emit) -> str:
        setup = await setup_for(request, self._profile, self._environ)
        await self._commands.catch_up()
        thread = request.thread or ""
        if thread in self._busy:
            raise AgentError(Failure.THREAD_BUSY)
        worker = self._last_used = self._choose(setup, request)

        def settle(name: str) -> None:
            nonlocal thread
            thread, self._homes[name] = name, worker
            self._busy.add(name)

        def note(event: TurnEvent) -> None:
            if isinstance(event, TurnStarted):
                settle(event.thread)
            emit(event)

        if thread:
            settle(thread)
        worker.turns += 1
        try:
            async with worker.process.turn() as server:
                return await self._commands.run_turn(server.child, server.run_turn, request, note)
        finally:
            worker.turns -= 1
            worker.used_at = trio.current_time()
            self._busy.discard(thread)

    def _choose(self, setup: Setup, request: TurnRequest) -> _Worker:
        """The thread's last process if that is free, or else the free one that is soonest ready."""
        thread = request.thread or ""
        workers = [worker for worker in self._workers if worker.setup.has_limits_of(setup)]
        if bound := [worker for worker in workers if worker.is_bound]:
            # Its threads cannot move, so they share it, and their commands are told apart as Codex's are.
            return next((worker for worker in bound if worker.holds(thread)), bound[0])
        free = [worker for worker in workers if self._is_free_for(worker, thread)]
        home = self._homes.get(thread)
        if home and home in free and home.is_ready_for(request) and home.setup == setup:
            return home
        for worker in self._workers:
            if worker.process.current:
                worker.process.current.sessions.let_go(thread)

        def must_restart(worker: _Worker) -> bool:
            """It holds the thread as that was before it went on elsewhere, or was started otherwise."""
            return worker.holds(thread) or worker.setup != setup

        free = [worker for worker in free if not (must_restart(worker) and self._users_of(worker))]
        soonest = min(free, key=lambda each: (must_restart(each), each.process.current is None), default=None)
        worker = soonest or self._spare_worker() or self._add_worker(setup)
        if must_restart(worker):
            worker.process.close()
            worker.setup = setup
        return worker

    def _spare_worker(self) -> _Worker | None:
        """One that has other limits and nothing to do: without a process, or the longest idle of too many."""
        idle = [worker for worker in self._workers if not worker.turns and not self._users_of(worker)]
        if closed := [worker for worker in idle if worker.process.current is None]:
            return closed[0]
        movable = [worker for worker in idle if not worker.is_bound]
        if len(movable) < MAX_IDLE and len(idle) < MAX_IDLE_BOUND:
            return None
        return min(movable or idle, key=lambda worker: worker.used_at)

    def _is_free_for(self, worker: _Worker, thread: str) -> bool:
        return not worker.turns and self._users_of(worker) <= {thread}

    def _users_of(self, worker: _Worker) -> set[str]:
        server = worker.process.current
        return self._commands.threads_with_commands(server.child if server else None)

    def _add_worker(self, setup: Setup) -> _Worker:
        worker = _Worker(setup)
        start, idle = partial(self._start, worker), self._timeouts.idle_process
        worker.process = SharedProcess("acp", start, self._commands, idle=idle, eager=False)
        self._workers.append(worker)
        self._added.ring()
        return worker

    @asynccontextmanager
    async def _start(self, worker: _Worker) -> AsyncIterator[AcpServer]:
        async with AsyncExitStack() as stack:
            async with self._starting():
                server = await self._open_with_setup(worker, stack)
            yield server

    @asynccontextmanager
    async def _starting(self) -> AsyncIterator[None]:
        """Around the start of a process. If none is running yet, any others wait until this block ends.

        The first may have to set up the agent's data, and OpenCode exits if two do that at once.
        """
        this_start = trio.Event()
        if self._first_start is not None:
            await self._first_start.wait()
        elif not any(each.process.current for each in self._workers):
            self._first_start = this_start
        try:
            yield
        finally:
            if self._first_start is this_start:
                self._first_start = None
                this_start.set()

    async def _open_with_setup(self, worker: _Worker, stack: AsyncExitStack) -> AcpServer:
        """Start anew if the turn that asked was stopped meanwhile, and another thread has the worker."""
        while True:
            setup = worker.setup
            defaults = self._defaults_with(setup.rights)
            opening = open_acp_server(self._profile, self._environ, self._timeouts, setup, defaults)
            server = await stack.enter_async_context(opening)
            if setup == worker.setup:
                return server
            await stack.aclose()


@contextmanager
def _in_time(seconds: float) -> Iterator[None]:
    with trio.move_on_after(seconds):
        yield
        return
    raise AgentError(Failure.CANNOT_START, "it did not answer")
