"""The tools that claw offers the model. A new one is a function and a row in `TOOLS`."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import trio
from msgspec import Struct

from claw.chat.chat import Chat
from claw.core.files import MAX_FILES, FileRefused
from claw.core.inbound import Message
from claw.core.turns import Tool, ToolResult
from claw.delivery.outbox import delete_copy
from claw.store.database import persist

Arguments = Mapping[str, object]


async def _send_file(chat: Chat, work: Message, arguments: Arguments) -> ToolResult:
    if not isinstance(path := arguments.get("path"), str) or not path.strip():
        return ToolResult("Give `path`, as a string.", ok=False)
    try:
        file = await chat.files.stage(path, await persist(lambda: chat.workspace))
    except FileRefused as refusal:
        return ToolResult(chat.explain_file(refusal), ok=False)
    try:
        await persist(partial(chat.reply, work, file))
    except trio.Cancelled:  # the turn ended while the store was failing
        delete_copy(file)
        raise
    return ToolResult(f"{file.name} is on its way to the user.")


class Row(Struct, frozen=True):
    description: str
    schema: Mapping[str, object]
    call: Callable[[Chat, Message, Arguments], Awaitable[ToolResult]]
    calls_per_turn: int


TOOLS = {
    "send_file": Row(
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
}


def tools_for(chat: Chat, work: Message) -> tuple[Tool, ...]:
    """The tools, bound to one turn."""
    calls = dict.fromkeys(TOOLS, 0)

    async def call(name: str, arguments: Arguments) -> ToolResult:
        row = TOOLS[name]
        calls[name] += 1
        if calls[name] > row.calls_per_turn:
            return ToolResult(f"{name} takes {row.calls_per_turn} calls a turn. Tell the user.", ok=False)
        return await row.call(chat, work, arguments)

    return tuple(Tool(name, row.description, row.schema, partial(call, name)) for name, row in TOOLS.items())
