"""Claude Code's stream-json messages, as far as claw reads and writes them."""

import base64
import mimetypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from claw.agents.decoding import decode, scrape
from claw.agents.jsonlines import UNREADABLE

MAX_IMAGE = 20 * 2**20  # bytes
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# Allows `ExitPlanMode`. It names the next mode, which must be the one in which Claude Code asks claw.
LEAVE_PLAN_MODE = {
    "behavior": "allow",
    "updatedPermissions": [{"type": "setMode", "mode": "default", "destination": "session"}],
}


class ContentBlock(Struct, frozen=True):
    """One part of a message: text, a tool call, or its result."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: Any = ""
    is_error: bool | None = None


class Usage(Struct, frozen=True):
    """The tokens that a turn or a message used."""

    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def all_input(self) -> int:
        parts = (self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens)
        return sum(part or 0 for part in parts)


class ModelMessage(Struct, frozen=True):
    """A message to or from the model, in the form of Anthropic's API."""

    id: str = ""
    content: list[ContentBlock] | str = ""
    usage: Usage | None = None


class Delta(Struct, frozen=True):
    """What a stream event adds to a message."""

    type: str = ""
    text: str = ""
    stop_reason: str | None = None


class StreamEvent(Struct, frozen=True):
    """One step in the writing of a message."""

    type: str = ""
    message: ModelMessage = ModelMessage()
    delta: Delta = Delta()
    usage: Usage | None = None


class McpMessage(Struct, frozen=True):
    """A JSON-RPC message for claw's own MCP server."""

    id: int | str | None = None
    method: str = ""
    params: dict[str, Any] = {}


class ControlRequest(Struct, frozen=True):
    """What Claude Code asks of claw. `can_use_tool` asks for permission to make a tool call."""

    subtype: str = ""
    tool_name: str = ""
    input: dict[str, Any] = {}
    message: McpMessage | str = ""  # of an `mcp_message`, or of an `elicitation`, which also has the rest
    mcp_server_name: str = ""
    requested_schema: Any = None
    url: str | None = None
    tool_use_id: str = ""  # of the call that `can_use_tool` is about


class ControlResponse(Struct, frozen=True):
    """Claude Code's reply to a request of claw's."""

    subtype: str = ""
    request_id: str = ""
    response: Any = None


class ToolOutcome(Struct, frozen=True, rename="camel"):
    """What a tool tells the program, as against the model. claw reads that of the to-do and edit tools."""

    task: Any = None
    tasks: Any = None
    success: Any = None
    type: Any = None  # "create" for a new file
    original_file: Any = None
    content: Any = None  # that was written; an edit has the rest instead
    old_string: Any = None
    new_string: Any = None
    replace_all: Any = None


class ModelTotals(Struct, frozen=True, rename="camel"):
    """What a result says of one of the models that were used."""

    cost: float = field(default=0.0, name="costUSD")
    context_window: int = 0


class Compaction(Struct, frozen=True):
    """What is left of the context after it was compacted."""

    post_tokens: int | None = None


class LimitWindow(Struct, frozen=True, rename="camel"):
    """One of a subscription's limits."""

    utilization: float | None = None  # from 0 to 1
    resets_at: float | None = None  # Unix time


class RateLimitInfo(LimitWindow, frozen=True, rename="camel"):
    """The limit that is nearest to being reached, and all the others."""

    status: str = ""
    rate_limit_type: str | None = None
    unified_windows: dict[str, LimitWindow] = {}


class SubAgentRetry(Struct, frozen=True):
    """A sub-agent's failed call to the model."""

    error_status: int | None = None
    error_category: str = ""


