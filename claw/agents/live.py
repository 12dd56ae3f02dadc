"""What the live agents share. A live agent keeps its process between turns: Codex, Claude Code and ACP."""

import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

import trio
from msgspec import Raw
from msgspec.structs import replace

from claw.agents.approvals import ThreadGrants
from claw.agents.background import CommandKeeper, IdleTimer, KeepsCommands
from claw.agents.jsonlines import READ_AFTER_EXIT, JsonLines
from claw.agents.launch import (
    explaining_death,
    failed_start,
    folder_for,
    folder_within,
    open_agent_process,
    prompt_with_brief,
)
from claw.agents.rpc import Future, IncomingRequest, Rpc
from claw.config.profiles import Profile
from claw.core.errors import ungrouped
from claw.core.log import log
from claw.core.supervision import Backoff, Wakeup
from claw.core.turns import AgentError, Emit, Failure, TurnRequest
from claw.system.process import Child

if TYPE_CHECKING:
    from claw.system.sandbox.bubblewrap import ProcessSandbox

KILL_WAIT = 0.4  # seconds for a killed process to go

Asked = TypeVar("Asked")
Answered = TypeVar("Answered")


class LiveAgent(KeepsCommands, ABC):
    """The base of the live agents, which does around each turn what is the same for all of them.

    It remembers what was allowed for a whole thread. If there is a profile, it applies the profile's folder
    and timeout, and the brief of a delegated task.
    """

    def __init__(self, profile: Profile | None) -> None:
        super().__init__()
        self.__profile = profile
        self.__grants = ThreadGrants()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        request, emit = self.__grants.apply_to(request, emit)
        if (profile := self.__profile) is None:
            return await self._run_turn(request, emit)
        workspace = replace(request.workspace, folder=folder_for(profile, request))
        seconds = profile.timeout or (request.brief and request.brief.timeout) or math.inf
        request = replace(request, prompt=prompt_with_brief(request), workspace=workspace, brief=None)
        with trio.move_on_after(seconds) as timeout:
            return await self._run_turn(_pausing(timeout, request), emit)
        raise AgentError(Failure.TIMED_OUT, f"{seconds:g} s")

    @abstractmethod
    async def _run_turn(self, request: TurnRequest, emit: Emit) -> str:
        """Run a turn whose prompt and folder are final."""

    def _in_working_folder(self, request: TurnRequest) -> TurnRequest:
        """A request that is not for a turn, in the folder that a turn would have. Raises `AgentError`."""
        folder = self._working_folder(request.workspace.folder)
        return replace(request, workspace=replace(request.workspace, folder=folder))

    def _working_folder(self, workspace: Path) -> Path:
        """Where a chat's threads work, which a profile may narrow to a subfolder. Raises `AgentError`."""
        return folder_within(workspace, self.__profile.working_dir) if self.__profile else workspace


def _pausing(timeout: trio.CancelScope, request: TurnRequest) -> TurnRequest:
    """The request, changed so that the time that a person takes to answer does not count."""
    waits, left = 0, 0.0

    async def paused(ask: Callable[[Asked], Awaitable[Answered]], question: Asked) -> Answered:
        nonlocal waits, left
        if not waits:
            left, timeout.deadline = timeout.deadline - trio.current_time(), math.inf
        waits += 1
        try:
            return await ask(question)
        finally:
            waits -= 1
            if not waits:
                timeout.deadline = trio.current_time() + left

    return replace(
        request,
        approve=request.approve and partial(paused, request.approve),
        ask=request.ask and partial(paused, request.ask),
    )


class RpcProcess(ABC):
    """An agent's process that speaks JSON-RPC on its stdin and stdout."""

    def __init__(
        self,
        child: Child,
        on_notification: Callable[[str, Raw], None],
        on_request: Callable[[IncomingRequest], None],
    ) -> None:
        self.child = child
        self.rpc = Rpc(JsonLines(child.stdin, child.stdout), on_notification, on_request)
        self.disconnected = trio.Event()
        self.version = ""

    async def listen(self) -> None:
        """Carry messages until the process exits or closes its output."""
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._watch_exit, nursery.cancel_scope)
                nursery.start_soon(self.child.drain_errors)
                await self.rpc.run()
                nursery.cancel_scope.cancel()
        finally:
            self.disconnected.set()

    async def initialize(self, seconds: float) -> None:
        """Make the process ready for turns, while another task runs `listen`. Raises `AgentError`."""
        try:
            with trio.fail_after(seconds):
                self.version = await self._handshake()
        except trio.TooSlowError:
            raise await failed_start(self.child, "it did not answer") from None
        except AgentError as error:
            if error.failure is Failure.AGENT_DIED:
                raise await failed_start(self.child, "it exited at once") from error
            raise

    async def kill(self) -> None:
        """Force the process to end. This works in a cancelled task too."""
        self.child.kill()
        with trio.move_on_after(KILL_WAIT, shield=True):
            await self.disconnected.wait()

    @abstractmethod
    async def _handshake(self) -> str:
        """Exchange the protocol's first messages, and return the agent's version."""

    async def _watch_exit(self, listening: trio.CancelScope) -> None:
        await self.child.wait()
        listening.deadline = trio.current_time() + READ_AFTER_EXIT


