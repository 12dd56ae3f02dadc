"""Codex as an `Agent`, and the lookup of the threads that it has saved, whichever program began them."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import NoReturn

import trio

from claw.agents.codex import wire
from claw.agents.codex.failures import request_failure
from claw.agents.codex.limits import read_rate_limits
from claw.agents.codex.models import list_models
from claw.agents.codex.own_commands import as_sent_in_chat, list_own_commands
from claw.agents.codex.permissions import PROFILE_PREFIX
from claw.agents.codex.probe import find_codex
from claw.agents.codex.rollout import mentions
from claw.agents.codex.server import AppServer, CodexTimeouts, open_app_server
from claw.agents.launch import as_typed, home_variables
from claw.agents.live import LiveAgent, SharedProcess
from claw.agents.rpc import Rpc, RpcError
from claw.config.profiles import Profile
from claw.core.capabilities import StopReport
from claw.core.features import DeviceCode, ModelOffer, OwnCommands
from claw.core.turns import AgentError, Emit, Failure, Resumption, ThreadFacts, TurnRequest
from claw.core.usage import RateWindow
from claw.system.sandbox.agent_homes import expand

PAGE = 50  # threads
MAX_PAGES = 20
ENOUGH = 50  # threads; more than a chat lists, so that one that was listed a while ago is still found
BEGUN_BY_PEOPLE = ("cli", "vscode", "exec", "appServer")  # the other kinds are sub-agents


class CodexAgent(LiveAgent):
    """Codex, with one app-server for all chats. It has every capability in `claw.core.features`."""

    def __init__(
        self,
        binary: Path | None,
        environ: Mapping[str, str],
        *,
        profile: Profile | None = None,
        timeouts: CodexTimeouts | None = None,
        eager: bool = True,
    ) -> None:
        super().__init__(profile)
        self._binary = binary
        self._environ = environ
        self._timeouts = timeouts = timeouts or CodexTimeouts()
        self._users = 0  # turns and lookups that need the process now
        self._outdated: AppServer | None = None  # one that was started before the latest sign-in
        self._sign_in_seen = 0  # `_sign_in_time` when Codex last started or failed
        self._process = SharedProcess(
            "codex",
            self._start,
            self._commands,
            idle=timeouts.idle_process,
            eager=eager,
        )

    @property
    def trouble(self) -> Failure | None:
        """After `claw login`, the next turn starts a Codex that is signed in."""
        trouble = self._process.trouble
        is_cured = trouble is Failure.SIGNED_OUT and self._sign_in_time() != self._sign_in_seen
        return None if is_cured else trouble

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._process.serve)

    async def _run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if len(request.prompt) > wire.MAX_PROMPT:
            raise AgentError(Failure.PROMPT_TOO_LONG)
        if not request.workspace.folder.is_dir():  # Codex would run the turn, and fail each command
            raise AgentError(Failure.FOLDER_GONE)
        async with self._server() as server:
            return await self._commands.run_turn(
                server.child, server.run_turn, request, emit, server.thread_named_in
            )

    async def list_models(self, request: TurnRequest) -> Sequence[ModelOffer]:
        async with self._lookup() as server:
            return await list_models(server.rpc, self._working_folder(request.workspace.folder))

    async def own_commands(self, request: TurnRequest) -> OwnCommands:
        async with self._lookup() as server:
            return await list_own_commands(server.skills, self._in_working_folder(request))

    async def rate_limits(self, request: TurnRequest) -> Sequence[RateWindow]:
        async with self._lookup() as server:
            return await read_rate_limits(server.rpc)

    async def thread_titles(self, request: TurnRequest, threads: Sequence[str]) -> Mapping[str, str]:
        titles = {}
        async with self._lookup() as server:
            for thread in threads:
                with suppress(AgentError):  # one that cannot be read must not cost the others their titles
                    if (stored := await _read(server.rpc, thread)) and (title := _facts(stored).title):
                        titles[thread] = title
        return titles

    async def sign_in(self, show: Callable[[DeviceCode], None]) -> None:
        from claw.agents.codex.sign_in import sign_in_by_code  # rarely needed

        program = find_codex(self._binary, self._environ)
        await sign_in_by_code(program, self._environ, self._timeouts.start, show)
        self._outdated = self._process.current
        async with self._server():  # which proves the account, and clears `trouble`
            pass

    async def end_commands(self, thread: str) -> StopReport:
        server = self._process.current
        return await self._commands.stop(thread, partial(server.end_commands, thread) if server else None)

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        server = await self._process.running()
        stored = await _read(server.rpc, thread)
        return _facts(stored) if stored else None

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        server = await self._process.running()
        return await _list_threads(server.rpc, folder)

    async def hand_off(self, thread: str, folder: Path) -> Resumption | None:
        folder = self._working_folder(folder)
        program = as_typed(find_codex(self._binary, self._environ), self._environ)
        if (server := self._process.current) and server.holds(thread):
            await server.unload(thread)
        else:
            await self._clear_profile(thread, folder)
        return Resumption(folder, (program, "resume", thread), home_variables("CODEX_HOME", self._environ))

    def _start(self) -> AbstractAsyncContextManager[AppServer]:
        """The program is found anew for each start."""
        self._sign_in_seen, program = self._sign_in_time(), find_codex(self._binary, self._environ)
        return open_app_server(program, self._environ, self._timeouts, self._commands)

    def _sign_in_time(self) -> int:
        with suppress(OSError):
            return (expand("$CODEX_HOME", self._environ) / "auth.json").stat().st_mtime_ns
        return 0

    async def _clear_profile(self, thread: str, folder: Path) -> None:
        """If Codex ended while it held the thread, that still names a profile which no terminal has."""
        home = expand("$CODEX_HOME", self._environ)
        if await trio.to_thread.run_sync(mentions, home, thread, f'"id":"{PROFILE_PREFIX}'):
            with suppress(AgentError):  # a terminal may have it already, and its Codex will explain the rest
                await (await self._process.running()).clear_profile(thread, folder)

    @asynccontextmanager
    async def _lookup(self) -> AsyncIterator[AppServer]:
        """The server, for requests that need no thread. A refusal becomes an `AgentError`."""
        async with self._server() as server:
            try:
                yield server
            except RpcError as refusal:
                raise request_failure(refusal) from refusal

    @asynccontextmanager
    async def _server(self) -> AsyncIterator[AppServer]:
        """Keep the process for the block. Only a new one reads a new sign-in, but no turn is cut for that."""
        if self._outdated and not self._users:
            if self._outdated is self._process.current:
                self._process.close()
            self._outdated = None
        self._users += 1
        try:
            async with self._process.turn() as server:
                yield server
        except AgentError:
            self._sign_in_seen = self._sign_in_time()  # Codex rewrites the file when it renews a token
            raise
        finally:
            self._users -= 1


async def _list_threads(rpc: Rpc, folder: Path) -> list[ThreadFacts]:
    query = _query(folder)
    found: list[ThreadFacts] = []
    cursor = None
    for _ in range(MAX_PAGES):
        try:
            page = await rpc.call("thread/list", {**query, "cursor": cursor}, wire.ThreadPage)
        except RpcError as refusal:
            raise request_failure(refusal) from refusal
        found += [_facts(thread) for thread in page.data if await _is_listed(rpc, thread)]
        if (cursor := page.next_cursor) is None or len(found) >= ENOUGH:
            break
    return found


async def _is_listed(rpc: Rpc, thread: wire.StoredThread) -> bool:
    """`thread/list` leaves every `threadSource` empty, so claw's own threads are read one by one."""
    whole = await _read(rpc, thread.id) if thread.originator in (wire.CLIENT, None) else thread
    return whole is not None and whole.thread_source != wire.UNLISTED


async def _read(rpc: Rpc, name: str) -> wire.StoredThread | None:
    try:
        return (await rpc.call("thread/read", {"threadId": name}, wire.ReadReply)).thread
    except RpcError as refusal:
        if (error := request_failure(refusal)).failure is Failure.THREAD_GONE:
            return None
        raise error from refusal


def _query(folder: Path) -> dict[str, object]:
    return {
        "cwd": [str(folder), realpath(folder)],  # a terminal's Codex notes the real one
        "sourceKinds": BEGUN_BY_PEOPLE,
        "modelProviders": [],  # any
        "sortKey": "updated_at",
        "limit": PAGE,
    }


def _facts(thread: wire.StoredThread) -> ThreadFacts:
    first = as_sent_in_chat(thread.preview) if thread.originator in (wire.CLIENT, None) else thread.preview
    return ThreadFacts(thread.id, Path(thread.cwd), thread.name or first, thread.updated_at)
