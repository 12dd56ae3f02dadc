"""What a step shows under its label: the end of its output as plain text, or the start of its diff."""

import re

from msgspec.structs import replace

from claw.agents.reporting import MAX_TOOL_TEXT
from claw.core.turns import ToolActivity

MAX_RAW_OUTPUT = 4 * MAX_TOOL_TEXT  # characters that are read; colours and progress bars take much of them

_ESCAPE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                       # colours and cursor movements
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )  # titles and links
    | \x1b [ -/]* [0-~]
    | [\x00-\x08\x0b-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)
_TO_LINE_START = re.compile(r"\r|\x1b\[[01]?G")


def plain(text: str) -> str:
    """The text without anything that a terminal would act on, except tabs and line feeds."""
    return _ESCAPE.sub("", text)


def with_output(step: ToolActivity, output: str) -> ToolActivity:
    """The step with the end of its output, as a terminal would have left it on the screen."""
    text = "\n".join(map(_last_drawn, _end_of(output, MAX_RAW_OUTPUT).split("\n")))
    is_cut = len(output) > MAX_RAW_OUTPUT or len(text) > MAX_TOOL_TEXT
    return replace(step, detail=_end_of(text, MAX_TOOL_TEXT), cut="start" if is_cut else "")


def with_diff(step: ToolActivity, diff: str) -> ToolActivity:
    """The step with the start of its diff. Nothing in it is changed, or it would not apply."""
    return replace(step, detail=diff[:MAX_TOOL_TEXT], cut="end" if len(diff) > MAX_TOOL_TEXT else "")


def _end_of(text: str, limit: int) -> str:
    """At most `limit` characters. They begin with a whole line, unless that would lose half of them."""
    if len(text) <= limit:
        return text
    start = len(text) - limit
    return text[text.find("\n", start - 1, start + limit // 2) + 1 or start :]


def _last_drawn(line: str) -> str:
    """A progress bar draws its line again and again, and a spinner its last character."""
    if line.isprintable():
        return line
    drawings = (plain(_backspaced(each)) for each in reversed(_TO_LINE_START.split(line)))
    return next(filter(None, drawings), "")


def _backspaced(text: str) -> str:
    first, *rest = text.split("\b")
    kept = list(first)
    for piece in rest:
        kept[-1:] = piece
    return "".join(kept)
