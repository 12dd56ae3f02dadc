"""Background commands: keeping them between turns, listing them, ending them, and saying that they ended.

claw goes by the processes that the system shows, whether or not the agent knows of them. It scans them after
each command and each turn that used a tool, before it ends or closes anything, and every few seconds while a
command runs.
"""

import math
import signal
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple, NoReturn

import trio

from claw.agents.blocked import reporting_refused_hosts
from claw.agents.ownership import Command, Listener, Ownership, ThreadNamedIn
from claw.core.capabilities import BackgroundCommand, StopReport
from claw.core.supervision import Wakeup
from claw.core.turns import (
    AgentError,
    CommandsEnded,
    Emit,
    Failure,
    ToolActivity,
    TurnEvent,
    TurnRequest,
    TurnStarted,
    WhyEnded,
)
from claw.system.process import CLOSE_WAIT, Child
from claw.system.process_tree import Scan, signal_branches
from claw.system.supervisor import TERM_GRACE

MAX_AGE = 12 * 3600.0  # seconds that a background command is kept
# Threads of one agent that may have background commands, since each may hold a process of up to 500 MB.
# A thread counts once for each process that has some, so each run of a `cli` profile counts.
MAX_KEPT = 10
SCAN_EVERY = 5.0  # seconds, while a command runs
REPORT_DELAY = 3.0  # seconds in which a /stop may take over the report of what its cancelled turn ended
KILL_LIMIT = 1.0  # seconds; a process that outlasts it is a survivor
KILL_SCAN_EVERY = 0.01  # seconds

RunTurn = Callable[[TurnRequest, Emit], Awaitable[str]]


class _Ended(NamedTuple):
    """A command that claw has ended, and that one thread's chat has yet to hear of."""

    thread: str
    listener: Listener | None
    label: str
    why: WhyEnded
    at: float  # Trio time


