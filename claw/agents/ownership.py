"""Which thread each command under an agent's process belongs to. It is given scans, and does no I/O.

Most processes work for one thread at a time, which settles it. Codex's works for many, and names the thread
in each command's environment. Only a command that has erased that name has to be judged by circumstance.
"""

import math
import re
import shlex
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import trio

from claw.agents.labels import command_label
from claw.core.recent import Recent
from claw.core.turns import CommandsEnded, WhyEnded
from claw.system.process_tree import Branch, script_in

MAX_LABEL = 200  # characters
CALL_LAG = 1.0  # seconds by which word of a tool call may come after its process shows
MAX_TOOL_CALLS = 64  # the last ones of a turn, which may show whose an unmarked command is
# What precedes the quoted command, in the script with which Claude Code or Codex restores the user's shell.
_WRAPPER = re.compile(r"source .*? && eval |__CODEX_SNAPSHOT.*?\nexec '[^'\n]*' -l?c ", re.DOTALL)
# The scripts of Gemini CLI and Kimi Code, which hold the command unquoted.
_PLAIN_WRAPPER = re.compile(
    r"shopt .*?_bgpids_file\"' EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code|cd '[^']*' && (.*)", re.DOTALL
)
# Part of the script with which Codex reads the user's login shell.
_READS_LOGIN_SHELL = "__codex_snapshot_command()"

Listener = Callable[[CommandsEnded], None]
ThreadNamedIn = Callable[[Mapping[str, str]], str | None]  # reads a command's environment


@dataclass(eq=False)
class Command:
    """A command, followed from scan to scan. While it is ended, it may fall into several branches."""

    branches: list[Branch]  # as last seen
    top: Branch  # as last seen while its first process ran
    started: float  # Trio time
    owners: frozenset[str]  # several only if it cannot be told which of these threads started it
    seen_at: float  # Trio time of the first scan that showed it
    used_tools: set[str] = field(default_factory=set)  # those of several owners that had, by then
    stopped_by: set[str] = field(default_factory=set)  # it is ended once all its owners have asked
    is_background: bool = False  # it has detached itself, or has outlived a turn
    ending: WhyEnded | None = None  # why claw is ending it
    has_survived: bool = False  # an attempt to end it

    @property
    def label(self) -> str:
        """A chat sees no arguments of what may be another chat's command."""
        label = label_of(self.top.argv)
        return label if len(self.owners) == 1 else PurePath(label.split()[0]).name


