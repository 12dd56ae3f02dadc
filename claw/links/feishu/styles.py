"""The styles of a post's words, written as Markdown. The words themselves are never escaped."""

import re
from collections.abc import Iterable
from itertools import groupby

Run = tuple[str, frozenset[str]]  # words, and the styles that they all have

_CODE = frozenset({"code", "codeInline"})
# By Feishu's names, the innermost first. Markdown has no underline of its own.
_MARKS = {
    "underline": ("<u>", "</u>"),
    "italic": ("*", "*"),
    "bold": ("**", "**"),
    "lineThrough": ("~~", "~~"),
    "strikethrough": ("~~", "~~"),
}
_BACKTICKS = re.compile("`+")


def with_marks(runs: Iterable[Run]) -> str:
    """One line of a post. Neighbours of one style share their marks, which would otherwise collide."""
    alike = groupby(runs, key=lambda run: run[1])
    return "".join(_marked("".join(text for text, _ in group), styles) for styles, group in alike)


def _marked(text: str, styles: frozenset[str]) -> str:
    if not styles or not (words := text.strip()):
        return text
    before, _, after = text.partition(words)  # a mark beside a space would not count as one
    if styles & _CODE:
        ticks = "`" * (1 + max(map(len, _BACKTICKS.findall(words)), default=0))
        pad = " " if len(ticks) > 1 else ""
        words = f"{ticks}{pad}{words}{pad}{ticks}"
    for style, (opener, closer) in _MARKS.items():
        if style in styles:
            words = f"{opener}{words}{closer}"
    return f"{before}{words}{after}"
