"""The tool with which the assistant reads the text files that were attached in its thread."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import msgspec
import trio

from claw.agents.attached import text_of
from claw.core.turns import Tool, ToolResult, TurnRequest

READING_TOOL = "read_attachment"
PAGE = 20_000  # characters of one result

_DESCRIPTION = "Read a text file that the user attached. It reads no other file."
_SCHEMA = {
    "type": "object",
    "properties": {
        "path": {"type": "string", "description": "As the user's message gives it"},
        "offset": {"type": "integer", "description": "The first character; negative counts from the end"},
    },
    "required": ["path"],
}


class _Arguments(msgspec.Struct, frozen=True):
    """The arguments of a call."""

    path: str
    offset: int | None = None


def reading_tools(request: TurnRequest) -> tuple[Tool, ...]:
    """The tool, if the thread has a file to read."""
    tool = Tool(READING_TOOL, _DESCRIPTION, _SCHEMA, partial(_read, request.files))
    return (tool,) if request.files else ()


async def _read(files: tuple[Path, ...], raw: Mapping[str, object]) -> ToolResult:
    try:
        given = msgspec.convert(raw, _Arguments, strict=False)
    except msgspec.ValidationError as error:
        return ToolResult(f"Bad arguments: {error}.", ok=False)
    if Path(given.path) not in files:
        return ToolResult("That is no file of this conversation, or it has expired.", ok=False)
    return await trio.to_thread.run_sync(_page, Path(given.path), given.offset or 0)


def _page(path: Path, offset: int) -> ToolResult:
    try:
        text = text_of(path.read_bytes())
    except OSError:
        return ToolResult("The file is gone. Ask the user to send it again.", ok=False)
    if text is None:
        return ToolResult("It is not text. Hand it to a coding agent, if one is on offer.", ok=False)
    start = offset if offset >= 0 else max(0, len(text) + offset)
    end = start + PAGE
    more = f"\n[It has {len(text)} characters. The next offset is {end}.]" if end < len(text) else ""
    return ToolResult(text[start:end] + more or "[There is no text from there on.]")
