"""Markdown as WeChat shows it.

Its app reads every text as Markdown, hides underscores even inside a word, and shows a backslash as it is.
So a word that could be taken for markup goes as code, which also keeps it exact when it is copied.
"""

import re

from claw.delivery.basic_markdown import code_span, rewritten, styled
from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import Span, encodable, utf16_units
from claw.texts.phrase import HAN

# In UTF-16 units. A message that is too long vanishes without an error, so parts stay well below the limit.
MAX_PART, MAX_MESSAGE = 2000, 4000

_WORD = re.compile(r"[!-~]+")
_MARKUP = re.compile(r"[_`\\]|.\*|\*.|~~|<[A-Za-z/!?]|\]\(|&#?\w+;")
_BLOCK_START = re.compile(r"(?m)^(?=>|(?:#+|[+*-]|[0-9]+[.)])(?: |$)|[-=]+$|\[[^\]\n]*\]:)")
_ADDRESS = re.compile(r"[(]?https?://[^<`\]]+")


def split(markdown: str) -> list[str]:
    return split_markdown(markdown, MAX_PART, lambda part: utf16_units(encodable(part)))


def render(markdown: str) -> str:
    """What would not fit once rendered goes out as it was written."""
    text = rewritten(markdown, _span)
    return text if utf16_units(text) <= MAX_MESSAGE else encodable(markdown)


def _span(span: Span) -> str:
    words = span.text.strip()
    if words and "code" in span.styles:
        text = code_span(words)
    else:  # an invisible character keeps a line from turning into a heading, a list or a definition
        text = _WORD.sub(_protected, _BLOCK_START.sub("\u200b", span.text).strip())
    if span.url and words != span.url:
        text = f"[{text}]({span.url.replace('(', '%28').replace(')', '%29')})"
    styles = span.styles - {"italic"} if HAN.search(words) else span.styles  # the app would show the stars
    return styled(span, text, styles).replace("\n", "  \n")  # without the spaces, Markdown joins the lines


def _protected(word: re.Match[str]) -> str:
    return code_span(word[0]) if _MARKUP.search(word[0]) and not _ADDRESS.fullmatch(word[0]) else word[0]