class Line(Struct, frozen=True):
    """Any line that Claude Code writes. Which fields it has depends on `type`."""

    type: str
    subtype: str = ""
    session_id: str = ""
    parent_tool_use_id: str | None = None  # set for a sub-agent
    user_message_uuids: list[str] | None = None
    command_uuid: str = ""
    state: str = ""
    model: str | None = None
    capabilities: list[str] = []
    event: StreamEvent = StreamEvent()
    message: ModelMessage | str = ""
    request_id: str = ""
    request: ControlRequest = ControlRequest()
    response: ControlResponse = ControlResponse()
    permission_mode: str | None = field(default=None, name="permissionMode")
    tool_use_result: ToolOutcome | list[Any] | str | None = None
    compact_metadata: Compaction | None = None
    compact_error: str | None = None
    rate_limit_info: RateLimitInfo | None = None
    error: Any = None
    error_status: int | None = None
    attempt: int = 0
    subagent_retry: SubAgentRetry | None = None
    result: str | None = None
    errors: list[str] = []
    is_error: bool = False
    terminal_reason: str | None = None
    api_error_status: int | None = None
    usage: Usage | None = None
    total_cost_usd: float | None = None  # of the whole thread, even across a resume
    model_usage: dict[str, ModelTotals] = field(default_factory=dict, name="modelUsage")
    model_usage_since_last_result: dict[str, ModelTotals] = {}

    @property
    def message_usage(self) -> Usage | None:
        return self.message.usage if isinstance(self.message, ModelMessage) else None

    @property
    def message_id(self) -> str:
        return self.message.id if isinstance(self.message, ModelMessage) else ""

    @property
    def blocks(self) -> list[ContentBlock]:
        content = self.message.content if isinstance(self.message, ModelMessage) else ""
        return content if isinstance(content, list) else []


def read_line(line: bytes) -> Line:
    """The line's message. Of an unreadable one, enough to end the turn or refuse the request."""
    try:
        message = decode(line, Line)
        if message.type == "control_request":  # a call must not be judged by a part of it
            return msgspec.json.decode(line, type=Line)
        return message
    except UNREADABLE:
        request_id = scrape(line, r'"request_id": ?"([^"]+)"')
        return Line(
            scrape(line, r'"type": ?"(result|control_request|control_response)"'),
            request_id=request_id,
            response=ControlResponse(request_id=request_id),
            is_error=bool(scrape(line, r'"is_error": ?(true)')),
        )


def prompt(uuid: str, text: str, images: list[dict[str, object]], *, is_command: bool = False) -> object:
    """A user's message.

    Without `client_composed`, "@/any/path" would send that file unasked, and "/clear" would run.
    """
    content = [*images, {"type": "text", "text": text}] if text.strip() else images or text
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": uuid, "client_composed": not is_command, "message": message}


def image_block(path: Path) -> dict[str, object]:
    """An image for a prompt, or a note that it cannot be sent. It reads the file, so call it in a thread."""
    kind = mimetypes.guess_type(path)[0]
    try:
        if kind in IMAGE_TYPES and path.stat().st_size <= MAX_IMAGE:
            data = base64.b64encode(path.read_bytes()).decode()
            return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
        problem = "is not a PNG, JPEG, GIF or WebP of at most 20 MiB"
    except OSError:
        problem = "could not be read"
    return {"type": "text", "text": f"[The image {path} {problem}.]"}


def control(request_id: str, subtype: str, fields: Mapping[str, object]) -> object:
    return {"type": "control_request", "request_id": request_id, "request": {"subtype": subtype, **fields}}


def consent(arguments: object = None) -> object:
    """Allow a tool call, with other arguments if they are given."""
    return {"behavior": "allow", **({"updatedInput": arguments} if arguments else {})}


def denial(reason: str, *, ends_turn: bool = False) -> object:
    return {"behavior": "deny", "message": reason, **({"interrupt": True} if ends_turn else {})}


def success(request_id: str, response: object) -> object:
    return _response(request_id, subtype="success", response=response)


def unsupported(request_id: str) -> object:
    return _response(request_id, subtype="error", error="Not supported")


def _response(request_id: str, **fields: object) -> object:
    return {"type": "control_response", "response": {"request_id": request_id, **fields}}
