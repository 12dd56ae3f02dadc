"""What a script sees and returns, and the default script."""

from __future__ import annotations

import json
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tests.fakes.model.roundtable import play, roundtable_request

Json = dict[str, Any]
Api = Literal["responses", "messages", "chat", "gemini"]

MODEL = "mock-model"
EXPLANATION = (
    "Let me look into that."  # what the model says before a tool call, unless a script has other words
)


@dataclass(frozen=True)
class Request:
    """One model call, with the parts a script usually wants already picked out."""

    api: Api
    headers: Mapping[str, str]  # names in lower case
    body: Json = field(repr=False)
    prompt: str  # the last user message
    tool_output: str | None  # the latest tool result since that message
    tools: tuple[str, ...]  # names of the tools on offer
    images: int  # images in the last user message
    received: float = field(default_factory=time.monotonic)
    # Set when the client hung up before the reply was complete.
    abandoned: threading.Event = field(default_factory=threading.Event, repr=False)


class Unstreamed(str):
    """A chunk that Codex gets only in the finished message."""


@dataclass(frozen=True)
class Say:
    """Answer with text: one delta per chunk, `delay` seconds apart."""

    chunks: Sequence[str]  # a plain string is one chunk
    delay: float = 0.0
    end: Literal["finish", "hang", "drop"] = "finish"


@dataclass(frozen=True)
class Call:
    """Explain, and in the same reply ask the agent to run one of its tools, as real models do."""

    name: str  # "namespace.tool" for a namespaced Codex tool
    arguments: Json | str  # a string is the input of a free-form Codex tool
    explanation: str = EXPLANATION  # empty for a call without a word


@dataclass(frozen=True)
class Fail:
    """Answer with an HTTP error; `kind` overrides the error type in the body."""

    status: int
    kind: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    message: str = ""


Reply = Say | Call | Fail
Script = Callable[[Request], Reply | None]

_MARKER = re.compile(r"\[\[(say|plan|stream|hang|drop|http|shell|escalate|tool)(?::(.*?))?\]\]", re.S)


def shell(request: Request, command: str, *, escalate: bool = False, explanation: str = EXPLANATION) -> Reply:
    """Call whichever shell tool the requesting agent offers."""
    extra = {"sandbox_permissions": "require_escalated", "justification": "scripted"}
    arguments = {"cmd": command, **(extra if escalate else {})}
    if "exec_command" in request.tools:
        return Call("exec_command", arguments, explanation)
    if "exec" in request.tools:  # Codex's newer models reach their tools through JavaScript
        return Call("exec", f"text((await tools.exec_command({json.dumps(arguments)})).output)", explanation)
    for name in ("Bash", "bash", "run_shell_command"):
        if name in request.tools:
            return Call(name, {"command": command, "description": "scripted"}, explanation)
    return Say("no shell tool on offer")


def codex_limit_headers(percent: float, resets_at: int) -> dict[str, str]:
    """How OpenAI tells Codex of a five-hour limit. They are for `ModelMock.headers`, or a `Fail`."""
    facts = {"used-percent": percent, "window-minutes": 300, "reset-at": resets_at}
    return {f"x-codex-primary-{name}": str(value) for name, value in facts.items()}


def by_marker(request: Request) -> Reply:
    """The default script; the module docstring lists the markers."""
    markers = _MARKER.findall(request.prompt)
    if (frame := roundtable_request(request.prompt)) and ("phase" in frame or not markers):
        return Say(play(frame, request.api))
    if request.tool_output is not None:
        return Say(f"tool said: {request.tool_output}")
    if not markers:
        return Say(f"echo: {request.prompt}")
    name, argument = markers[-1]
    match name:
        case "say":
            return Say(argument)
        case "plan":
            return Say(
                ["<proposed_plan>\n", argument, "\n</proposed_plan>"]
                if request.api == "responses"
                else argument
            )
        case "stream":
            count, _, delay = argument.partition(":")
            return Say([f"t{i} " for i in range(int(count))], float(delay or 0))
        case "hang":
            return Say([], end="hang")
        case "drop":
            return Say("partial ", end="drop")
        case "http":
            return Fail(int(argument))
        case "tool":
            tool, _, arguments = argument.partition(" ")
            return Call(tool, json.loads(arguments or "{}"))
        case _:
            return shell(request, argument, escalate=name == "escalate")
