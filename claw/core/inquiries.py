"""Questions that an agent puts to the person who sent its task. Unlike an approval, one grants nothing."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct


class Option(Struct, frozen=True):
    """One of the answers that an inquiry offers."""

    label: str
    description: str = ""


class Inquiry(Struct, frozen=True):
    """One question. All of its text is a model's or an MCP server's: fit for the chat, but not for a log.

    | expects | what counts as an answer |
    |---|---|
    | words | an option, or anything that the person writes |
    | option | only an option |
    | yes_or_no | it has no options, and `Response.text` is "yes" or "no" |
    | integer, number | `Response.text` is one, in a form that `int` or `float` takes |
    """

    text: str
    options: tuple[Option, ...] = ()
    expects: Literal["words", "option", "yes_or_no", "integer", "number"] = "words"
    takes_several: bool = False  # of its options
    is_secret: bool = False  # it asks for a password or the like, so it is never shown
    server: str = ""  # the MCP server that asks, if it is not the model


class Response(Struct, frozen=True):
    """A person's answer to an inquiry."""

    text: str  # their own words, or the labels of what they chose
    chosen: tuple[int, ...] = ()  # places in `Inquiry.options`, from 0


# "nobody": the turn has no one to ask, or too many questions are open.
NoResponse = Literal["timed_out", "skipped", "secret", "nobody"]

# Runs inside the turn, and is cancelled with it or when the agent withdraws the question. Calls may overlap.
Ask = Callable[[Inquiry], Awaitable[Response | NoResponse]]
