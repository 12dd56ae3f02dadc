"""The Chat Completions format: what is sent, and a reply put together from its chunks."""

import uuid
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from claw.core.turns import Tool

Json = dict[str, Any]


class Function(Struct):
    """A tool's name and arguments, or a piece of them."""

    name: str | None = None
    arguments: str | None = None


class ToolCallPart(Struct):
    """A piece of a tool call."""

    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Json | None = None


class Delta(Struct):
    """What a chunk adds to the reply."""

    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[ToolCallPart] | None = None


class Choice(Struct):
    """One of the replies in a chunk. claw asks for only one."""

    delta: Delta | None = None
    message: Delta | None = None  # from a service that ignores `stream`
    finish_reason: str | None = None


class Usage(Struct):
    """The tokens that a model call used."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class ErrorBody(Struct):
    """An error, as the service reports it."""

    message: str | None = None
    code: str | int | None = None


class Chunk(Struct):
    """One event of a streamed reply, or a whole reply that was not streamed."""

    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: ErrorBody | str | None = None


class ToolCall(Struct):
    """A tool call, put together from its pieces."""

    id: str
    name: str = ""
    arguments: str = ""
    extra_content: Json | None = None


class Completion:
    """The model's reply, put together from its chunks."""

    def __init__(self) -> None:
        self.calls: list[ToolCall] = []
        self.usage = Usage()
        self.finished = False
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._by_index: dict[int | None, ToolCall] = {}

    @property
    def text(self) -> str:
        return "".join(self._text)

    def take(self, chunk: Chunk) -> str:
        """Add a chunk, and return the text that it brings."""
        self.usage = chunk.usage or self.usage
        choice = chunk.choices[0] if chunk.choices else Choice()
        delta = choice.delta or choice.message or Delta()
        self.finished |= bool(choice.finish_reason or choice.message)
        self._text.append(delta.content or "")
        self._reasoning.append(delta.reasoning_content or "")
        for part in delta.tool_calls or ():
            self._take_part(part)
        return delta.content or ""

    def as_message(self) -> Json:
        """The reply for the next request. Thinking models want their reasoning, or its signature, back."""
        calls = [
            {"id": call.id, "type": "function", "function": Function(call.name, call.arguments or "{}")}
            | ({"extra_content": call.extra_content} if call.extra_content else {})
            for call in self.calls
        ]
        message = {"role": "assistant", "content": self.text, "tool_calls": calls}
        reasoning = "".join(self._reasoning)
        return {**message, "reasoning_content": reasoning} if reasoning else message

    def _take_part(self, part: ToolCallPart) -> None:
        call, function = self._by_index.get(part.index), part.function or Function()
        # Some services do not number their calls, so a new name and id also begin a new one.
        if call is None or (function.name and part.id and part.id != call.id):
            call = self._by_index[part.index] = ToolCall(part.id or f"call_{uuid.uuid4().hex[:24]}")
            self.calls.append(call)
        call.name = function.name or call.name
        call.arguments += function.arguments or ""
        call.extra_content = part.extra_content or call.extra_content


def encode_request(model: str, messages: Sequence[Json], tools: Sequence[Tool]) -> bytes:
    body: Json = {"model": model, "messages": messages, "stream": True}
    if tools:  # an empty list is refused
        functions = ({"name": t.name, "description": t.description, "parameters": t.schema} for t in tools)
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    return msgspec.json.encode(body)
