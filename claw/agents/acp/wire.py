"""The parts of ACP that claw reads and writes."""

import base64
import mimetypes
import re
from typing import Any

from msgspec import Struct

from claw.agents.details import fit_for_chat
from claw.agents.rpc import RpcError
from claw.core.turns import AgentError, Failure, TurnRequest

VERSION = 1
AUTH_REQUIRED = -32000

_CAUSES = (
    (r"\b401\b|unauthori[sz]ed|authentication|api.key", Failure.SIGNED_OUT),
    (r"\b429\b|rate.limit", Failure.RATE_LIMITED),
    (r"context.(length|window)|prompt is too long", Failure.CONTEXT_FULL),
)


class Wire(Struct, frozen=True, rename="camel"):
    pass


class PromptAbilities(Wire, frozen=True):
    image: bool = False


class Abilities(Wire, frozen=True):
    load_session: bool = False
    prompt_capabilities: PromptAbilities = PromptAbilities()
    session_capabilities: dict[str, Any] = {}


class Identity(Wire, frozen=True):
    version: str = ""


class Greeting(Wire, frozen=True):
    agent_capabilities: Abilities = Abilities()
    agent_info: Identity | None = None


class Setting(Wire, frozen=True):
    id: str
    category: str | None = None
    current_value: Any = ""


class Opened(Wire, frozen=True):
    session_id: str = ""
    config_options: list[Setting] | None = None


class Usage(Wire, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class Ending(Wire, frozen=True):
    stop_reason: str = ""
    usage: Usage | None = None


class Location(Wire, frozen=True):
    path: str


class Text(Wire, frozen=True):
    text: str = ""


class Output(Wire, frozen=True):
    content: Text = Text()
    path: str = ""  # the rest is of a diff
    old_text: str | None = None
    new_text: str = ""


class Update(Wire, frozen=True):
    """A piece of a message, or whatever has changed about a tool call."""

    session_update: str = ""
    message_id: str | None = None
    tool_call_id: str = ""
    kind: str | None = None
    title: str | None = None
    status: str | None = None
    locations: list[Location] | None = None
    content: Text | list[Output] | None = None
    raw_input: Any = None


class Notice(Wire, frozen=True):
    session_id: str
    update: Update


class Choice(Wire, frozen=True):
    option_id: str
    kind: str


class Petition(Wire, frozen=True):
    session_id: str
    tool_call: Update
    options: list[Choice]

    def reply(self, *, granted: bool) -> object:
        """Never "always": the next turn may have fewer rights."""
        for choice in self.options:
            if choice.kind == ("allow_once" if granted else "reject_once"):
                return {"outcome": {"outcome": "selected", "optionId": choice.option_id}}
        return WITHDRAWN


WITHDRAWN = {"outcome": {"outcome": "cancelled"}}


def prompt_blocks(request: TurnRequest, abilities: Abilities) -> list[dict[str, str]]:
    """It reads the images, so it blocks."""
    # OpenCode takes a leading slash for a command of its own, even after white space.
    shield = "\N{WORD JOINER}" if request.prompt.lstrip().startswith("/") else ""
    blocks = [{"type": "text", "text": shield + request.prompt}]
    for path in request.images:
        if not abilities.prompt_capabilities.image:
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
    """Nearly all failures share one code, so only their text tells them apart."""
    if error.code == AUTH_REQUIRED:
        return AgentError(Failure.SIGNED_OUT)
    causes = (failure for pattern, failure in _CAUSES if re.search(pattern, error.message, re.IGNORECASE))
    failure = next(causes, Failure.MODEL_ERROR)
    detail = fit_for_chat(error.message.removeprefix("Internal error: "))
    return AgentError(failure, "" if failure is Failure.SIGNED_OUT else detail)
