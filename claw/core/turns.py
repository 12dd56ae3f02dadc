"""The seam between claw and a coding agent: what a turn asks for, and what it reports."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal, NoReturn, Protocol, cast

from msgspec import Struct
from msgspec.structs import replace

from claw.core.access import AccessLevel, Obstacle, SandboxPolicy
from claw.core.inquiries import Ask
from claw.core.usage import ContextUsage, Cost, RateLimits

BUILTIN = "builtin"  # the Codex of the settings, as against a profile named codex
ASSISTANT = "assistant"
# The id of a thread of Codex or Claude Code.
THREAD_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Sandbox = Literal["read-only", "workspace-write", "danger-full-access"]

SANDBOX_AT: Mapping[AccessLevel, Sandbox] = {
    "read": "read-only",
    "edit": "workspace-write",
    "develop": "workspace-write",
    "full": "danger-full-access",
}
_LEVEL_OF: Mapping[Sandbox, AccessLevel] = {
    "read-only": "read",
    "workspace-write": "edit",
    "danger-full-access": "full",
}


class Workspace(Struct, frozen=True):
    """Where an agent works, and what it may touch."""

    folder: Path
    sandbox: Sandbox = "workspace-write"
    network: bool = False
    extra_folders: tuple[Path, ...] = ()
    # The level that the config file or the chat has chosen. Set it with `at`. Without one, `sandbox`,
    # `network` and a profile's `allow` decide, and claw's own sandbox only hides.
    access: AccessLevel | None = None

    @property
    def level(self) -> AccessLevel:
        """The chosen level, or else the one that is nearest to `sandbox`."""
        return self.access or _LEVEL_OF[self.sandbox]

    def at(self, level: AccessLevel) -> "Workspace":
        """The same folders at that level, with `sandbox` and `network` to match."""
        return replace(self, access=level, sandbox=SANDBOX_AT[level], network=level in ("develop", "full"))


class ToolResult(Struct, frozen=True):
    """What a tool's call gives back to the model."""

    text: str
    ok: bool = True


class Tool(Struct, frozen=True):
    """Something of claw's that the model may call. A call runs inside the turn, and is cancelled with it.

    A thread cannot gain a tool later, so every turn offers the same ones. Nobody has checked the arguments.
    """

    name: str
    description: str
    schema: Mapping[str, object]  # JSON Schema of the arguments
    call: Callable[[Mapping[str, object]], Awaitable[ToolResult]]


class Brief(Struct, frozen=True):
    """What the main agent may add when it hands a task to a profile."""

    mode: Literal["run", "analyze", "edit", "review", "debug"] = "run"
    working_dir: str = ""  # unchecked; it must turn out to be inside the workspace
    context_files: tuple[str, ...] = ()
    extra_instructions: str = ""
    timeout: float | None = None  # seconds; the profile's own comes first


class Permission(Struct, frozen=True):
    """Something that the agent may do only with a person's consent."""

    kind: Literal["command", "file", "tool"]
    subject: str  # exactly what would happen, uncut: the command, the diff, or a tool's name and arguments
    folder: str = ""  # where a command would run
    reason: str = ""  # in the model's words
    in_sandbox: bool = False  # a command that stays in the sandbox even if it is approved


# "thread" also covers the same request for the rest of the thread. It is never saved in an agent's settings.
Consent = Literal["once", "thread", "deny"]


class _Unanswered(str):
    """The type of `UNANSWERED`."""


# Nobody answered in time. It equals "deny", so an agent that does not test for it with `is` still refuses.
UNANSWERED = cast(Consent, _Unanswered("deny"))

# Runs inside the turn, and is cancelled with it or when the agent withdraws the request. Calls may overlap.
Approve = Callable[[Permission], Awaitable[Consent]]

# Adds words to a running turn. False means that the agent certainly did not take them, so they may be queued.
Steer = Callable[[str], Awaitable[bool]]


WhyEnded = Literal["too_old", "too_many", "turn_stopped", "agent_closed", "agent_died", "shutdown"]


class CommandsEnded(Struct, frozen=True):
    """A thread's background commands were ended, and not at anybody's request."""

    labels: tuple[str, ...]  # as a `BackgroundCommand`'s
    why: WhyEnded


# What a turn is for, and what its prompt then holds.
Purpose = Literal[
    "task",
    "plan",  # a task, which the agent only plans. The workspace is read-only, and the answer is the plan
    # Only an agent that `HasOwnCommands` gets the rest, and only those that it has listed.
    "compact",  # a hint on what to keep, or nothing
    "review",  # what to review; nothing means the uncommitted changes
    "command",  # the argument of `TurnRequest.command`
]


