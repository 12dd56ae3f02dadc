"""The Chat Completions format: what is sent, and a reply folded from its chunks."""

import uuid
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from claw.core.turns import Tool

Json = dict[str, Any]


class Function(Struct):
    name: str | None = None
    arguments: str | None = None


class CallPart(Struct):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Json | None = None


class Delta(Struct):
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[CallPart] | None = None


class Choice(Struct):
    delta: Delta | None = None
    message: Delta | None = None  # from a service that ignores `stream`
    finish_reason: str | None = None


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Problem(Struct):
    message: str | None = None
    code: str | int | None = None


class Chunk(Struct):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Problem | str | None = None


class Call(Struct):
    id: str
    name: str = ""
    arguments: str = ""
    extra_content: Json | None = None


class Reply:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.usage = Usage()
        self.finished = False
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._by_index: dict[int | None, Call] = {}

    @property
    def text(self) -> str:
        return "".join(self._text)

    def take(self, chunk: Chunk) -> str:
        """The text that the chunk adds."""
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
        """Thinking models want their reasoning, or its signature, back with their calls."""
        calls = [
            {"id": call.id, "type": "function", "function": Function(call.name, call.arguments or "{}")}
            | ({"extra_content": call.extra_content} if call.extra_content else {})
            for call in self.calls
        ]
        message = {"role": "assistant", "content": self.text, "tool_calls": calls}
        reasoning = "".join(self._reasoning)
        return {**message, "reasoning_content": reasoning} if reasoning else message

    def _take_part(self, part: CallPart) -> None:
        call, function = self._by_index.get(part.index), part.function or Function()
        if call is None or (
            function.name and part.id and part.id != call.id
        ):  # some services number no calls
            call = self._by_index[part.index] = Call(part.id or f"call_{uuid.uuid4().hex[:24]}")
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
