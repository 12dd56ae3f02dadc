"""Commands on a service whose app keeps `/name` for itself. There, people type `!name`."""

import re

from claw.core.width import MAX_FOLDED, ordinary_width
from claw.texts.help import HELP_BY_ANY_NAME

# `!!name` stands for `//name`, which is always the agent's own command. Those have names such as
# `code-review` and `plugin:skill`.
_COMMAND = re.compile(r"[\s\ufeff\u200b]*+([!！]{1,2})(\w++)(?:[:：－-]\w++)*+[.。!！]?(?!\S)")


def with_slash(text: str) -> str:
    """A message's text, with a leading `!name` written as `/name`. An exclamation stays as it is."""
    if not (found := _COMMAND.match(text)):
        return text
    name = ordinary_width(found[2][:MAX_FOLDED])
    if not (re.match("[A-Za-z]", name) or name in HELP_BY_ANY_NAME):
        return text
    return "/" * len(found[1]) + text[found.start(2) :]
