"""The sender's own words in a post: whom they name, and how they read as typed. Nothing here does I/O."""

import re
from typing import NamedTuple

from claw.core.width import ordinary_width
from claw.links.telegram.contents import words_of
from claw.links.telegram.markup import Formatted, Span, as_typed, open_at_end, user_address, utf16_length
from claw.links.telegram.wire import Post, User
from claw.texts.help import HELP_BY_ANY_NAME

MAX_TEXT = 4096  # UTF-16 units, at which the apps cut a paste

# The commands that take an argument: words for the agent, or else one value. They tell a command that was
# pasted in formatting, as /help shows it, from a prompt such as "`/health` returns 500".
TAKE_WORDS = frozenset(name for name, command in HELP_BY_ANY_NAME.items() if command.takes == "words")
TAKE_A_VALUE = frozenset(name for name, command in HELP_BY_ANY_NAME.items() if command.takes == "value")

_COMMAND = re.compile(r"\s*+([/／])(\w++)(?:\s++|\Z)")
_AFTER_MENTION = re.compile(r"[,:，：]?[^\S\n]*")

# For a later piece of a paste: the kinds of span that the cut left open. None for any other message.
Seam = tuple[str, ...] | None


class Words(NamedTuple):
    """What a post says, and whom it names."""

    text: str
    names_us: bool  # by a mention, or by a command that names no other bot
    for_another_bot: bool
    begins_with_another_name: bool
    seam: Seam  # what the next piece must know, if the app has cut this one at the limit


def room_left(post: Post) -> int | None:
    return max(0, MAX_TEXT - utf16_length(post.text)) if post.text else None


def read_words(post: Post, bot: User, seam: Seam = None) -> Words:
    """Take our name out, and put the markup back. White space stays, since the post may be one piece."""
    formatted, ours = words_of(post), f"@{bot.username}".casefold()
    text, cuts = formatted.text, list[tuple[int, int]]()
    if not seam and _COMMAND.fullmatch(text):  # such as /stop, just after a paste that ended at the limit
        seam = None
    first = len(text) - len(text.lstrip()) if seam is None else -1
    names_us = for_another_bot = begins_with_another_name = False
    for span in formatted.spans:
        if cuts and span.start < cuts[-1][1]:
            continue
        name = _name_in(span, text)
        if name in (ours, user_address(bot.id)):
            names_us = True
            cuts.append(_extent_of_mention(span, text, cuts[-1][1] if cuts else 0))
            if cuts[-1][0] <= first:
                first = len(text) - len(text[cuts[-1][1] :].lstrip())
        elif name:
            begins_with_another_name |= span.start == first
        elif span.kind == "bot_command":
            command, at, addressee = text[span.start : span.end].partition("@")
            if (at + addressee).casefold() == ours:
                names_us = True
                cuts.append((span.start + len(command), span.end))
            elif span.start == first:
                names_us, for_another_bot = names_us or not at, bool(at)
    formatted = formatted.without(cuts)
    if seam is None:
        formatted = _with_bare_command(formatted)
    room = room_left(post)
    # An emoji takes two units, so a piece that is cut at the limit may have one to spare.
    left_open = open_at_end(formatted) if room is not None and room <= 1 else None
    typed = as_typed(formatted, opened=seam or (), left_open=left_open or ())
    if left_open is None and room is not None and room < MAX_TEXT // 2 and _ends_in_block(formatted):
        typed += "\n"  # or the next piece's fence would be on the same line
    return Words(typed, names_us, for_another_bot, begins_with_another_name, left_open)


def _name_in(span: Span, text: str) -> str:
    """Whom a span mentions: a username, or the address of a user. Empty if it is no mention."""
    if span.kind == "mention":
        return text[span.start : span.end].casefold()
    return span.detail if span.kind == "link" and span.detail.startswith("tg://user?") else ""


def _extent_of_mention(span: Span, text: str, done: int) -> tuple[int, int]:
    """Our name, with the comma and the space that only it needed. `done` is where the last cut ended."""
    start, end, before = span.start, span.end, text[done : span.start]
    if (gap := _AFTER_MENTION.match(text, end)) and (not before or before[-1].isspace()):
        end = gap.end()
    after = text[end:].lstrip()
    if not after:
        return done + len(before.rstrip()), len(text)
    if not done and not before.strip():
        return 0, len(text) - len(after)
    return start, end


def _with_bare_command(formatted: Formatted) -> Formatted:
    """Drop the formatting that would hide a command or its value. Italics stay, as in `/get __pycache__`."""
    text = formatted.text
    if not (found := _COMMAND.match(text)):
        return formatted
    name, argument, end = ordinary_width(found[2]).lower(), found.end(), len(text.rstrip())
    if argument < end and name not in TAKE_WORDS | TAKE_A_VALUE:
        return formatted

    def hides(span: Span) -> bool:
        is_the_value = name in TAKE_A_VALUE and span.start <= argument and span.end >= end
        return span.start < found.end(2) or (is_the_value and span.kind != "italic")

    return Formatted(text, [span for span in formatted.spans if not hides(span)])


def _ends_in_block(formatted: Formatted) -> bool:
    return any(span.kind == "pre" and span.end == len(formatted.text) for span in formatted.spans)
