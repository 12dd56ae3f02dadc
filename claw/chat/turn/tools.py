"""The tools that claw offers the model. A new one is a function and an entry in `TOOLS`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import trio
from msgspec import Struct

from claw.chat.chat import Chat
from claw.chat.services import Services
from claw.config.settings import Project
from claw.core.files import MAX_FILES, FileRefused
from claw.core.inbound import Event
from claw.core.silence import Silence
from claw.core.turns import Tool, ToolResult, Workspace
from claw.delivery.durable import delete_copy

Arguments = Mapping[str, object]

MAX_COMMITS = 20  # in one turn
MAX_PROPOSALS = 10  # of schedules in one turn, with the calls that were mistaken


class ToolContext(Struct, frozen=True):
    """The turn that a tool is called in."""

    services: Services
    chat: Chat
    event: Event
    project: Project
    workspace: Workspace  # the project's, unless the turn only plans
    silence: Silence
    steers: Sequence[Event] = ()  # whose words have been added to the turn so far
    may_commit: bool = True  # false for a race's entrant, which may not propose a schedule either


class ToolSpec(Struct, frozen=True):
    """A tool as the model sees it, with its function. The function checks its own arguments."""

    description: str
    schema: Mapping[str, object]
    call: Callable[[ToolContext, Arguments], Awaitable[ToolResult]]
    calls_per_turn: int


async def _send_file(turn: ToolContext, arguments: Arguments) -> ToolResult:
    if not isinstance(path := arguments.get("path"), str) or not path.strip():
        return ToolResult("Give `path`, as a string.", ok=False)
    try:
        file = await turn.services.files.stage_for(turn.event, path, turn.workspace)
    except FileRefused as refusal:
        return ToolResult(turn.chat.explain_file(refusal), ok=False)
    try:
        await turn.services.store.retry(partial(turn.chat.reply, turn.event, file), after=turn.chat.key)
    except trio.Cancelled:  # the turn ended while the store was failing
        delete_copy(file)
        raise
    return ToolResult(f"{file.name} is on its way to the user.")


async def _commit(turn: ToolContext, arguments: Arguments) -> ToolResult:
    from claw.chat.workflow.commit import commit_for_agent  # most turns never need it
    from claw.chat.workflow.job import Work

    if not isinstance(message := arguments.get("message"), str) or not message.strip():
        return ToolResult("Give `message`, as a string.", ok=False)
    if not turn.may_commit:
        return ToolResult("Leave your changes uncommitted. The user will look at them first.", ok=False)
    if turn.workspace.level not in ("develop", "full"):
        return ToolResult("At this access level, only the user commits. Tell them to send /commit.", ok=False)
    with turn.silence.paused():  # hooks may take long
        return await commit_for_agent(
            Work(turn.services, turn.chat, turn.event, turn.project), message, turn.steers
        )


async def _propose_schedule(turn: ToolContext, arguments: Arguments) -> ToolResult:
    from claw.chat.schedules.proposals import propose  # most turns never need it

    return await propose(turn, arguments)


_SCHEDULE_ARGUMENTS = {
    "task": "What to do at that time, in the user's language. It runs in a new thread, so it must stand "
    "alone. Leave the time out.",
    "cron": "To repeat: minute, hour, day, month and weekday, such as `0 9 * * 1-5`",
    "delay": "To run once after a while, such as `30s`, `10m`, `1h30m` or `2d`",
    "at": "To run once at a 24-hour time: `15:00` (the next one), `today 15:00`, `tomorrow 15:00`, "
    "`+2d 15:00`, `friday 15:00`, `next week friday 15:00`, `12-31 15:00` or `2030-12-31 15:00`",
    "time_zone": "An IANA name. Only if the user names a zone",
}

# A thread cannot gain a tool later, so even one that needs a higher access level is always offered.
TOOLS = {
    "send_file": ToolSpec(
        "Send a file or an image to the user's chat. The user cannot open paths on this machine, so call "
        "this when they ask for a file, a chart or a report. The file must be inside the workspace.",
        {
            "type": "object",
            "properties": {"path": {"type": "string", "description": "Absolute, or from the workspace"}},
            "required": ["path"],
            "additionalProperties": False,
        },
        _send_file,
        MAX_FILES,
    ),
    "commit": ToolSpec(
        "Commit the files that were changed in this chat, with the user's Git identity and hooks. Call it "
        "only when the user asks for a commit. Use it in place of `git commit`, since `.git` is read-only.",
        {
            "type": "object",
            "properties": {"message": {"type": "string", "description": "The whole commit message"}},
            "required": ["message"],
            "additionalProperties": False,
        },
        _commit,
        MAX_COMMITS,
    ),
    "propose_schedule": ToolSpec(
        "Propose a task that runs later or regularly, and answers in this chat. Call it when the user asks "
        "for that or for a reminder: no other timer reaches them. They confirm it in the chat. Give exactly "
        "one of `cron`, `delay` and `at`. Times are the user's own, so you need not know the date or zone.",
        {
            "type": "object",
            "properties": {
                name: {"type": "string", "description": about} for name, about in _SCHEDULE_ARGUMENTS.items()
            },
            "required": ["task"],
            "additionalProperties": False,
        },
        _propose_schedule,
        MAX_PROPOSALS,
    ),
}


def tools_for(turn: ToolContext) -> tuple[Tool, ...]:
    """The tools, bound to one turn."""
    calls = dict.fromkeys(TOOLS, 0)

    async def call(name: str, arguments: Arguments) -> ToolResult:
        spec = TOOLS[name]
        calls[name] += 1
        if calls[name] > spec.calls_per_turn:
            return ToolResult(f"{name} takes {spec.calls_per_turn} calls a turn. Tell the user.", ok=False)
        return await spec.call(turn, arguments)

    return tuple(
        Tool(name, spec.description, spec.schema, partial(call, name)) for name, spec in TOOLS.items()
    )