Process = TypeVar("Process", bound=RpcProcess)


@asynccontextmanager
async def open_rpc_process(
    argv: Sequence[str],
    environ: Mapping[str, str],
    make: Callable[[Child, trio.Nursery], Process],
    start_timeout: float,
    sandbox: "ProcessSandbox | None" = None,
) -> AsyncIterator[Process]:
    """Start a process that is ready for turns, or raise `AgentError`. The nursery ends with the block."""
    # Each thread has its own folder. The process's is one that cannot vanish, and is no project.
    async with open_agent_process(argv, environ, cwd="/", sandbox=sandbox) as child:
        with ungrouped(AgentError):
            async with trio.open_nursery() as nursery:
                process = make(child, nursery)
                nursery.start_soon(process.listen)
                await process.initialize(start_timeout)
                yield process
                nursery.cancel_scope.cancel()


class SharedProcess(Generic[Process]):
    """One process that serves many threads: started on demand, restarted with back-off, and closed when idle.

    `serve` alone starts and ends processes, and a turn that finds none asks it for one. An `eager` one is
    started before anybody asks, and tried again if it cannot start, so that its health is known. A process is
    not idle while a background command runs under it.
    """

    def __init__(
        self,
        name: str,
        start: Callable[[], AbstractAsyncContextManager[Process]],
        commands: CommandKeeper,
        *,
        idle: float,
        eager: bool,
    ) -> None:
        self._name = name
        self._start = start
        self._commands = commands
        self._idle = idle
        self._idle_timer = IdleTimer()
        self._eager = eager
        self._backoff = Backoff()
        self._demand = Wakeup()
        self._wanted: Future[None] | None = None  # set while turns wait for a process
        self._lifetime = trio.CancelScope()  # when it is cancelled, the process is closed
        self._turns = 0
        self.current: Process | None = None
        self.trouble: Failure | None = None

    async def serve(self) -> NoReturn:
        pause = 0 if self._eager else math.inf
        while True:
            with trio.move_on_after(pause):
                while self._wanted is None:
                    await self._demand.wait()
            pause = math.inf  # only the user can install an agent or sign in, so the next turn looks again
            try:
                await self._run_process()
            except AgentError as error:
                log.warning("agent is down", agent=self._name, outcome=error.failure.value)
                self.trouble = error.failure
                died = error.failure is Failure.AGENT_DIED
                if not died:
                    self._answer_demand(error)
                may_pass = error.failure in (Failure.CANNOT_START, Failure.MODEL_UNREACHABLE)
                if died or (self._eager and may_pass):
                    pause = self._backoff.next_delay()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Process]:
        """Keep the process for one turn, whose outcome updates `trouble`."""
        if self.trouble is Failure.SIGNED_OUT and not self._turns:
            self.close()  # it was only kept for its background commands
        self._turns += 1
        try:
            process = await self.running()
            async with explaining_death(process.child):
                yield process
        except AgentError as error:
            if error.failure is Failure.SIGNED_OUT:
                self.trouble = error.failure
            raise
        else:
            self.trouble = None
            self._backoff.reset()
        finally:
            self._turns -= 1
            self._update_lifetime()

    async def running(self) -> Process:
        """The process, started if need be. Raises `AgentError`."""
        self._update_lifetime()
        while self.current is None or self.current.rpc.closed or self._lifetime.cancel_called:
            self._wanted = self._wanted or Future()
            self._demand.ring()
            await self._wanted.get()
        return self.current

    def close(self) -> None:
        """Close the process, if one runs. The next turn starts another."""
        self._lifetime.cancel()

    async def _run_process(self) -> None:
        """Run one process until it is no longer needed, or raise why it is gone."""
        async with self._start() as process:
            log.info("agent started", agent=self._name, version=process.version)
            self.current, self.trouble = process, None
            try:
                with trio.CancelScope() as self._lifetime:
                    self._update_lifetime()
                    self._answer_demand(None)
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self._close_when_idle, process)
                        await process.disconnected.wait()
                        nursery.cancel_scope.cancel()
                    self.trouble = Failure.AGENT_DIED
                    raise AgentError(Failure.AGENT_DIED)
            finally:
                self.current = None
        log.info("agent closed", agent=self._name)

    async def _close_when_idle(self, process: Process) -> None:
        await self._idle_timer.wait(partial(self._commands.last_ran, process.child))
        self.close()

    def _answer_demand(self, error: AgentError | None) -> None:
        if self._wanted:
            self._wanted.set(error)
            self._wanted = None

    def _update_lifetime(self) -> None:
        if self._turns:
            self._idle_timer.stop()
        else:
            self._idle_timer.start(self._idle)
            if self.trouble is Failure.SIGNED_OUT:
                self._idle_timer.expire()  # only a new process reads a new login
