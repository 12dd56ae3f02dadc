"""Reading how a typed text addresses the bot: with a command, or with its name in plain words.

Where a service's app keeps `/name` for itself, people type `!name`.
"""

import re

from claw.core.inbound import Inbound, Message
from claw.core.width import MAX_FOLDED, ordinary_width
from claw.texts.help import HELP_BY_ANY_NAME

# `!!name` stands for `//name`, which is always the agent's own command. Those have names such as
# `code-review` and `plugin:skill`.
_EXCLAIMED = re.compile(r"[\s\ufeff\u200b]*+([!！]{1,2})(\w++)(?:[:：－-]\w++)*+[.。!！]?(?!\S)")
_COMMAND = re.compile(r"\s*+[/／](\w{1,40})(?!\S)")


def with_slash(text: str) -> str:
    """A message's text, with a leading `!name` written as `/name`. An exclamation stays as it is."""
    if not (found := _EXCLAIMED.match(text)):
        return text
    name = ordinary_width(found[2][:MAX_FOLDED])
    if not (re.match("[A-Za-z]", name) or name in HELP_BY_ANY_NAME):
        return text
    return "/" * len(found[1]) + text[found.start(2) :]


def command_name(text: str) -> str:
    """The name of the command of claw's that a text begins with. Empty if there is none."""
    found = _COMMAND.match(text)
    command = HELP_BY_ANY_NAME.get(ordinary_width(found[1]).lower()) if found else None
    return command.name if command else ""


def is_pairing(event: Inbound | None) -> bool:
    """Whether it is a `/pair`."""
    return isinstance(event, Message) and command_name(event.text) == "pair"


def without_mention(text: str, exact: str, name: str, label: str = "") -> str:
    """The text without the bot's mentions, or the very same text if it has none.

    `exact` is a pattern for what can only be a mention, such as the bot's id. Its `name` is one at the start,
    after "@" or before a colon. `label` is the words of a mention that the service has marked as such. In
    mid-sentence they are left, since the sentence may need them.
    """
    forms = [exact]
    if label := re.escape(label.strip()):  # the sender chose it, and a blank one would match at every space
        forms += [rf"\A\s*+@?{label}(?![a-z0-9])", rf"(?<=\s)@?{label}\s*+\Z"]
    if name := re.escape(name):
        forms += [rf"\A\s*+@{name}(?![a-z0-9_:.-])", rf"\A\s*+{name}(?=[:：])"]
    rest, count = re.subn(rf"(?:{'|'.join(forms)})[:：,，]?[^\S\n]*+", "", text, flags=re.IGNORECASE)
    return rest.strip() if count else text
