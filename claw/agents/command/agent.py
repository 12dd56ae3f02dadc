"""A `cli` profile as an `Agent`."""

import math
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.agents.attached import attached_folders, naming_copies
from claw.agents.background import SCAN_EVERY, IdleTimer, KeepsCommands
from claw.agents.blocked import blocks_in
from claw.agents.command.grants import with_reading_arguments, with_reading_variables
from claw.agents.command.invocation import invocation_for
from claw.agents.command.output import ITEM, Run
from claw.agents.launch import (
    describe_exit,
    environment_for,
    folder_for,
    open_agent_process,
    resolve_command,
    sandbox_for,
)
from claw.agents.reporting import MAX_TOOL_TEXT
from claw.agents.sandboxed import advising_on_state, prepare_for_sandbox, sandbox_arguments
from claw.config.profiles import Profile
from claw.core.supervision import Wakeup
from claw.core.turns import (
    AgentError,
    Blocked,
    Emit,
    Failure,
    ToolActivity,
    TurnEvent,
    TurnRequest,
    TurnStarted,
)
from claw.store.thread_history import ThreadHistory
from claw.system.process import Child
from claw.system.sandbox.agent_homes import expand

DEFAULT_TIMEOUT = 180  # seconds
MAX_TIMEOUT = 10**9  # seconds; a deadline is a float, which cannot hold every integer
MAX_DETAIL = 1_500  # characters of a failed run's output
NO_SESSION = "No conversation found"  # Claude Code's words


class CommandAgent(KeepsCommands):
    """A command that is run for each turn. claw cannot choose its model, nor see its tool calls."""

    def __init__(self, profile: Profile, environ: Mapping[str, str], history: ThreadHistory) -> None:
        super().__init__()
        self._history = history
        self._profile = profile
        self._environ = environ
        self._to_hold: list[tuple[Child, AsyncExitStack]] = []  # each with the stack that closes it
        self._added = Wakeup()

    @property
    def trouble(self) -> Failure | None:
        try:
            resolve_command(self._profile, self._environ)
        except AgentError as error:
            return error.failure
        return None

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._hold_runs)

    async def _hold_runs(self) -> None:
        """A turn owns its process, but hands it over if it has left background commands."""
        async with trio.open_nursery() as nursery:
            while True:
                while self._to_hold:
                    nursery.start_soon(self._hold, *self._to_hold.pop())
                await self._added.wait()

    async def _hold(self, child: Child, closing: AsyncExitStack) -> None:
        """Keep a finished run open while its commands last, and read what they print, or they would block."""
        timer = IdleTimer()
        timer.start(SCAN_EVERY)
        async with closing, trio.open_nursery() as nursery:
            nursery.start_soon(child.drain_output)
            nursery.start_soon(child.drain_errors)
            await timer.wait(partial(self._commands.last_ran, child))
            nursery.cancel_scope.cancel()

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        profile, thread = self._profile, request.thread or str(uuid.uuid4())
        program, folder = resolve_command(profile, self._environ), folder_for(profile, request)
        keeps_history = profile.session_mode == "history" or profile.falls_back_to_history
        # A delegated task stands alone, and no chat would ever erase its thread.
        remembers = keeps_history and request.brief is None
        history = await self._history.recall(thread, profile.history_message_count) if remembers else []
        request, attached = naming_copies(request), attached_folders(request)
        call = invocation_for(profile, request, folder=folder, session=thread, history=history)
        argv = [str(program), *sandbox_arguments(request.policy, profile)]
        argv += with_reading_arguments(call.args, profile, attached)
        env = with_reading_variables(environment_for(profile, self._environ) | call.env, profile, attached)
        sandbox = await sandbox_for(request, profile, self._environ)
        env |= await prepare_for_sandbox(request.policy, profile, env, folder)
        timeout = profile.timeout or (request.brief and request.brief.timeout) or DEFAULT_TIMEOUT
        run = Run(profile.encoding)

        async def follow(request: TurnRequest, emit: Emit) -> str:
            async with closing:
                emit(TurnStarted(thread, ""))
                if remembers:
                    self._history.remember(thread, "user", request.prompt)
                with trio.move_on_after(min(timeout, MAX_TIMEOUT)), _reporting_hosts(child, emit) as report:
                    await run.follow(child, call.stdin, report)
                for blocked in _blocks_of(run, profile, request, folder, expand("~", env)):
                    emit(blocked)
                if run.status is not None and request.on_commands_ended and await self._left_commands(child):
                    self._to_hold.append((child, closing.pop_all()))
                    self._added.ring()
            with advising_on_state(request):
                return self._answer(run, timeout, resumed=request.thread is not None)

        async with AsyncExitStack() as closing:
            child = await closing.enter_async_context(
                open_agent_process(
                    argv,
                    env,
                    cwd=str(folder),
                    server=False,
                    pipe_stdin=call.stdin is not None,
                    sandbox=sandbox,
                )
            )
            answer = await self._commands.run_turn(child, follow, request, emit)
        if remembers:
            self._history.remember(thread, "assistant", answer)
        return answer

    async def _left_commands(self, child: Child) -> bool:
        with trio.CancelScope(shield=True):  # a stop must not lose an answer that is already here
            return not child.has_died and await self._commands.last_ran(child) > -math.inf
        raise AssertionError("nothing cancels the scope")

    def _answer(self, run: Run, timeout: float, *, resumed: bool) -> str:
        if run.status in self._profile.success_exit_codes:
            return run.stdout.report() or run.stderr.report()
        said = run.stderr.report(MAX_DETAIL) or run.stdout.report(MAX_DETAIL)
        if run.status is None:
            raise AgentError(Failure.TIMED_OUT, f"{timeout} s\n{said}".strip())
        if resumed and self._profile.resumes_natively and _found_no_session(run):
            raise AgentError(Failure.THREAD_GONE)
        if run.status < 0:
            raise AgentError(Failure.AGENT_DIED, f"{describe_exit(run.status)}\n{said}".strip())
        raise AgentError(Failure.COMMAND_FAILED, f"exit {run.status}\n{said}".strip())


@contextmanager
def _reporting_hosts(child: Child, emit: Emit) -> Iterator[Emit]:
    """`emit`, wrapped to report each host that the proxy refuses. Nothing shows who asked for it."""

    def report_hosts() -> None:
        hosts = list(child.blocked_hosts)
        child.blocked_hosts.clear()
        for host in hosts:
            emit(Blocked("network", host))

    def watch(event: TurnEvent) -> None:
        report_hosts()
        emit(event)

    try:
        yield watch
    finally:
        report_hosts()


def _blocks_of(run: Run, profile: Profile, request: TurnRequest, folder: Path, home: Path) -> list[Blocked]:
    """What the sandbox kept the command from, going by all that it printed last."""
    output = "\n".join(stream.end(MAX_TOOL_TEXT) for stream in (run.stdout, run.stderr))
    in_folder = replace(request, workspace=replace(request.workspace, folder=folder))
    has_succeeded = run.status in profile.success_exit_codes
    call = ToolActivity(ITEM, "command", "", "done" if has_succeeded else "failed", output)
    return blocks_in(call, in_folder, home)


def _found_no_session(run: Run) -> bool:
    """Whether the tool lost the session. The task is then run afresh, so it must not have begun."""
    return not run.stdout.end() and any(line.startswith(NO_SESSION) for line in run.stderr.end().splitlines())