class CommandKeeper:
    """Keeps track of the commands under all of one agent's processes. `serve` applies the limits.

    Whatever holds a process open asks `last_ran` before it closes it for being idle.
    """

    def __init__(self) -> None:
        self._open: dict[Child, Ownership] = {}
        self._unreported: list[_Ended] = []
        self._busy: list[str] = []  # threads in a turn or in `stop`, whose report has to wait
        self._closing: WhyEnded | None = None
        self._has_seen_all = True  # no process can have escaped notice so far
        self._changed = Wakeup()

    async def serve(self, *others: Callable[[], Awaitable[object]]) -> NoReturn:
        """Also run the tasks that own the processes, so that what ends with them is still reported."""
        try:
            async with trio.open_nursery() as nursery:
                for other in others:
                    nursery.start_soon(other)
                while True:
                    await self._check_up()
                    has_work = self._unreported or any(each.commands for each in self._open.values())
                    with trio.move_on_after(SCAN_EVERY if has_work else math.inf):
                        await self._changed.wait()
        finally:
            self._report(delay=0)
        raise AssertionError("only cancellation ends the loop")

    async def run_turn(
        self,
        child: Child,
        run: RunTurn,
        request: TurnRequest,
        emit: Emit,
        thread_named_in: ThreadNamedIn | None = None,
    ) -> str:
        """Run a turn in that process. If it is cancelled, all of the thread's commands are ended.

        Otherwise nothing is awaited after `run`, so that no stop or crash finds the answer still here.
        """
        ownership, thread = self._watch(child, thread_named_in), request.thread or ""
        if ownership.unscanned():
            await self._scan([child])

        def note(event: TurnEvent) -> None:
            nonlocal thread
            if isinstance(event, TurnStarted) and not thread:
                self._begin_turn(ownership, thread := event.thread, request.on_commands_ended)
            elif isinstance(event, ToolActivity):
                self._note_tool_call(ownership, thread, event)
            emit(event)

        if thread in ownership.in_turn:
            raise AgentError(Failure.THREAD_BUSY)
        if thread:
            self._begin_turn(ownership, thread, request.on_commands_ended)
        try:
            with reporting_refused_hosts(child, request, note) as watch:
                return await run(request, watch)
        except AgentError:
            raise
        except BaseException:
            with trio.CancelScope(shield=True):
                await self._end_thread(thread, "turn_stopped")
            self._blame_stop(thread)
            raise
        finally:
            if thread:
                self._busy.remove(thread)
                ownership.in_turn.remove(thread)
            if self._unreported or ownership.commands_of(thread) or ownership.unscanned():
                self._changed.ring()

    def note_command(self, thread: str, label: str) -> None:
        """The thread has run a command that no event of a turn shows, such as a sub-agent's."""
        for child in self._children_of(thread):
            self._open[child].note_tool_call(thread, label)
            if self._open[child].unscanned():
                self._changed.ring()

    def listing(self, thread: str) -> list[BackgroundCommand]:
        """The thread's background commands as last seen, oldest first."""
        now = trio.current_time()
        commands = [each for each in self._commands_of(thread) if each.is_background]
        return [BackgroundCommand(each.label, now - each.started) for each in commands]

    def threads_with_commands(self, child: Child | None) -> set[str]:
        """Those that have commands under the process, or may have because their last turn is unscanned."""
        if not (ownership := child and self._open.get(child)):
            return set()
        return ownership.unscanned().union(*(command.owners for command in ownership.commands))

    async def catch_up(self) -> None:
        """Make the scans that are due, so that `threads_with_commands` is exact."""
        await self._scan([child for child, ownership in self._open.items() if ownership.unscanned()])

    async def last_ran(self, child: Child, thread: str | None = None) -> float:
        """When a command last ran under the process, for one thread or any: now, or an earlier Trio time."""
        await self._scan([child])
        return self._open[child].last_ran(thread) if child in self._open else -math.inf

    def expect_stop(self, thread: str) -> None:
        """The agent is about to end the thread's commands, so those that go did not finish by themselves."""
        self._doom(self._commands_of(thread), thread, "turn_stopped")

    async def stop(self, thread: str, ask_agent: Callable[[], Awaitable[None]] | None = None) -> StopReport:
        """End an idle thread's commands at its chat's request. `ask_agent` lets the agent go first."""
        if any(thread in ownership.in_turn for ownership in self._open.values()):
            return StopReport(is_complete=False)
        children = self._children_of(thread)
        watched = [self._open[child] for child in children]
        self._busy.append(thread)
        try:
            if ask_agent:
                await self._scan(child for child in children if thread in self.threads_with_commands(child))
                self.expect_stop(thread)
                await ask_agent()
            await self._end_thread(thread, "turn_stopped")
        finally:
            self._busy.remove(thread)
        ended = [each for each in self._unreported if each.thread == thread]
        self._unreported = [each for each in self._unreported if each.thread != thread]
        left = [command.label for ownership in watched for command in ownership.commands_of(thread)]
        return StopReport(tuple(each.label for each in ended), tuple(left), self._has_seen_all)

    async def let_go(self, thread: str) -> None:
        """End a thread's commands because its agent has to close the thread. Its chat is told."""
        await self._end_thread(thread, "agent_closed")
        for ownership in self._open.values():
            if thread not in ownership.in_turn and not ownership.commands_of(thread):
                ownership.listeners.pop(thread, None)  # so that a later /stop has nothing to scan

    async def end_all(self, why: WhyEnded) -> None:
        """End every background command, tell the chats, and keep none from now on."""
        self._closing = why
        await self._check_up()

    def _watch(self, child: Child, thread_named_in: ThreadNamedIn | None) -> Ownership:
        if child.closed.is_set():
            return Ownership()  # its turn is about to fail
        if child not in self._open:
            self._open[child], child.on_closed = Ownership(thread_named_in), partial(self._on_closed, child)
        return self._open[child]

    def _begin_turn(self, ownership: Ownership, thread: str, listener: Listener | None) -> None:
        self._busy.append(thread)
        ownership.begin_turn(thread, listener)
        for child in self._children_of(thread):
            self._open[child].listeners[thread] = listener

    def _note_tool_call(self, ownership: Ownership, thread: str, call: ToolActivity) -> None:
        ownership.note_tool_call(thread, call.label)
        if call.kind == "command" and call.status != "running":
            ownership.is_scan_due = True
            self._changed.ring()

    async def _check_up(self) -> None:
        """Scan where a command may run, end those that may not be kept, and tell the chats."""
        due = [
            child
            for child, each in self._open.items()
            if self._closing or each.commands or each.is_scan_due or each.unscanned()
        ]
        await self._scan(due)
        for ownership in self._open.values():
            ownership.count_orphans_as_background()
        self._apply_limits()
        await self._kill(due)
        self._report(delay=0 if self._closing else REPORT_DELAY)

    def _apply_limits(self) -> None:
        holdings: dict[tuple[Child, frozenset[str]], list[Command]] = defaultdict(list)
        for child, ownership in self._open.items():
            for command in ownership.commands:
                if not command.is_background or command.ending or command.has_survived:
                    continue
                is_unwanted = self._closing or not any(map(ownership.listeners.get, command.owners))
                if is_unwanted and not command.owners & ownership.in_turn:
                    command.ending = self._closing or "agent_closed"
                elif trio.current_time() - command.started >= MAX_AGE:
                    command.ending = "too_old"
                else:
                    holdings[child, command.owners].append(command)
        oldest_first = sorted(holdings.values(), key=lambda commands: max(each.started for each in commands))
        for commands in oldest_first[:-MAX_KEPT]:
            for command in commands:
                command.ending = "too_many"

    async def _end_thread(self, thread: str, why: WhyEnded) -> None:
        children = self._children_of(thread)
        await self._scan(children)
        await self._kill(children, lambda: self._doom(self._commands_of(thread), thread, why))

    def _doom(self, commands: Iterable[Command], thread: str, why: WhyEnded) -> None:
        for command in commands:
            command.stopped_by.add(thread)
            if command.owners <= command.stopped_by:
                command.ending = command.ending or why

    async def _kill(self, children: list[Child], doom_more: Callable[[], None] = lambda: None) -> None:
        """Signal the commands that are `ending`, until a scan no longer shows them or time is up."""
        began, asked = trio.current_time(), set[Command]()
        while True:
            doom_more()  # a command may start another as it goes
            watched = [self._open[child] for child in children if child in self._open]
            if not (doomed := [each for ownership in watched for each in ownership.commands if each.ending]):
                return
            elapsed = trio.current_time() - began
            is_forced = bool(asked) and elapsed > TERM_GRACE
            branches = [part for each in doomed if is_forced or each not in asked for part in each.branches]
            await signal_branches(branches, signal.SIGKILL if is_forced else signal.SIGTERM)
            asked.update(doomed)
            await trio.sleep(KILL_SCAN_EVERY)
            await self._scan(children)
            if is_forced and elapsed > KILL_LIMIT:
                break
        for command in doomed:
            command.ending, command.has_survived = None, True

    async def _scan(self, children: Iterable[Child]) -> None:
        for child in children:
            if ownership := self._open.get(child):
                covered, ownership.is_scan_due = ownership.unscanned(), False
                scan = await child.tree.scan()
                if child.is_closing or child.has_died:  # so `_on_closed` accounts for all that goes
                    with trio.move_on_after(CLOSE_WAIT):
                        await child.closed.wait()
                else:
                    self._take(ownership, scan, None, covered)

    def _take(
        self, ownership: Ownership, scan: Scan, why: WhyEnded | None, covered: Collection[str] = ()
    ) -> None:
        """Take in a scan. A command that has gone finished by itself, unless there is a reason `why` not."""
        self._has_seen_all &= scan.is_complete
        had_commands = bool(ownership.commands)
        for command in ownership.update(scan.branches, covered, has_died=why == "agent_died"):
            if command.is_background and (reason := command.ending or why):
                for owner in command.owners:
                    listener = ownership.listeners.get(owner)
                    self._unreported.append(
                        _Ended(owner, listener, command.label, reason, trio.current_time())
                    )
                self._changed.ring()
        if ownership.commands and not had_commands:
            self._changed.ring()

    def _on_closed(self, child: Child, before: Scan, after: Scan) -> None:
        ownership = self._open.pop(child)
        self._take(ownership, before, "agent_died" if child.has_died else None)
        if child.has_died:
            ownership.count_orphans_as_background()
        self._take(ownership, after, "agent_died" if child.has_died else "agent_closed")
        self._has_seen_all &= not ownership.commands

    def _blame_stop(self, thread: str) -> None:
        """An agent may close its process to stop a turn. A /stop should still get to report what ended."""
        self._unreported = [
            each._replace(why="turn_stopped") if (each.thread, each.why) == (thread, "agent_closed") else each
            for each in self._unreported
        ]

    def _report(self, delay: float) -> None:
        """Tell each chat what has ended, in one notice for each thread and reason."""
        notices: dict[tuple[Listener | None, WhyEnded], list[str]] = defaultdict(list)
        unreported, self._unreported = self._unreported, []
        for each in unreported:
            may_be_claimed = each.why == "turn_stopped" and trio.current_time() < each.at + delay
            if delay and (may_be_claimed or each.thread in self._busy):
                self._unreported.append(each)
            else:
                why = self._closing if self._closing and each.why == "turn_stopped" else each.why
                notices[each.listener, why].append(each.label)
        for (listener, why), labels in notices.items():
            if listener:
                listener(CommandsEnded(tuple(labels), why))

    def _children_of(self, thread: str) -> list[Child]:
        return [child for child, ownership in self._open.items() if thread in ownership.listeners]

    def _commands_of(self, thread: str) -> list[Command]:
        commands = (command for each in self._open.values() for command in each.commands_of(thread))
        return sorted(commands, key=lambda command: command.started)


