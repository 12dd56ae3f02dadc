"""Markdown in Discord's dialect, and within the length of its messages."""

import re
from functools import partial

from claw.delivery.basic_markdown import as_basic_markdown
from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable, utf16_units

MAX_UNITS = 2000
_MARKUP = re.compile(
    r"[\\*`_]|~(?=~|\Z)|\|(?=\||\Z)|(?<=\])\("
    r"|<(?=[@#:/]|\w+:)"  # a mention, an emoji, a command or a time
    r"|(?m:^(?:>|#(?=#{0,2} )|-(?=#? )))"
)
_render = partial(as_basic_markdown, escape=partial(_MARKUP.sub, r"\\\g<0>"))


def render(markdown: str) -> str:
    """What would not fit once rendered goes out as it was written."""
    rendered = _render(markdown)
    return rendered if _size(rendered) <= MAX_UNITS else encodable(markdown)


def split(markdown: str) -> list[str]:
    return split_markdown(markdown, MAX_UNITS, _size, rendered=lambda part: _size(_render(part)))


def _size(text: str) -> int:
    return utf16_units(encodable(text))
