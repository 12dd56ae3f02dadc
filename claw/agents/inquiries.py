"""What the live agents share in asking a person: a series of questions, and an MCP server's form."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from claw.core.inquiries import Ask, Inquiry, NoResponse, Option, Response
from claw.core.log import log

MAX_IN_SERIES = 20  # questions in one request; a longer form is declined

# What the model is told in place of an answer.
WHY_NO_RESPONSE: Mapping[NoResponse, str] = {
    "timed_out": (
        "Nobody answered in time. The user did not refuse, and may be away. Go on only if a safe default "
        "exists, and say what you assumed. Otherwise end your turn with the question."
    ),
    "skipped": "The user skipped this question. Use your own judgement, and say what you assumed.",
    "secret": (
        "This was not asked, because secrets must not be sent through chat. Tell the user how to set it "
        "on the machine instead."
    ),
    "nobody": "Nobody can be asked during this turn. If you need an answer, end your turn with the question.",
}

_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase)|secret|(api|private|access)[ _-]?key|token$|密码|密钥", re.IGNORECASE
)


async def ask_in_turn(ask: Ask | None, inquiries: Sequence[Inquiry]) -> list[Response | NoResponse]:
    """Ask one after another. Once nobody has answered, the rest would only wait as long again."""
    results: list[Response | NoResponse] = []
    for inquiry in inquiries:
        if results and results[-1] in ("timed_out", "nobody"):
            results.append(results[-1])
        else:
            results.append(await _ask(ask, inquiry) if len(results) < MAX_IN_SERIES else "nobody")
    return results


def for_model(result: Response | NoResponse) -> str:
    """An answer as the model reads it. The brackets show that the words are not the user's."""
    return result.text if isinstance(result, Response) else f"[No answer. {WHY_NO_RESPONSE[result]}]"


async def _ask(ask: Ask | None, inquiry: Inquiry) -> Response | NoResponse:
    try:
        return await ask(inquiry) if ask else "nobody"
    except Exception:
        log.exception("a question failed")
        return "nobody"


class _Option(Struct, frozen=True):
    """One of the answers that a question offers."""

    label: str
    description: str | None = None


class _Question(Struct, frozen=True, rename="camel"):
    """One question, as the tools of claw, Claude Code and Qwen Code all take it."""

    question: Annotated[str, Meta(pattern=r"\S")]
    options: list[_Option | str] | None = None  # models often give only the labels
    multi_select: bool | None = None

    @property
    def inquiry(self) -> Inquiry:
        options = tuple(
            Option(each) if isinstance(each, str) else Option(each.label, each.description or "")
            for each in self.options or ()
        )
        return Inquiry(self.question, options, takes_several=bool(options and self.multi_select))


class _Arguments(Struct, frozen=True):
    """The arguments of a call."""

    questions: Annotated[list[_Question], Meta(min_length=1, max_length=MAX_IN_SERIES)]


def inquiries_in(arguments: object) -> list[Inquiry]:
    """The questions in a model's call of a tool that asks. Raises `msgspec.ValidationError`."""
    return [each.inquiry for each in msgspec.convert(arguments, _Arguments).questions]


class _Constant(Struct, frozen=True):
    """A value that a field may have, with its label."""

    const: str | int | float | bool
    title: str | None = None


class _Field(Struct, frozen=True, rename="camel"):
    """One field of a form, in the subset of JSON Schema that MCP permits."""

    type: str | None = None
    title: str | None = None
    description: str | None = None
    format: str | None = None
    write_only: bool | None = None
    default: object = None
    enum: list[str | int | float | bool] | None = None
    enum_names: list[str] | None = None
    one_of: list[_Constant] | None = None
    any_of: list[_Constant] | None = None
    items: "_Field | None" = None

    @property
    def constants(self) -> list[_Constant]:
        if self.items:
            return self.items.constants
        titles = dict(enumerate(self.enum_names or ()))
        listed = [_Constant(value, titles.get(place)) for place, value in enumerate(self.enum or ())]
        return self.one_of or self.any_of or listed


class _Form(Struct, frozen=True):
    """What an MCP server wants to be filled in."""

    properties: dict[str, _Field] | None = None
    required: list[str] | None = None


async def elicit(ask: Ask | None, server: str, message: str, schema: object) -> dict[str, object]:
    """Put an MCP server's form to the person, a field at a time, and return MCP's `ElicitResult`.

    To MCP, "decline" is a person's no, and "cancel" means that they made no choice.
    """
    try:
        form = msgspec.convert(schema or {}, _Form)
    except (msgspec.ValidationError, RecursionError):
        return {"action": "cancel"}
    if not (fields := form.properties):  # it only wants a confirmation
        result = await _ask(ask, Inquiry(message, expects="yes_or_no", server=server))
        return {"action": "accept", "content": {}} if result == Response("yes") else _without_content(result)
    if len(fields) > MAX_IN_SERIES:
        return {"action": "cancel"}
    inquiries = {name: _inquiry(server, message, name, field) for name, field in fields.items()}
    content: dict[str, object] = {}
    # Secrets come first, so that nobody fills in half of a form that cannot be completed.
    for name in sorted(fields, key=lambda name: not inquiries[name].is_secret):
        result, field = await _ask(ask, inquiries[name]), fields[name]
        if isinstance(result, Response):
            content[name] = _value(field, result)
        elif result == "skipped" and field.default is not None:
            content[name] = field.default
        elif name in (form.required or ()) or result in ("timed_out", "nobody"):
            return _without_content(result)
    return {"action": "accept", "content": content} if content else {"action": "decline"}


def _without_content(result: Response | NoResponse) -> dict[str, object]:
    return {"action": "cancel" if result in ("timed_out", "nobody") else "decline"}


def _inquiry(server: str, message: str, name: str, field: _Field) -> Inquiry:
    label = ": ".join(filter(None, (field.title or name, field.description)))
    text = "\n\n".join(filter(None, (message.strip(), label)))
    if constants := field.constants:
        options = tuple(Option(each.title or str(each.const)) for each in constants)
        return Inquiry(text, options, "option", takes_several=field.type == "array", server=server)
    match field.type:
        case "boolean":
            return Inquiry(text, expects="yes_or_no", server=server)
        case "integer":
            return Inquiry(text, expects="integer", server=server)
        case "number":
            return Inquiry(text, expects="number", server=server)
    # MCP has no mark for a secret, since a server is not supposed to ask for one. Some do.
    is_marked = field.format == "password" or bool(field.write_only)
    is_named = any(_SECRET_NAME.search(each[:200]) for each in (name, field.title or ""))
    return Inquiry(text, is_secret=is_marked or is_named, server=server)


def _value(field: _Field, response: Response) -> object:
    if constants := field.constants:
        values = [constants[place].const for place in response.chosen]
        return values if field.type == "array" else values[0]
    match field.type:
        case "boolean":
            return response.text == "yes"
        case "integer":
            return int(response.text)
        case "number":
            return float(response.text)
        case "array":
            return [response.text]
    return response.text
