"""The processes that descend from one child of claw's, and which of them are commands.

A command is what an agent runs for its model, as against the agent's own helpers, such as MCP and language
servers. Agents give each command a session of its own, so that they can end it, and keep helpers in theirs.
Whatever has outlived its parent is a command too.
"""

import os
import re
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil
import trio
from msgspec import Struct

from claw.system.supervisor import children_of, is_claw_restart

TREE_VARIABLE = "AGENT_PROCESS"  # marks a tree's processes, for where the supervisor cannot adopt them
REREADS = 8  # of the list of orphans in one scan; a process that keeps forking may outrun them
_SHELL = re.compile(r"(.*/)?(ba|da|z|k|fi|a)?sh")
_SCRIPT_FLAG = re.compile(r"-l?c")

T = TypeVar("T")
Children = Callable[[int], list[int]]


class Branch(Struct, frozen=True):
    """One process of a command, with all that descend from it."""

    members: tuple[psutil.Process, ...]  # the top one first
    sessions: frozenset[int]  # theirs, apart from the agent's own
    groups: frozenset[int]  # the process groups in those sessions
    is_orphan: bool  # the top one has outlived its parent
    has_own_session: bool  # the top one is not in the agent's
    argv: tuple[str, ...]
    environ: Mapping[str, str]  # empty if it cannot be read
    started: float  # Unix time


class Scan(Struct, frozen=True):
    """A tree's commands at one moment."""

    branches: tuple[Branch, ...] = ()
    is_complete: bool = True  # without a subreaper, an orphan that clears its environment can hide


class ProcessTree:
    """The descendants of one supervisor. They are read in a worker thread, never on the event loop."""

    def __init__(self, supervisor: trio.Process, agent: int, *, mark: str, adopts: bool, output: str) -> None:
        self._supervisor = supervisor
        self._agent = agent
        self._mark = mark
        self._adopts = adopts
        self._output = output  # how /proc names the pipe from the agent to claw
        self.has_init = False  # the agent's sandbox has a first process of its own, which adopts orphans
        self._seen: set[psutil.Process] = set()  # the members of the last scan's branches
        self._is_outrun = False  # new orphans kept coming during the present scan
        self._scanning = trio.Lock()  # so that scans end in the order in which they were made

    async def scan(self) -> Scan:
        async with self._scanning:
            status = self._supervisor.returncode
            if self._adopts and status == 0:
                return Scan()
            read = self._read_adopted if self._adopts and status is None else self._search
            scan = await trio.to_thread.run_sync(read)
            self._seen = {member for branch in scan.branches for member in branch.members}
            return scan

    def _read_adopted(self) -> Scan:
        """Follow the supervisor's children, which costs the same however much else the machine runs."""
        visited: set[int] = set()
        self._is_outrun = False
        runs = self._agent in children_of(self._supervisor.pid)  # or its pid may be another's by now
        branches = self._under(self._agent, children_of, visited) if runs else []
        orphans = self._adopted_by(self._supervisor.pid, children_of, visited)
        branches += self._orphaned(orphans, children_of, visited)
        return Scan(tuple(branches), is_complete=not self._is_outrun)

    def _adopted_by(self, reaper: int, children: Children, visited: set[int]) -> Iterator[int]:
        """Its unvisited children, each of which the caller visits. A parent's end meanwhile brings more."""
        for _ in range(REREADS):
            if not (orphans := set(children(reaper)) - visited):
                return
            yield from sorted(orphans)
        self._is_outrun = True

    def _search(self) -> Scan:
        """Look through all of the machine's processes, for those that have the mark or were seen before."""
        children, strays = defaultdict[int, list[int]](list), []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                children[process.ppid()].append(pid)
                if process in self._seen or process.environ().get(TREE_VARIABLE) == self._mark:
                    strays.append((process.create_time(), pid))
        visited = {self._supervisor.pid}
        oldest_first = [pid for _, pid in sorted(strays)]  # so a parent comes before its children
        runs = self._agent in oldest_first or self._agent in children[self._supervisor.pid]
        branches = self._under(self._agent, children.__getitem__, visited) if runs else []
        branches += self._orphaned(oldest_first, children.__getitem__, visited)
        return Scan(tuple(branches), is_complete=False)

    def _under(self, agent: int, children: Children, visited: set[int]) -> list[Branch]:
        """The commands that still have the agent as their parent."""
        visited.add(agent)
        branches = []
        for pid in children(agent):
            output = _stream_of(pid, 1)
            if self._is_init(pid):
                branches += self._under_init(pid, children, visited)
            elif output != self._output and _is_command(pid, agent):
                branches += self._branch(_descend(pid, children, visited), is_orphan=False)
            elif output in (self._output, None):
                # The agent proper, under a launcher such as npm's. Without /proc, any helper may be that.
                branches += self._under(pid, children, visited)
            else:
                _descend(pid, children, visited)
        return branches

    def _orphaned(self, tops: Iterable[int], children: Children, visited: set[int]) -> list[Branch]:
        branches = []
        for top in tops:
            if top not in visited and self._is_init(top):  # it stays while anything in its sandbox runs
                branches += self._under_init(top, children, visited)
            else:
                branches += self._branch(_descend(top, children, visited), is_orphan=True)
        return branches

    def _under_init(self, init: int, children: Children, visited: set[int]) -> list[Branch]:
        """The commands in a sandbox. Its second process is the agent, and the others here are orphans."""
        visited.add(init)
        branches = []
        for pid in self._adopted_by(init, children, visited):
            if _pid_in_sandbox(pid) == 2:
                branches += self._under(pid, children, visited)
            else:
                branches += self._branch(_descend(pid, children, visited), is_orphan=True)
        return branches

    def _is_init(self, pid: int) -> bool:
        return self.has_init and _pid_in_sandbox(pid) == 1

    def _branch(self, pids: list[int], *, is_orphan: bool) -> list[Branch]:
        """One branch of these processes, or none if all of them have ended."""
        members, places = [], []
        for pid in pids:
            with suppress(psutil.Error, OSError):
                place, process = (os.getsid(pid), os.getpgid(pid)), psutil.Process(pid)
                # A process whose first thread has ended shows as a zombie, while its other threads run on.
                if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    members.append(process)
                    places.append(place)
        if not members:
            return []
        top = members[0]
        own = [(session, group) for session, group in places if session != self._agent]
        sessions, groups = frozenset(each for each, _ in own), frozenset(each for _, each in own)
        argv = tuple(_ask(top.cmdline, []) or [_ask(top.name, "")])
        environ, started = _ask(top.environ, dict[str, str]()), _ask(top.create_time, time.time())
        has_own_session = places[0] in own
        return [Branch(tuple(members), sessions, groups, is_orphan, has_own_session, argv, environ, started)]


