"""The parts of ACP that claw reads and writes."""

import base64
import mimetypes
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from claw.agents.model_errors import classify, error_for
from claw.agents.reporting import MAX_ERROR, message_in
from claw.agents.rpc import RpcError
from claw.core.turns import AgentError, Failure, TurnRequest

VERSION = 1
AUTH_REQUIRED = -32000
NOT_FOUND = -32002
INTERNAL_ERROR = -32603

_STATUS = re.compile(r"(?:^|\b(?:HTTP|status|code|error)\W{1,3})([45]\d\d)\b", re.IGNORECASE)
# For an error whose status is lost or tells nothing. Gemini gives a wrong key as 400.
_CAUSES = (
    (r"cannot connect|connection error|fetch failed|ECONNREFUSED|ENOTFOUND", Failure.MODEL_UNREACHABLE),
    (r"\b401\b|unauthori[sz]ed|authentication|api.key", Failure.SIGNED_OUT),
    (r"\b429\b|rate.limit", Failure.RATE_LIMITED),
    (r"context.(length|window)", Failure.CONTEXT_FULL),
    (r"\b402\b", Failure.SPEND_LIMIT),
    (r"\b(503|529)\b|overloaded", Failure.MODEL_BUSY),
    (r"\bmodel\b.{0,120}\bnot (found|configured)", Failure.MODEL_NOT_FOUND),
)
_WAIT = re.compile(r"(?:retry|try again|resets?) (?:in|after) ((?:\d[\d.]{0,9} ?[a-z]+,? ?)+)", re.IGNORECASE)
_WAIT_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|[dhms])")
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Wire(Struct, frozen=True, rename="camel"):
    """The base of the messages. Unknown fields are skipped, so alone it stands for any object."""


class PromptCapabilities(Wire, frozen=True):
    """What a prompt may hold, apart from text."""

    image: bool = False


class McpCapabilities(Wire, frozen=True):
    """How the agent can reach an MCP server, apart from starting it."""

    http: bool = False


class Capabilities(Wire, frozen=True):
    """Which optional parts of the protocol the agent has."""

    load_session: bool = False
    prompt_capabilities: PromptCapabilities = PromptCapabilities()
    mcp_capabilities: McpCapabilities = McpCapabilities()
    session_capabilities: dict[str, Any] = {}


class AgentInfo(Wire, frozen=True):
    """What the agent says about itself."""

    name: str = ""
    version: str = ""


class InitializeReply(Wire, frozen=True):
    """The reply to `initialize`."""

    agent_capabilities: Capabilities = Capabilities()
    agent_info: AgentInfo | None = None


class Choice(Wire, frozen=True):
    """One of the values that a setting offers, or a group of them."""

    value: str = ""
    name: str = ""
    description: str | None = None
    options: "list[Choice]" = []


class ConfigOption(Wire, frozen=True):
    """One of a session's settings, such as its model."""

    id: str
    category: str | None = None
    current_value: Any = ""
    options: list[Choice] = []


class Mode(Wire, frozen=True):
    """One of the modes that a session offers."""

    id: str
    description: str | None = None


class Modes(Wire, frozen=True):
    """A session's modes, as the protocol listed them before it had config options."""

    current_mode_id: str = ""
    available_modes: list[Mode] = []


class Model(Wire, frozen=True):
    """One of the models that a session offers."""

    model_id: str
    name: str = ""


class Models(Wire, frozen=True):
    """A session's models, as the protocol listed them before it had config options."""

    current_model_id: str = ""
    available_models: list[Model] = []


class SessionReply(Wire, frozen=True):
    """The reply to a request that opens a session, or changes one of its settings."""

    session_id: str = ""
    config_options: list[ConfigOption] | None = None
    modes: Modes | None = None
    models: Models | None = None


class ListedSession(Wire, frozen=True):
    """One of the sessions in the agent's history."""

    session_id: str
    title: str | None = None


class SessionList(Wire, frozen=True):
    """One page of the reply to `session/list`."""

    sessions: list[ListedSession] = []
    next_cursor: str | None = None


class Usage(Wire, frozen=True):
    """The tokens that a turn used."""

    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    thought_tokens: int | None = None

    @property
    def whole(self) -> "Usage":
        """With the cached input and the reasoning, which some agents count apart."""
        if self.total_tokens <= self.input_tokens + self.output_tokens:
            return self
        output = self.output_tokens + (self.thought_tokens or 0)
        return Usage(max(self.total_tokens - output, self.input_tokens), output)

    def since(self, before: "Usage") -> "Usage":
        return Usage(
            max(self.input_tokens - before.input_tokens, 0), max(self.output_tokens - before.output_tokens, 0)
        )


class PromptReply(Wire, frozen=True):
    """The reply to `session/prompt`, which ends the turn."""

    stop_reason: str = ""
    usage: Usage | None = None


class Location(Wire, frozen=True):
    """A file that a tool call touches."""

    path: str


class TextContent(Wire, frozen=True):
    """A piece of text."""

    text: str = ""


class ToolOutput(Wire, frozen=True):
    """What a tool call produced: text, or a diff."""

    content: TextContent = TextContent()
    path: str = ""  # the rest is of a diff
    old_text: str | None = None
    new_text: str = ""


class Money(Wire, frozen=True):
    """What a session has cost so far."""

    amount: float
    currency: str = "USD"


class PlanEntry(Wire, frozen=True):
    """One item of a to-do list."""

    content: str
    status: str = ""


class CommandInput(Wire, frozen=True):
    """What a command takes."""

    hint: str | None = None


class CommandSource(Wire, frozen=True):
    """Where a command comes from, as Qwen tells it."""

    source: str = ""
    source_label: str = ""


