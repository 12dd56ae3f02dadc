"""How an ACP agent's model asks a person: with claw's `ask_user` tool, with its own tool, or with a form."""

from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from claw.agents.acp.quirks import ASK_USER
from claw.agents.acp.wire import Elicitation
from claw.agents.inquiries import ask_in_turn, elicit, for_model, inquiries_in
from claw.core.inquiries import Ask, Inquiry, NoResponse, Response
from claw.core.turns import Tool, ToolResult, TurnRequest

_DESCRIPTION = (
    "Ask the user, and wait for the answers. Call it when you need a decision or a fact that only they have. "
    "They can always answer in their own words, so add no option for that. Never ask for a password or key."
)
_OPTION = {
    "type": "object",
    "properties": {"label": {"type": "string"}, "description": {"type": "string"}},
    "required": ["label"],
}
_QUESTION = {
    "type": "object",
    "properties": {
        "question": {"type": "string"},
        "options": {"type": "array", "items": _OPTION, "description": "Leave it out for an open question"},
        "multiSelect": {"type": "boolean", "description": "Whether several options may be chosen"},
    },
    "required": ["question"],
}
_SCHEMA = {
    "type": "object",
    "properties": {"questions": {"type": "array", "items": _QUESTION}},
    "required": ["questions"],
}

Asked = Sequence[tuple[Inquiry, Response | NoResponse]]


def tools_of(request: TurnRequest, ask_tool: str = ASK_USER) -> tuple[Tool, ...]:
    """The tools that claw serves in a turn. OpenCode has no way of its own to ask, so one of them asks."""
    if request.toolless:
        return ()
    if request.ask is None:
        return request.tools
    return (*request.tools, Tool(ask_tool, _DESCRIPTION, _SCHEMA, partial(_ask_user, request.ask)))


async def _ask_user(ask: Ask, arguments: Mapping[str, object]) -> ToolResult:
    try:
        inquiries = inquiries_in(arguments)
    except msgspec.ValidationError as error:
        return ToolResult(f"Nothing was asked, because the arguments are wrong: {error}", ok=False)
    return ToolResult(_transcript(list(zip(inquiries, await ask_in_turn(ask, inquiries), strict=True))))


async def answers_by_place(ask: Ask, arguments: object) -> dict[str, str]:
    """The answers to a call of Qwen Code's own tool, in the form that it takes."""
    try:
        results = await ask_in_turn(ask, inquiries_in(arguments))
    except msgspec.ValidationError:
        return {}
    return {str(place): for_model(result) for place, result in enumerate(results)}


async def fill_in(ask: Ask | None, form: Elicitation, *, is_models: bool) -> tuple[dict[str, object], str]:
    """The reply to a form, and what the model must be told besides, because no reply can say it.

    With `is_models`, the form holds the model's own questions, which may be answered in any words.
    """
    asked: list[tuple[Inquiry, Response | NoResponse]] = []
    has_own_words = False

    async def note(inquiry: Inquiry) -> Response | NoResponse:
        nonlocal has_own_words
        takes_words = is_models and inquiry.expects == "option"
        (result,) = await ask_in_turn(ask, [replace(inquiry, expects="words") if takes_words else inquiry])
        asked.append((inquiry, result))
        if takes_words and isinstance(result, Response) and not result.chosen:
            has_own_words = True
            return Response(result.text, (0,))  # so that the form goes on; its reply is never sent
        return result

    reply = await elicit(ask and note, "", form.message, form.requested_schema)
    if has_own_words:
        return {"action": "cancel"}, _transcript(asked)
    is_unanswered = any(not isinstance(result, Response) for _, result in asked)
    return reply, _transcript(asked) if is_unanswered and reply["action"] != "accept" else ""


def _transcript(asked: Asked) -> str:
    return "\n\n".join(f"Question: {inquiry.text}\nAnswer: {for_model(result)}" for inquiry, result in asked)
