"""Reading what a person typed: its command and its language."""

import re
from typing import NamedTuple

from claw.core.inbound import Event, Message
from claw.core.width import ordinary_width
from claw.texts import Language

_COMMAND = re.compile(r"[\s\ufeff\u200b]*+[/／]\s*+(\w++)[.。!！]?(?:\s++(.*))?", re.DOTALL)
_HAN = re.compile(r"[\u3400-\u9fff]")
_WORD = re.compile(r"[A-Za-z]{2,}")


class TypedCommand(NamedTuple):
    """A `/name argument` as it was typed. The name is in lower case."""

    name: str
    argument: str


def parse_command(text: str) -> TypedCommand | None:
    """Read `/word argument`, in any case or width. Whether the word is a command is for the caller to say."""
    if found := _COMMAND.fullmatch(text):
        return TypedCommand(ordinary_width(found[1]).lower(), (found[2] or "").strip())
    return None


def command_in(event: Event) -> TypedCommand | None:
    """The command in a message. What the coordinator relays in a person's name is never a command."""
    return parse_command(event.text) if isinstance(event, Message) and not event.relayed_by else None


def detect_language(text: str) -> Language | None:
    """None if the text gives no sign. Only its first and last lines count: the rest is often a paste."""
    if not (words := text.strip()) or parse_command(text):
        return None
    ends = words[:200].splitlines()[0], words[-200:].splitlines()[-1]
    if any(_HAN.match(line) or 2 * len(_HAN.findall(line)) > len(_WORD.findall(line)) for line in ends):
        return "zh"
    return "en" if any(_WORD.search(line) for line in ends) else None


def quoted_block(label: str, text: str) -> str:
    """Someone else's words, for the end of a prompt. Every line is marked, so none can pass for the end."""
    return "\n> ".join([f"\n\n[{label}]", *text.splitlines()])


def tidy(typed: str) -> str:
    """An argument without its case, its width, or what a person copies along with it."""
    return ordinary_width(typed).strip(" `<>#.。").lower()
