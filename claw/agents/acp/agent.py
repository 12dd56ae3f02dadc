"""An `acp` profile as an `Agent`: its turns and look-ups, each on a process that `workers.py` lends.

A look-up, such as of the agent's models, borrows a process as a turn does, or for OpenCode starts a
short-lived one.
"""

import math
from collections import ChainMap
from collections.abc import AsyncIterator, Mapping, MutableMapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.agents.acp import wire
from claw.agents.acp.opencode_catalog import Catalog, has_catalog, project_names, read_catalog, sources_of
from claw.agents.acp.opencode_compaction import Marks, undo_unfinished
from claw.agents.acp.opencode_tokens import TokenCounter
from claw.agents.acp.permissions import Rights, rights_of
from claw.agents.acp.review import changes_paragraph
from claw.agents.acp.server import AcpServer, AcpTimeouts, UnconfirmedSummary, open_acp_server
from claw.agents.acp.setup import Setup, setup_for
from claw.agents.acp.workers import Worker, Workers
from claw.agents.command_files import with_unloaded
from claw.agents.fingerprints import fingerprint
from claw.agents.kinds import ReadChanges
from claw.agents.launch import environment_for
from claw.agents.live import LiveAgent
from claw.agents.rpc import RpcError
from claw.agents.sandboxed import advising_on_state
from claw.config.profiles import Profile
from claw.core.features import ModelOffer, OwnCommands
from claw.core.recent import Recent
from claw.core.turns import AgentError, Emit, Failure, TurnEvent, TurnRequest, TurnStarted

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
        self._busy: set[str] = set()
        self._workers = Workers(self._open_server, self._commands, idle=self._timeouts.idle_process)
        self._last_used: Worker | None = None
        self._tokens = TokenCounter(environment_for(profile, environ))

    @property
    def undercounts_tokens(self) -> bool:
        return self._tokens.has_missed

    @property
    def trouble(self) -> Failure | None:
        return self._last_used.process.trouble if self._last_used else None

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._workers.serve, self._tokens.serve)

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
            loaded = (await self._catalog(request, COMMANDS_AGE)).own_commands()
        else:
            async with self._lent_for_look_up(request) as server:
                loaded = await server.own_commands(request)
        if rights_of(request, self._profile) != "read":  # only OpenCode is ever started with these rights
            return loaded
        names = await trio.to_thread.run_sync(project_names, request, abandon_on_cancel=True)
        return with_unloaded(loaded, names)

    async def thread_titles(self, request: TurnRequest, threads: Sequence[str]) -> Mapping[str, str]:
        request = self._in_working_folder(request)
        known = [thread for thread in threads if thread in self._titles]
        if len(known) < len(threads) or self._workers.running:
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
            running = self._workers.running if only_reads else []
            worker = next((each for each in running if each.setup.sandbox == setup.sandbox), None)
            worker = worker or self._workers.choose(setup, replace(request, thread=None))
            try:
                with advising_on_state(request):
                    async with worker.lent() as server:
                        yield server
            except RpcError as error:
                raise wire.failure_of(error) from error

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
            async with self._short_lived_process(request):
                catalog = await read_catalog(self._profile, self._environ, setup, folder)
            self._catalogs[folder, setup.rights] = _KnownCatalog(catalog, setup, files, began)
        if catalog.default_model:
            self._defaults_with(setup.rights)[folder] = catalog.default_model
        return catalog

    @asynccontextmanager
    async def _short_lived_process(self, request: TurnRequest) -> AsyncIterator[None]:
        """Around the whole life of an OpenCode that is only asked something. Raises `AgentError`."""
        async with self._workers.starting():
            with advising_on_state(request):
                with trio.move_on_after(self._timeouts.start):
                    yield
                    return
                raise AgentError(Failure.CANNOT_START, "it did not answer")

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
            async with self._short_lived_process(request):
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
        worker = self._last_used = self._workers.choose(setup, request)

        def settle(name: str) -> None:
            nonlocal thread
            thread = name
            self._workers.note_thread(name, worker)
            self._busy.add(name)

        def note(event: TurnEvent) -> None:
            if isinstance(event, TurnStarted):
                settle(event.thread)
            emit(event)

        if thread:
            settle(thread)
        try:
            async with worker.lent() as server:
                with self._tokens.watching(request, setup, note) as watched:
                    return await self._commands.run_turn(server.child, server.run_turn, request, watched)
        finally:
            self._busy.discard(thread)

    def _open_server(self, setup: Setup) -> AbstractAsyncContextManager[AcpServer]:
        defaults = self._defaults_with(setup.rights)
        return open_acp_server(self._profile, self._environ, self._timeouts, setup, defaults)