class Command(Wire, frozen=True):
    """One of the commands and skills that a session lists."""

    name: str
    description: str | None = None
    input: CommandInput | None = None
    meta: CommandSource | None = msgspec.field(default=None, name="_meta")

    @property
    def is_marked_built_in(self) -> bool:
        return self.meta is not None and self.meta.source == "builtin-command"


class Origin(Wire, frozen=True):
    """Where an update comes from, and what else Qwen and Gemini add to it."""

    parent_tool_call_id: str | None = None
    tool_name: Any = None
    usage: Usage | None = None  # of one call to the model
    qwen_interaction_kind: Any = None
    gemini: Any = msgspec.field(default=None, name="gemini-cli")


class Update(Wire, frozen=True):
    """A piece of a message, or whatever has changed about a tool call or the session."""

    session_update: str = ""
    message_id: str | None = None
    tool_call_id: str = ""
    kind: str | None = None
    title: str | None = None
    status: str | None = None
    locations: list[Location] | None = None
    content: TextContent | list[ToolOutput] | None = None
    raw_input: Any = None
    raw_output: Any = None
    entries: list[PlanEntry] | None = None
    available_commands: list[Command] | None = None
    used: int = 0  # tokens of the context
    size: int = 0
    cost: Money | None = None
    meta: Origin | None = msgspec.field(default=None, name="_meta")

    @property
    def is_from_sub_agent(self) -> bool:
        """Whether it is a sub-agent's, whose words are for the model that started it."""
        return bool(self.meta and self.meta.parent_tool_call_id)


class Notification(Wire, frozen=True):
    """The parameters of `session/update`."""

    session_id: str
    update: Update


class PermissionOption(Wire, frozen=True):
    """One of the answers that a request for permission offers."""

    option_id: str
    kind: str


class ApprovalRequest(Wire, frozen=True):
    """The parameters of `session/request_permission`."""

    session_id: str
    tool_call: Update
    options: list[PermissionOption]

    @property
    def offers_several_answers(self) -> bool:
        return sum(choice.kind == "allow_once" for choice in self.options) > 1

    def reply(self, *, granted: bool) -> Mapping[str, object]:
        """The answer to send. It is never "always", since the next turn may have fewer rights."""
        for choice in self.options:
            if choice.kind == ("allow_once" if granted else "reject_once"):
                return {"outcome": {"outcome": "selected", "optionId": choice.option_id}}
        return CANCELLED


CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Elicitation(Wire, frozen=True):
    """The parameters of `elicitation/create`: a form for the user."""

    session_id: str
    message: str = ""
    mode: str = "form"
    tool_call_id: str | None = None
    requested_schema: Any = None
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")


NOT_FILLED_IN = {"action": "cancel"}


class FileRequest(Wire, frozen=True):
    """The parameters of `fs/read_text_file` and `fs/write_text_file`."""

    session_id: str
    path: str
    content: str | None = None  # to write


def place(folder: Path, servers: list[dict[str, object]]) -> dict[str, object]:
    """The parameters that say where a session works, and with which MCP servers."""
    return {"cwd": str(folder), "mcpServers": servers}


def text_block(text: str, command: str = "") -> dict[str, str]:
    """A prompt's text, or with `command`, that command of the agent's with the text as its argument."""
    if command:
        return {"type": "text", "text": f"/{command} {text}".rstrip()}
    # Agents take a leading slash for a command of their own, even after white space. Gemini takes $ too.
    prefix = "\N{WORD JOINER}" if text.lstrip().startswith(("/", "$")) else ""
    return {"type": "text", "text": prefix + text}


def image_blocks(request: TurnRequest, capabilities: Capabilities) -> list[dict[str, str]]:
    """The rest of a `session/prompt`. It reads the images, so call it in a thread."""
    blocks = []
    for path in request.images:
        if not capabilities.prompt_capabilities.image:
            blocks.append({"type": "resource_link", "uri": path.absolute().as_uri(), "name": path.name})
            continue
        try:
            data = base64.b64encode(path.read_bytes()).decode()
        except OSError:
            blocks.append({"type": "text", "text": f"The image {path.name} could not be read."})
        else:
            kind = mimetypes.guess_type(path)[0] or f"image/{path.suffix[1:].lower()}"
            blocks.append({"type": "image", "mimeType": kind, "data": data})
    return blocks


def failure_of(error: RpcError) -> AgentError:
    """An error in claw's terms. Nearly all share one code, so only their text tells them apart."""
    if error.code == AUTH_REQUIRED:
        return AgentError(Failure.SIGNED_OUT)
    message, cause = (
        message_in(error.message).removeprefix("Internal error").lstrip(": "),
        message_in(error.data),
    )
    text = ": ".join(filter(None, (message, "" if cause in message else cause))) or error.message
    if 400 <= error.code < 600 and str(error.code) not in text:  # Gemini's code is the model's HTTP status
        text = f"{error.code} {text}"
    return failure_from(text)


def failure_from(text: str) -> AgentError:
    """The failure that an agent's own words describe."""
    text = text[:MAX_ERROR]
    status = _STATUS.search(text)
    failure = classify(int(status[1]) if status else None, text)
    if failure is Failure.MODEL_ERROR:
        causes = (cause for pattern, cause in _CAUSES if re.search(pattern, text, re.IGNORECASE))
        failure = next(causes, failure)
    error = error_for(failure, text)
    if failure in (Failure.RATE_LIMITED, Failure.SPEND_LIMIT) and (wait := _WAIT.search(text)):
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in _WAIT_PART.findall(wait[1].lower()))
        error.resets_at = time.time() + seconds if seconds else None
    return error
