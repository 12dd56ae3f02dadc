"""Codex as an `Agent`, and the lookup of the threads that it has saved, whichever program began them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import NoReturn

import trio

from claw.agents.codex import wire
from claw.agents.codex.failures import request_failure
from claw.agents.codex.permissions import PROFILE_PREFIX
from claw.agents.codex.probe import find_codex, off_path_codex
from claw.agents.codex.rollout import mentions
from claw.agents.codex.server import CodexTimeouts, open_app_server
from claw.agents.launch import as_typed, home_variables
from claw.agents.live import LiveAgent, SharedProcess
from claw.agents.rpc import Rpc, RpcError
from claw.config.profiles import Profile
from claw.core.capabilities import StopReport
from claw.core.turns import AgentError, Emit, Failure, Resumption, ThreadFacts, TurnRequest
from claw.system.sandbox.agent_homes import expand

PAGE = 50  # threads
MAX_PAGES = 20
ENOUGH = 50  # threads; more than a chat lists, so that one that was listed a while ago is still found
BEGUN_BY_PEOPLE = ("cli", "vscode", "exec", "appServer")  # the other kinds are sub-agents


class CodexAgent(LiveAgent):
    """Codex, with one app-server for all chats. It also `ListsThreads` and `HandsOff`."""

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
        timeouts = timeouts or CodexTimeouts()
        self._process = SharedProcess(
            "codex",
            # The program is found anew for each start.
            lambda: open_app_server(find_codex(binary, environ), environ, timeouts, self._commands),
            self._commands,
            idle=timeouts.idle_process,
            eager=eager,
        )

    @property
    def trouble(self) -> Failure | None:
        return self._process.trouble

    @property
    def trouble_detail(self) -> str:
        """The `detail` that an `AgentError` for the present `trouble` would have, if that is known."""
        return off_path_codex(self._binary, self._environ) if self.trouble is Failure.SIGNED_OUT else ""

    async def serve(self) -> NoReturn:
        await self._commands.serve(self._process.serve)

    async def _run_turn(self, request: TurnRequest, emit: Emit) -> str:
        if len(request.prompt) > wire.MAX_PROMPT:
            raise AgentError(Failure.PROMPT_TOO_LONG)
        if not request.workspace.folder.is_dir():  # Codex would run the turn, and fail each command
            raise AgentError(Failure.FOLDER_GONE)
        with self._naming_codex_if_signed_out():
            async with self._process.turn() as server:
                return await self._commands.run_turn(
                    server.child, server.run_turn, request, emit, server.thread_named_in
                )

    async def end_commands(self, thread: str) -> StopReport:
        server = self._process.current
        return await self._commands.stop(thread, partial(server.end_commands, thread) if server else None)

    async def describe_thread(self, thread: str) -> ThreadFacts | None:
        with self._naming_codex_if_signed_out():
            server = await self._process.running()
        stored = await _read(server.rpc, thread)
        return _facts(stored) if stored else None

    async def recent_threads(self, folder: Path) -> list[ThreadFacts]:
        with self._naming_codex_if_signed_out():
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

    async def _clear_profile(self, thread: str, folder: Path) -> None:
        """If Codex ended while it held the thread, that still names a profile which no terminal has."""
        home = expand("$CODEX_HOME", self._environ)
        if await trio.to_thread.run_sync(mentions, home, thread, f'"id":"{PROFILE_PREFIX}'):
            with suppress(AgentError):  # a terminal may have it already, and its Codex will explain the rest
                await (await self._process.running()).clear_profile(thread, folder)

    @contextmanager
    def _naming_codex_if_signed_out(self) -> Iterator[None]:
        """The user is told to run `codex login`, which needs the full path if Codex is not on PATH."""
        try:
            yield
        except AgentError as error:
            if error.failure is Failure.SIGNED_OUT:
                error.detail = off_path_codex(self._binary, self._environ)
            raise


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
    return ThreadFacts(thread.id, Path(thread.cwd), thread.name or thread.preview, thread.updated_at)
