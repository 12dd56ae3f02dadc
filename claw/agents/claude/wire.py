"""Claude Code's stream-json messages, as far as claw reads and writes them."""

import base64
import mimetypes
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from claw.agents.decoding import decode, scrape
from claw.agents.jsonlines import UNREADABLE

MAX_IMAGE = 20 * 2**20  # bytes
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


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
    """The tokens that a turn used."""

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


class ControlRequest(Struct, frozen=True):
    """What Claude Code asks of claw. `can_use_tool` asks for permission to make a tool call."""

    subtype: str = ""
    tool_name: str = ""
    input: dict[str, Any] = {}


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
        return Line(
            scrape(line, r'"type": ?"(result|control_request|control_response)"'),
            request_id=scrape(line, r'"request_id": ?"([^"]+)"'),
            is_error=bool(scrape(line, r'"is_error": ?(true)')),
        )


def prompt(uuid: str, text: str, images: list[dict[str, object]]) -> object:
    """A user's message.

    Without `client_composed`, "@/any/path" would send that file unasked, and "/clear" would run.
    """
    content = [*images, {"type": "text", "text": text}] if text.strip() else images or text
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": uuid, "client_composed": True, "message": message}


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


def control(subtype: str, **fields: object) -> object:
    return {"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **fields}}


def permission_reply(request_id: str, refusal: str | None, arguments: object = None) -> object:
    """Deny a tool call for that reason, or allow it if there is none, with other arguments if given."""
    allowed = {"behavior": "allow", **({"updatedInput": arguments} if arguments else {})}
    decision = {"behavior": "deny", "message": refusal} if refusal else allowed
    return _response(request_id, subtype="success", response=decision)


def unsupported(request_id: str) -> object:
    return _response(request_id, subtype="error", error="Not supported")


def _response(request_id: str, **fields: object) -> object:
    return {"type": "control_response", "response": {"request_id": request_id, **fields}}