class Ownership:
    """The commands under one process of an agent, and the threads that have used the process."""

    def __init__(self, thread_named_in: ThreadNamedIn | None = None) -> None:
        self.commands: list[Command] = []
        self.listeners = Recent[str, Listener | None]()  # by thread; those with commands are never forgotten
        self.in_turn: set[str] = set()
        self.is_scan_due = False  # a command of a running turn has just finished
        self._tool_calls: dict[str, deque[str]] = {}  # labels, kept until the first scan after their turn
        self._last_thread = ""
        self._thread_named_in = thread_named_in
        self._seen_at = Recent[str, float]()  # when each thread last had a command, in Trio time

    def begin_turn(self, thread: str, listener: Listener | None) -> None:
        self.in_turn.add(thread)
        self.listeners[thread], self._last_thread = listener, thread

    def note_tool_call(self, thread: str, label: str) -> None:
        self._tool_calls.setdefault(thread, deque(maxlen=MAX_TOOL_CALLS)).append(label)

    def unscanned(self) -> set[str]:
        """The idle threads that have used a tool since the last scan."""
        return self._tool_calls.keys() - self.in_turn

    def commands_of(self, thread: str | None) -> list[Command]:
        """All that are or may be the thread's. None stands for any thread."""
        return [command for command in self.commands if thread is None or thread in command.owners]

    def last_ran(self, thread: str | None) -> float:
        """When a scan last found a command of the thread's, or of any thread's, in Trio time."""
        times = self._seen_at.values() if thread is None else [self._seen_at.get(thread, -math.inf)]
        return max(times, default=-math.inf)

    def update(
        self, branches: Sequence[Branch], covered: Collection[str] = (), *, has_died: bool = False
    ) -> list[Command]:
        """Take a scan, and return the commands that have gone. `covered` was `unscanned` when it began."""
        by_member = {each: old for old in self.commands for part in old.branches for each in part.members}
        by_session = {each: old for old in self.commands for part in old.branches for each in part.sessions}
        found: dict[Command, list[Branch]] = {}
        for branch in branches:
            known = [*map(by_member.get, branch.members), *map(by_session.get, branch.sessions)]
            if (command := next(filter(None, known), None)) is None:
                if not self._is_agents_own(branch, has_died=has_died):
                    found[self._first_seen(branch)] = [branch]
            elif command.ending or has_died or branch.members[0] == command.top.members[0]:
                found.setdefault(command, []).append(branch)
            else:  # what a command has left behind is a command of its own
                found[replace(command, top=branch, stopped_by=set(command.stopped_by))] = [branch]
        gone = [command for command in self.commands if command not in found]
        self.commands = list(found)
        for command, parts in found.items():
            self._follow(command, parts)
        for thread in set(covered) - self.in_turn:
            self._tool_calls.pop(thread, None)
        return gone

    def count_orphans_as_background(self) -> None:
        """Even during their turn. Not for a turn that is being stopped, whose command leaves some briefly."""
        for command in self.commands:
            command.is_background |= command.top.is_orphan and not command.ending

    def _is_agents_own(self, branch: Branch, *, has_died: bool) -> bool:
        """Whether the agent runs it for itself, though it looks like a command.

        Codex reads the login shell for each new thread, in a session of its own and with no thread's name,
        and that may outlast a quick turn. A command may have erased the name too, but only a tool starts one.
        """
        if has_died and not branch.has_own_session:  # a dead agent's helpers are orphans too
            return True
        if not self._thread_named_in or branch.is_orphan or self._thread_named_in(branch.environ):
            return False
        return not self._tool_calls or _READS_LOGIN_SHELL in (script_in(branch.argv) or "")

    def _first_seen(self, branch: Branch) -> Command:
        """Unless it names its thread, it may be that of any thread that has worked since the last scan."""
        named = self._thread_named_in and self._thread_named_in(branch.environ)
        working = self.in_turn.union(self._tool_calls)
        with_commands = {owner for command in self.commands for owner in command.owners}
        owners = {named} if named else working or with_commands or {self._last_thread}
        started = trio.current_time() - max(0, time.time() - branch.started)
        return Command([], branch, started, frozenset(owners), seen_at=trio.current_time())

    def _narrow_owners(self, command: Command) -> None:
        """Keep the threads that typed its arguments, or else those that had used any tool by its start."""
        arguments = label_of(command.top.argv).split(maxsplit=1)[-1]
        words = re.compile(rf"(?<![\w.-]){re.escape(arguments)}(?![\w.-])")
        calls = {thread: self._tool_calls[thread] for thread in command.owners if thread in self._tool_calls}
        if typed := frozenset(thread for thread in calls if any(map(words.search, calls[thread]))):
            command.owners = typed
        elif trio.current_time() < command.seen_at + CALL_LAG:
            command.used_tools.update(calls)
        else:
            command.owners = frozenset(command.used_tools or calls) & command.owners or command.owners

    def _follow(self, command: Command, branches: list[Branch]) -> None:
        command.branches = branches
        for branch in branches:
            # It may have gone on to another program. One that is exiting has lost its command line.
            if branch.members[0] == command.top.members[0] and any(branch.argv) and not command.ending:
                command.top = branch
        if len(command.owners) > 1:
            self._narrow_owners(command)
        command.is_background |= not command.owners & self.in_turn
        for owner in command.owners:
            self._seen_at[owner], self.listeners[owner] = trio.current_time(), self.listeners.get(owner)


def label_of(argv: Sequence[str]) -> str:
    """A command line as the model wrote it, without the sandbox and shells that the agent put around it."""
    text = argv[-1] if "copilot-detached-supervisor" in argv else script_in(argv) or _line_of(argv)
    if wrapper := _WRAPPER.match(text):
        text = text[wrapper.end() :][: MAX_LABEL * 10]
        lexer = shlex.shlex(text, posix=True)
        lexer.whitespace_split = True
        with suppress(ValueError):  # a long one has lost its closing quote
            text = lexer.read_token() or text
    elif wrapper := _PLAIN_WRAPPER.fullmatch(text):
        text = wrapper[1] or wrapper[2] or text
    text = command_label(text)  # the model may have started a shell of its own
    text = " ".join(text[: MAX_LABEL * 10].split()).encode(errors="replace").decode() or "?"
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"


def _line_of(argv: Sequence[str]) -> str:
    """The arguments as one line, or only the script if they start a shell, whatever its other options."""
    quoted = shlex.join(word[: MAX_LABEL * 10] for word in argv[:MAX_LABEL])
    return " ".join(argv) if quoted.startswith(script := command_label(quoted)) else script
