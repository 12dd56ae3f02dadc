"""Showing an agent's text so that what is read is what would run."""

import re

from claw.delivery.fences import code_block, fence_for

MAX_SHOWN = 12_000  # characters
MAX_FENCE = 64  # backticks; each part of a split text repeats the fence

# Python calls these printable, yet they draw nothing. The bracket is here so that no text can fake an escape.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef⟨]"
)


def fenced(text: str, language: str = "") -> str | None:
    """A code block that nothing in the text can end. None if it cannot be shown whole."""
    if len(text) > MAX_SHOWN:
        return None
    shown = "".join(map(_visible, text))
    if len(shown) > MAX_SHOWN or len(fence_for(shown)) > MAX_FENCE:
        return None
    return code_block(shown, language)


def _visible(character: str) -> str:
    if character in "\n\t" or (character.isprintable() and not _BLANK.match(character)):
        return character
    return f"⟨U+{ord(character):04X}⟩"