class TurnRequest(Struct, frozen=True):
    """All that an agent is given for one turn."""

    prompt: str
    workspace: Workspace
    thread: str | None = None  # None starts a new one
    model: str | None = None  # None is the agent's own default
    images: tuple[Path, ...] = ()
    tools: tuple[Tool, ...] = ()
    brief: Brief | None = None
    toolless: bool = False  # the model can only talk: no command, file, search or sub-agent
    unlisted: bool = False  # a new thread is a discussion's, and no `recent_threads` is to show it
    output_schema: Mapping[str, object] | None = None  # a strict JSON Schema; a hint, which nobody enforces
    approve: Approve | None = None  # None refuses whatever needs consent
    # Takes each late message: one that the thread says after this turn and before the next. It never raises.
    on_afterword: Callable[[str], None] | None = None
    # Holds from this turn until the thread's next. It never raises. Without it, nobody would hear of a
    # background command again, so none is kept.
    on_commands_ended: Callable[[CommandsEnded], None] | None = None
    # The attached ones, which the prompt names and the agent must be able to read.
    files: tuple[Path, ...] = ()
    # claw's registry of agents fills in these two, from the settings and the workspace.
    policy: SandboxPolicy | None = None  # None adds no limit to those of the workspace
    allow_tools: tuple[str, ...] = ()  # MCP tools that need no consent, as patterns for `lists_tool`
    purpose: Purpose = "task"
    command: str = ""  # the name of one of the agent's own commands
    effort: str | None = None  # how hard the model reasons; None is the agent's own default
    ask: Ask | None = None  # None leaves the agent's questions unanswered
    # Takes the turn's whole count of tokens, soon after a turn that reported only a part. It never raises.
    on_recount: Callable[["TokenUsage"], None] | None = None
    is_untrusted: bool = False  # a stranger wrote a part of the prompt, so it gets no `allow_tools`

    @property
    def is_confined(self) -> bool:
        """Whether a sandbox limits the turn's writes and network, and does not only hide."""
        return self.policy is not None and not self.policy.only_hides


class TurnStarted(Struct, frozen=True):
    """The agent has the prompt. From here on `thread` can be resumed."""

    thread: str
    model: str
    steer: Steer | None = None  # any task may call it, even after the turn


class TextDelta(Struct, frozen=True):
    """More of one message. A message that is cut short, by a retry for one, is followed by `TextDropped`."""

    item: str
    text: str


class TextDropped(Struct, frozen=True):
    """The agent has taken back a message that it had begun."""

    item: str


class Remark(Struct, frozen=True):
    """A whole message, meant to be read now, while the turn goes on."""

    text: str


class Commentary(Struct, frozen=True):
    """A whole message that the model said to the user on its way, and that the answer leaves out.

    A chat puts these before the answer. A caller that wants only the conclusion ignores them.
    """

    text: str


class ToolActivity(Struct, frozen=True):
    """The present state of one tool call. It replaces any earlier event for the same item."""

    item: str
    kind: Literal["command", "file", "search", "tool"]
    label: str  # the command, the paths, the query or the tool's name
    status: Literal["running", "done", "failed"]
    detail: str = ""  # the end of the output, or the diff
    cut: Literal["", "start", "end"] = ""  # the part of a long `detail` that is left out
    reason: Literal["", "denied", "interrupted"] = ""  # why it counts as failed, if it did not fail by itself


class TokenUsage(Struct, frozen=True, omit_defaults=True):
    """The tokens that this turn has used so far."""

    input: int
    output: int
    is_partial: bool = False  # the agent has left out some of the turn's calls to the model


class Todo(Struct, frozen=True):
    """One item of an agent's to-do list."""

    text: str
    status: Literal["pending", "running", "done"]


class Todos(Struct, frozen=True):
    """The agent's whole to-do list. It replaces any earlier one."""

    items: tuple[Todo, ...]


class Planned(Struct, frozen=True):
    """Although it was given a task, the agent has only planned it. Its answer is the plan, to be approved."""


class Working(Struct, frozen=True):
    """A sign of life with nothing to show, such as reasoning or a sub-agent's progress."""


class Retrying(Struct, frozen=True):
    """A call to the model failed, and the agent will try again by itself. It is no sign of life."""

    cause: str = ""  # a short phrase, as an `AgentError`'s detail
    is_rate_limit: bool = False  # the service answered, and asked the agent to wait


class Blocked(Struct, frozen=True):
    """The agent was kept from something. `subject` is anybody's text: fit for the chat, but not for a log.

    | kind | subject |
    |---|---|
    | read | a hidden path |
    | write | a path outside the writable folders, or empty if that is not known |
    | protected | a path among Git's hooks and config, or the agents' settings |
    | moved | such a path that the turn created, and that claw has renamed by adding `MOVED_SUFFIX` |
    | network | a host, or empty if that is not known |
    | model_host | a host that the agent itself asked for, in a turn that then failed or stalled |
    | socket | a Unix socket's path, or empty if that is not known |
    | command | a command that needed consent, with nobody to ask |
    | tool | such an MCP tool, as `SERVER/TOOL` |
    """

    kind: Literal["read", "write", "protected", "moved", "network", "model_host", "socket", "command", "tool"]
    subject: str = ""


