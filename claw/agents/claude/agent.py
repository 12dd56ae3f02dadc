"""Claude Code as an `Agent`: a process for each active thread, closed when idle and resumed later."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

import trio
from msgspec.structs import replace

from claw.agents.claude.arguments import CommandLine, command_line_for
from claw.agents.claude.commands import custom_names, own_commands_among, runs_command
from claw.agents.claude.models import ModelChoice, choice_for
from claw.agents.claude.permissions import decide
from claw.agents.claude.session import Session
from claw.agents.claude.threads import find_threads, is_thread_id, new_thread_id, threads_in
from claw.agents.claude.todos import saved_todos
from claw.agents.claude.usage import UsageReport
from claw.agents.claude.wire import image_block
from claw.agents.command_files import with_unloaded
from claw.agents.launch import (
    as_typed,
    environment_for,
    explaining_death,
    grants_for,
    home_variables,
    resolve_command,
)
from claw.agents.live import LiveAgent
from claw.config.profiles import Profile
from claw.core.capabilities import StopReport
from claw.core.errors import ungrouped
from claw.core.features import ModelOffer, OwnCommands
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, Resumption, ThreadFacts, TurnRequest
from claw.core.usage import RateWindow
from claw.system.sandbox.agent_homes import expand

IDLE = 300.0  # seconds that an idle process is kept
# Processes, of some 130 MB each. The turn slots and open approvals bound the busy ones, and `MAX_KEPT` those
# that have background commands.
MAX_IDLE = 3
MAX_LOOKUPS = 2  # processes that are started only to be asked something, and searches of its files
# After these, the next turn fails too.
_LASTING_FAILURES = (Failure.NOT_INSTALLED, Failure.CANNOT_START, Failure.SIGNED_OUT)

Wanted = TypeVar("Wanted")
Found = TypeVar("Found")


class ClaudeAgent(LiveAgent):
    """A `claude` profile.

    It also `HandsOff`, `ListsThreads`, `NamesThreads`, `ListsModels`, `HasOwnCommands` and `ReadsRateLimits`.
    """

    def __init__(
        self, profile: Profile, environ: Mapping[str, str], *, models: Sequence[str] = (), idle: float = IDLE
    ) -> None:
        """`models` are the only ones that a command may name, unless there are none."""
        super().__init__(profile)
        self._profile = profile
        self._environ = environ
        self._home = expand("$CLAUDE_CONFIG_DIR", environment_for(profile, environ))
        self._lookups = trio.Semaphore(MAX_LOOKUPS)
        self._searches = trio.CapacityLimiter(MAX_LOOKUPS)
        self._models = models
        self._idle = idle
        self._sessions: dict[str, Session] = {}
        self._unserved: list[Session] = []
        self._busy: set[str] = set()
        self._added = Wakeup()
        self.trouble: Failure | None = None

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._serve_sessions)

    async def _serve_sessions(self) -> NoReturn:
        async with trio.open_nursery() as nursery:
            while True:
                while self._unserved:
                    nursery.start_soon(self._serve_session, self._unserved.pop())
                await self._added.wait()
        raise AssertionError("only cancellation ends the loop")

    async def _run_turn(self, request: TurnRequest, emit: Emit) -> str:
        thread = request.thread or new_thread_id(unlisted=request.unlisted)
        if not is_thread_id(thread):  # Claude Code would search for it as a title
            raise AgentError(Failure.THREAD_GONE)
        if thread in self._busy:
            raise AgentError(Failure.THREAD_BUSY)
        self._busy.add(thread)
        try:
            answer = await self._run_in_session(thread, request, emit)
        except AgentError as error:
            self.trouble = error.failure if error.failure in _LASTING_FAILURES else None
            raise
        finally:
            self._busy.remove(thread)
        self.trouble = None
        return answer

    async def end_commands(self, thread: str) -> StopReport:
        if thread in self._busy:
            return StopReport(is_complete=False)
        session = self._sessions.get(thread)
        return await self._commands.stop(thread, session.close if session else None)

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        """Close the thread's process. Claude Code has no lock, but it would miss what the terminal adds."""
        folder = self._working_folder(folder)
        if thread in self._busy:
            raise AgentError(Failure.THREAD_BUSY)
        program = as_typed(resolve_command(self._profile, self._environ), self._environ)
        if session := self._sessions.get(thread):
            await session.close()
            await session.closed.wait()
        home = home_variables("CLAUDE_CONFIG_DIR", environment_for(self._profile, self._environ))
        return Resumption(folder, (program, "--resume", thread), home)

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        return (await self._search(find_threads, [thread])).get(thread)

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        return await self._search(threads_in, folder)

    async def thread_titles(self, request: TurnRequest, threads: Sequence[str]) -> Mapping[str, str]:
        found = await self._search(find_threads, threads)
        return {name: facts.title for name, facts in found.items() if facts.title}

    async def _search(self, search: Callable[[Path, Wanted], Found], wanted: Wanted) -> Found:
        """Search its files. That can take seconds, which neither a stop nor a time limit waits for."""
        return await trio.to_thread.run_sync(
            search, self._home, wanted, abandon_on_cancel=True, limiter=self._searches
        )

    async def list_models(self, request: TurnRequest) -> Sequence[ModelOffer]:
        async with self._lookup(request) as session:
            return await session.models.offers()

    async def own_commands(self, request: TurnRequest) -> OwnCommands:
        async with self._lookup(request) as session:
            loaded = own_commands_among(session.catalogue.commands)
        if request.workspace.sandbox != "read-only":
            return loaded
        return with_unloaded(loaded, await self._search(custom_names, self._in_working_folder(request)))

    async def rate_limits(self, request: TurnRequest) -> Sequence[RateWindow]:
        async def ask(session: Session) -> UsageReport | None:
            # The behaviours would come from reading all of the user's threads.
            return await session.controls.call("get_usage", UsageReport, skip_behaviors=True)

        held = self._sessions.get(request.thread or "")
        if not (report := await ask(held) if held and held.usable and held.child else None):
            async with self._lookup(request) as session:
                report = await ask(session)
        return report.windows if report else []

    @asynccontextmanager
    async def _lookup(self, request: TurnRequest) -> AsyncIterator[Session]:
        """A new process, which has therefore read the latest files, and which starts no MCP server."""
        request = replace(self._in_working_folder(request), tools=(), approve=None, allow_tools=())
        command_line = await command_line_for(self._profile, self._environ, request, is_lookup=True)
        async with self._lookups, _started(command_line, self._profile, self._environ) as session:
            yield session

    async def _run_in_session(self, thread: str, request: TurnRequest, emit: Emit) -> str:
        images = [await trio.to_thread.run_sync(image_block, path) for path in request.images]
        command_line = await command_line_for(self._profile, self._environ, request)
        choice = choice_for(request.model, request.effort, self._profile.args)
        session = await self._session(thread, command_line, choice, resume=bool(request.thread))
        allow, environ = grants_for(request, self._profile), environment_for(self._profile, self._environ)
        decide_call = partial(decide, allow=allow, request=request, environ=environ)

        async def run(request: TurnRequest, emit: Emit) -> str:
            command = None
            if runs_command(request):
                command = await session.prepare_command(request, allow, self._models)
            return await session.run_turn(request, images, decide_call, emit, command)

        try:
            child = await session.wait_until_ready()
            if not await session.models.change_to(choice):
                # A process that is started with the choice either takes it, or says what is wrong with it.
                session.is_outdated = True
                session = await self._session(thread, command_line, choice, resume=True)
                child = await session.wait_until_ready()
            async with explaining_death(child):
                answer = await self._commands.run_turn(child, run, request, emit)
        except AgentError as error:
            if session.usable and self._commands.threads_with_commands(session.child):
                session.is_outdated |= error.failure is Failure.SIGNED_OUT
                self._keep_idle(session)
            else:
                await session.close()  # only a new process reads a new login
            raise
        except BaseException:
            await session.close()
            raise
        self._keep_idle(session)
        return answer

    def _keep_idle(self, session: Session) -> None:
        """Keep a process for the thread's next turn, and close the longest idle ones that run no command."""
        session.idle_timer.start(self._idle)
        idle = [each for each in self._sessions.values() if each.idle]
        spare = [
            each for each in idle if each is session or not self._commands.threads_with_commands(each.child)
        ]
        for oldest in sorted(spare, key=lambda each: each.idle_timer.deadline)[:-MAX_IDLE]:
            oldest.idle_timer.expire()

    async def _session(
        self, thread: str, command_line: CommandLine, choice: ModelChoice, *, resume: bool
    ) -> Session:
        """The thread's process, replaced first if it has ended or has another command line."""
        if held := self._sessions.get(thread):
            if held.usable and held.command_line == command_line and not held.is_outdated:
                held.idle_timer.stop()
                return held
            held.lifetime.cancel()
            await held.closed.wait()
        todos = await trio.to_thread.run_sync(saved_todos, self._home, thread) if resume else None
        session = Session(thread, command_line, resume=resume, choice=choice, todos=todos)
        self._sessions[thread] = session
        self._unserved.append(session)
        self._added.ring()
        return session

    async def _serve_session(self, session: Session) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._close_when_idle, session)
                await session.serve(environment_for(self._profile, self._environ))
                nursery.cancel_scope.cancel()
        finally:
            if self._sessions.get(session.thread) is session:  # or its successor has taken its place
                del self._sessions[session.thread]

    async def _close_when_idle(self, session: Session) -> None:
        async def last_ran() -> float:
            return await self._commands.last_ran(session.child) if session.child else 0.0

        await session.idle_timer.wait(last_ran)
        session.lifetime.cancel()


@asynccontextmanager
async def _started(
    command_line: CommandLine, profile: Profile, environ: Mapping[str, str]
) -> AsyncIterator[Session]:
    """A process that gets no prompt, and is closed with the block. Raises `AgentError`."""
    session = Session(new_thread_id(), command_line, resume=False)
    with ungrouped(AgentError):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(session.serve, environment_for(profile, environ))
            await session.wait_until_ready()
            yield session
            nursery.cancel_scope.cancel()


async def try_start(profile: Profile, environ: Mapping[str, str], request: TurnRequest) -> None:
    """Start a process as for this request, and close it without sending the prompt. Raises `AgentError`."""
    async with _started(await command_line_for(profile, environ, request), profile, environ):
        pass
