"""Reading what a person typed: its command and its language."""

import difflib
import re
from collections.abc import Collection
from typing import NamedTuple

from claw.chat.language import language_written_in
from claw.chat.race.request import read_request
from claw.core.inbound import Event, Message
from claw.core.width import MAX_FOLDED, ordinary_width
from claw.texts import Language
from claw.texts.help import HELP_BY_ANY_NAME

SIMILAR = 0.75  # by difflib's measure; `/stpo` and `/stop` just reach it

# The commands whose argument is a prompt, and all those that only start a turn.
_CARRY_TASKS = ("plan", "revise", "review")
_START_TURNS = (*_CARRY_TASKS, "approve", "compact", "steer", "race")
# Those whose whole argument is for an agent. Races, roundtables and schedules first take theirs apart.
_TAKE_SENTENCES = (*_CARRY_TASKS, "steer", "continue", "finish")

_COMMAND = re.compile(r"[\s\ufeff\u200b]*+[/／]\s*+(\w++)[.。!！]?(?:\s++(.*))?", re.DOTALL)
# An agent's commands have names such as `code-review` and `plugin:skill`. A path has a slash or a dot in it.
_SLASH_WORD = re.compile(
    r"[\s\ufeff\u200b]*+([/／]{1,2})(\w[\w:：－-]{0,100}+)[.。!！]?(?:\s++(.*))?", re.DOTALL
)
_QUOTES = ("``", '""', "''", "“”", "‘’", "「」", "『』", "《》", "<>", "＂＂", "＇＇", "｀｀")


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
    """The command in a message. What is relayed or triggered in a person's name is never a command."""
    if not isinstance(event, Message) or event.relayed_by or event.ref.is_triggered:
        return None
    return parse_command(event.text)


def carries_task(event: Event) -> bool:
    """Whether it is a command with words for the agent, which may go on in the next message."""
    typed = command_in(event)
    if typed is None or not typed.argument:
        return False
    return typed.name in _CARRY_TASKS or (typed.name == "race" and read_request(typed.argument) is None)


def needs_senders_rights(event: Event) -> bool:
    """Whether it is a command that only its own sender may retry. One that just starts a turn is not."""
    typed = command_in(event)
    return typed is not None and typed.name in HELP_BY_ANY_NAME and typed.name not in _START_TURNS


class SlashWord(NamedTuple):
    """The start of a message that may be one of an agent's own commands. The name is in lower case."""

    name: str
    argument: str
    is_doubled: bool  # `//name` is the agent's command, even if claw has one of that name

    @property
    def starts_sentence(self) -> bool:
        return len(self.argument.split(maxsplit=1)) > 1


def slash_word_in(message: Message) -> SlashWord | None:
    if not message.relayed_by and (found := _SLASH_WORD.fullmatch(message.text)):
        return SlashWord(ordinary_width(found[2]).lower(), (found[3] or "").strip(), len(found[1]) == 2)
    return None


def nearest(typed: str, names: Collection[str]) -> str | None:
    """The command that was probably meant: one with the same letters, or else a similar one."""
    shuffled = (name for name in names if name[:1] == typed[:1] and sorted(name) == sorted(typed))
    return next(shuffled, None) or next(iter(difflib.get_close_matches(typed, names, 1, SIMILAR)), None)


def detect_language(text: str) -> Language | None:
    """The language of a message, if it clearly has one. Of a command, only words for the agent count."""
    if (typed := parse_command(text)) and typed.name in HELP_BY_ANY_NAME:
        text = typed.argument if typed.name in _TAKE_SENTENCES else ""
    return language_written_in(text)


def quoted_block(label: str, text: str) -> str:
    """Someone else's words, for the end of a prompt. Every line is marked, so none can pass for the end."""
    return "\n> ".join([f"\n\n[{label}]", *text.splitlines()])


def first_word(argument: str) -> tuple[str, str]:
    """An argument's first word, and the rest. Either may be empty."""
    word, rest = [*argument.split(maxsplit=1), "", ""][:2]
    return word, rest


def unquoted(typed: str) -> str:
    """An argument without the quotation marks around it, of any language."""
    while 1 < len(typed) <= MAX_FOLDED and typed[0] + typed[-1] in _QUOTES:
        typed = typed[1:-1].strip()
    return typed


def tidy(typed: str) -> str:
    """An argument without its case, its width, or what a person copies along with it."""
    return ordinary_width(typed).strip(" `<>#.。").lower()