async def signal_branches(branches: Sequence[Branch], signum: signal.Signals) -> None:
    """Signal all their processes. It goes by group too, which a fork since the scan cannot escape."""

    def send() -> None:
        for branch in branches:
            for group in branch.groups:
                with suppress(OSError):
                    os.killpg(group, signum)
            for member in branch.members:
                with suppress(psutil.Error, OSError):
                    if os.getpgid(member.pid) not in branch.groups:
                        member.send_signal(signum)

    await trio.to_thread.run_sync(send)


def script_in(argv: Sequence[str]) -> str | None:
    """The script of the first `sh -c SCRIPT` in a command line, whichever shell it names."""
    for program, flag, script in zip(argv, argv[1:], argv[2:], strict=False):
        if _SHELL.fullmatch(program) and _SCRIPT_FLAG.fullmatch(flag):
            return script
    return None


def _descend(top: int, children: Children, visited: set[int]) -> list[int]:
    """A process and its descendants, parents first, leaving out those that were visited."""
    found, waiting = [], [top]
    while waiting:
        if (pid := waiting.pop()) not in visited:
            visited.add(pid)
            if not is_claw_restart(_argv_of(pid)):
                found.append(pid)
                waiting += children(pid)
    return found


def _is_command(pid: int, agent: int) -> bool:
    """A few agents keep commands in their own session. There, a helper is what they talk to over stdin."""
    with suppress(OSError):
        if os.getsid(pid) != os.getsid(agent):
            return True
    stdin = _stream_of(pid, 0)
    is_talked_to = stdin is None or (stdin.startswith(("pipe:", "socket:")) and stdin != _stream_of(agent, 0))
    return not is_talked_to and script_in(_argv_of(pid)[:3]) is not None


def _pid_in_sandbox(pid: int) -> int | None:
    """A process's id in the namespace just below claw's, if it is in one."""
    with suppress(OSError):
        if ids := re.search(
            rb"^NSpid:\s+\d+\s+(\d+)", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE
        ):
            return int(ids[1])
    return None


def _stream_of(pid: int, descriptor: int) -> str | None:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/fd/{descriptor}")  # noqa: PTH115 - such as pipe:[12], which is no path
    return None


def _argv_of(pid: int) -> list[str]:
    return _ask(lambda: psutil.Process(pid).cmdline(), [])


def _ask(question: Callable[[], T], default: T) -> T:
    """The answer, or the default if the process has gone or keeps it private."""
    with suppress(psutil.Error, OSError):
        return question()
    return default