MOVED_SUFFIX = ".blocked"


class LevelRefused(Struct, frozen=True):
    """claw cannot hold the agent to the chosen level, so it gets only what its profile's `allow` grants."""

    level: AccessLevel
    obstacle: Obstacle


TurnEvent = (
    TurnStarted
    | TextDelta
    | TextDropped
    | Remark
    | Commentary
    | ToolActivity
    | TokenUsage
    | Working
    | Retrying
    | Blocked
    | LevelRefused
    | Todos
    | Planned
    | ContextUsage
    | Cost
    | RateLimits
)
Emit = Callable[[TurnEvent], None]


class Failure(StrEnum):
    """Why a turn failed. Each has a phrase of the same name in `claw.texts`."""

    NOT_INSTALLED = auto()
    CANNOT_START = auto()
    SIGNED_OUT = auto()
    RATE_LIMITED = auto()
    CONTEXT_FULL = auto()
    MODEL_ERROR = auto()
    AGENT_DIED = auto()
    THREAD_GONE = auto()  # raised before the prompt reaches the agent
    THREAD_BUSY = auto()
    FOLDER_GONE = auto()
    PROMPT_TOO_LONG = auto()
    SILENT = auto()
    MODEL_UNREACHABLE = auto()
    MODEL_NOT_FOUND = auto()
    MODEL_BUSY = auto()  # the service is overloaded, whatever this account has used
    MODEL_REFUSED = auto()  # by a policy, so the same request would fail again
    SPEND_LIMIT = auto()  # unlike a rate limit, it does not soon pass
    THREAD_BUDGET = auto()
    CANNOT_CONFINE = auto()  # the turn may run only in a sandbox; `detail` is an `Obstacle`'s value
    # Of profiles and the assistant. The chat's notice names the agent, and `detail` the cause.
    NO_SUCH_AGENT = auto()  # unknown or disabled
    BAD_FOLDER = auto()
    COMMAND_FAILED = auto()
    TIMED_OUT = auto()
    ARGUMENT_TOO_LONG = auto()
    STEP_REFUSED = auto()  # the agent gave up at a step that a `Blocked` has reported


class AgentError(Exception):
    """A turn failed. `detail` is a short phrase that is fit for the chat, but not for a log."""

    def __init__(self, failure: Failure, detail: str = "", *, resets_at: float | None = None) -> None:
        super().__init__(failure)
        self.failure = failure
        self.detail = detail
        self.resets_at = resets_at  # the Unix time at which a limit that it met is lifted, if the agent said


class ThreadFacts(Struct, frozen=True):
    """What an agent knows of one of its threads."""

    id: str
    folder: Path  # where it works
    title: str = ""  # anybody's words, of any length
    used_at: float = 0.0  # Unix time


class Resumption(Struct, frozen=True):
    """How a terminal continues a thread."""

    folder: Path
    argv: tuple[str, ...]
    variables: Mapping[str, str]  # those that say where the agent keeps its threads; never a secret


class Agent(Protocol):
    """A coding agent, which serves all chats. What only some agents can do is in `claw.core.capabilities`."""

    @property
    def trouble(self) -> Failure | None:
        """Why a turn would fail right now, if that is known."""

    async def serve(self) -> NoReturn:
        """Own the agent's processes. Once cancelled, it leaves none behind, within two seconds."""

    async def run_turn(self, request: TurnRequest, emit: Emit) -> str:
        """Return the answer, which may be empty, or raise `AgentError`. `emit` runs in the caller's task.

        Cancelling it stops the turn: by the time it unwinds, which takes two seconds at most, no model call,
        command or sub-agent of the thread still runs.
        """


class Agents(Protocol):
    """Every agent that a turn can run on. A profile's is made when it is first asked for."""

    @property
    def main(self) -> str:
        """The name of the agent that takes `ai` messages: `ASSISTANT` if there is one, else `BUILTIN`."""

    def named(self, name: str) -> Agent:
        """By one of those two names, or an enabled profile's own. Raises `AgentError`."""

    def reads_only(self, name: str) -> bool:
        """Whether a `read-only` workspace really keeps that agent from writing. False for an unknown name."""

    def troubles(self) -> Mapping[str, Failure | None]:
        """Of the main agent, and of each other one that is in use."""

    async def serve(self) -> NoReturn:
        """Own all of their processes."""


class Runner(Protocol):
    """A released name, kept for programs that import it. claw itself uses `claw.core.pool.TurnPool`."""

    def slot(
        self, on_wait: Callable[[int], None], *, background: bool = False
    ) -> AbstractAsyncContextManager[None]:
        """Hold one of the turn slots. If none is free, `on_wait` is told the place in line, from 1.

        Where there are several slots, `background` claims together always leave one to the others.
        """

    @property
    def agents(self) -> Agents:
        """They all share the slots. Only a turn needs one."""