class KeepsCommands:
    """The base of the agents that run commands. It `ListsCommands`, `EndsCommands` and `EndsAllCommands`."""

    def __init__(self) -> None:
        self._commands = CommandKeeper()

    def background_commands(self, thread: str) -> list[BackgroundCommand]:
        return self._commands.listing(thread)

    async def end_commands(self, thread: str) -> StopReport:
        return await self._commands.stop(thread)

    async def end_all_commands(self, why: WhyEnded) -> None:
        await self._commands.end_all(why)


class IdleTimer:
    """Times how long a process or a thread has been idle. It is not idle while one of its commands runs."""

    def __init__(self) -> None:
        self.deadline = math.inf  # Trio time; infinite while the timer is stopped
        self._seconds = 0.0
        self._sleep = trio.CancelScope()

    def start(self, seconds: float) -> None:
        self._seconds = seconds
        self._set(trio.current_time() + seconds)

    def stop(self) -> None:
        self._set(math.inf)

    def expire(self) -> None:
        """Let the time be up now."""
        self._set(trio.current_time())

    async def wait(self, last_ran: Callable[[], Awaitable[float]]) -> None:
        """Return once time is up, and no command has run for as long. `last_ran` is a `CommandKeeper`'s."""
        while True:
            with trio.CancelScope(deadline=self.deadline) as self._sleep:
                await trio.sleep_forever()
            deadline = self.deadline
            needed_until = await last_ran() + self._seconds
            if self.deadline == deadline <= trio.current_time():  # no turn has come meanwhile
                if needed_until <= trio.current_time():
                    return
                self.deadline = needed_until

    def _set(self, deadline: float) -> None:
        self.deadline = self._sleep.deadline = deadline
