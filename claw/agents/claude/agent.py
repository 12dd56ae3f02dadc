"""Claude Code as an `Agent`: a process for each active thread, closed when idle and resumed later."""

import re
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NoReturn

import trio

from claw.agents.claude.arguments import confining_arguments
from claw.agents.claude.permissions import decide
from claw.agents.claude.session import CommandLine, Session
from claw.agents.claude.wire import image_block
from claw.agents.launch import (
    as_typed,
    environment_for,
    explaining_death,
    grants_for,
    home_variables,
    resolve_command,
    sandbox_for,
)
from claw.agents.live import LiveAgent
from claw.config.profiles import Profile
from claw.core.capabilities import StopReport
from claw.core.errors import ungrouped
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError, Emit, Failure, Resumption, TurnRequest

IDLE = 300.0  # seconds that an idle process is kept
# Processes, of some 130 MB each. The turn slots and open approvals bound the busy ones, and `MAX_KEPT` those
# that have background commands.
MAX_IDLE = 3
FLAGS = (
    *("-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"),
    *("--include-partial-messages", "--permission-prompt-tool=stdio", "--permission-mode=default"),
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LASTING_FAILURES = (
    Failure.NOT_INSTALLED,
    Failure.CANNOT_START,
    Failure.SIGNED_OUT,
)  # the next turn fails too


class ClaudeAgent(LiveAgent):
    """A `claude` profile. It also `HandsOff`; its protocol cannot list threads."""

    def __init__(self, profile: Profile, environ: Mapping[str, str], *, idle: float = IDLE) -> None:
        super().__init__(profile)
        self._profile = profile
        self._environ = environ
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
        thread = request.thread or str(uuid.uuid4())
        if not _UUID.fullmatch(thread):  # Claude Code would search for it as a title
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

    async def _run_in_session(self, thread: str, request: TurnRequest, emit: Emit) -> str:
        images = [await trio.to_thread.run_sync(image_block, path) for path in request.images]
        command_line = await _command_line(self._profile, self._environ, request)
        session = await self._session(thread, command_line, resume=bool(request.thread))
        allow, environ = grants_for(request, self._profile), environment_for(self._profile, self._environ)
        decide_call = partial(decide, allow=allow, request=request, environ=environ)

        async def run(request: TurnRequest, emit: Emit) -> str:
            return await session.run_turn(request, images, decide_call, emit)

        try:
            child = await session.wait_until_ready()
            async with explaining_death(child):
                answer = await self._commands.run_turn(child, run, request, emit)
        except AgentError as error:
            if session.usable and self._commands.threads_with_commands(session.child):
                session.is_outdated = error.failure is Failure.SIGNED_OUT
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

    async def _session(self, thread: str, command_line: CommandLine, *, resume: bool) -> Session:
        """The thread's process, replaced first if it has ended or has another command line."""
        if held := self._sessions.get(thread):
            if held.usable and held.command_line == command_line and not held.is_outdated:
                held.idle_timer.stop()
                return held
            held.lifetime.cancel()
            await held.closed.wait()
        session = self._sessions[thread] = Session(thread, command_line, resume=resume)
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


async def _command_line(profile: Profile, environ: Mapping[str, str], request: TurnRequest) -> CommandLine:
    program = str(resolve_command(profile, environ))
    args = [arg for arg in profile.args if arg != "{prompt}"]  # left from when it was a `cli`
    model = [f"--model={request.model}"] if request.model else []
    confining = await trio.to_thread.run_sync(
        confining_arguments, request, grants_for(request, profile), environment_for(profile, environ)
    )
    argv = (program, *args, *FLAGS, *confining, *model)
    return CommandLine(argv, str(request.workspace.folder), await sandbox_for(request, profile, environ))


async def try_start(profile: Profile, environ: Mapping[str, str], request: TurnRequest) -> None:
    """Start a process as for this request, and close it without sending the prompt. Raises `AgentError`."""
    session = Session(str(uuid.uuid4()), await _command_line(profile, environ, request), resume=False)
    with ungrouped(AgentError):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(session.serve, environment_for(profile, environ))
            await session.wait_until_ready()
            nursery.cancel_scope.cancel()
