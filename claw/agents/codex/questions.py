"""The questions that Codex passes on to a person: its model's, and those of an MCP server."""

from claw.agents.codex import wire
from claw.agents.inquiries import ask_in_turn, elicit, for_model
from claw.core.inquiries import Ask, Inquiry, Option


async def answer_questions(ask: Ask, asked: wire.UserInputRequest) -> object:
    """The reply to `item/tool/requestUserInput`."""
    inquiries = [
        Inquiry(
            question.question or question.header,
            tuple(Option(option.label, option.description) for option in question.options or ()),
            is_secret=question.is_secret,
        )
        for question in asked.questions
    ]
    results = zip(asked.questions, await ask_in_turn(ask, inquiries), strict=True)
    return {"answers": {question.id: {"answers": [for_model(result)]} for question, result in results}}


async def fill_in_form(ask: Ask, asked: wire.Elicitation) -> object:
    """The reply to an MCP server's own elicitation. One that has an address only wants a yes or no."""
    message = "\n\n".join(filter(None, (asked.message, asked.url)))
    return await elicit(ask, asked.server_name, message, asked.requested_schema)


def as_inquiry(question: wire.AsyncQuestion) -> Inquiry:
    return Inquiry(question.title, tuple(map(Option, question.options or ())))


def as_text(question: wire.AsyncQuestion) -> str:
    return "\n- ".join([question.title, *(question.options or ())])
