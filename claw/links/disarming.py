"""Keeping words as words, for an app that reads ordinary Markdown but whose escapes are not documented."""

import re
from itertools import chain

from claw.delivery.budget import spend
from claw.delivery.markdown_blocks import encodable
from claw.delivery.markdown_parser import CHAT_PARSER, with_unix_lines

_GAP = "\u200b"  # invisible
# What begins a mention, a tag or a picture, which the app would load unasked.
_ACTIVE = re.compile(r"<(?=[@/A-Za-z])(?!https?://)|!(?=\[)")
_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]++`(?!`))")
_PATH = re.compile(r"[\w/.:-]+", re.ASCII)
_TAKEN_FOR_BOLD = re.compile(r"__[A-Za-z]++__[./]\w")  # as in `__init__.py`


def disarmed(markdown: str) -> str:
    """Outside code, a gap breaks up tags, and a path that would turn bold becomes code."""
    if not (_ACTIVE.search(markdown := encodable(markdown)) or _TAKEN_FOR_BOLD.search(markdown)):
        return markdown
    tokens = chain.from_iterable(CHAT_PARSER.read_outline(markdown, list).blocks)
    code = {number for token in tokens if token.type == "fence" and token.map for number in range(*token.map)}
    lines = enumerate(with_unix_lines(markdown).split("\n"))
    return "\n".join(line if number in code else _line(line) for number, line in lines)


def disarmed_bytes(markdown: str) -> int:
    """The most that `disarmed` makes of a text, in UTF-8. It parses nothing."""
    gaps, paths = len(_ACTIVE.findall(markdown)), len(_TAKEN_FOR_BOLD.findall(markdown))
    return len(encodable(markdown).encode()) + gaps * len(_GAP.encode()) + paths * len("``")


def _line(line: str) -> str:
    spend(1 + len(line) / 20)
    parts = enumerate(_CODE_SPAN.split(line))
    return "".join(part if index % 2 else _words(part) for index, part in parts)


def _words(words: str) -> str:
    def path(found: re.Match[str]) -> str:
        return f"`{found[0]}`" if _TAKEN_FOR_BOLD.search(found[0]) and "://" not in found[0] else found[0]

    return _PATH.sub(path, _ACTIVE.sub(rf"\g<0>{_GAP}", words))
