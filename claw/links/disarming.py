"""Keeping words as words, for an app that reads every text as Markdown and has no dependable escape.

A word that could be taken for markup goes as code, which also keeps it exact when it is copied.
"""

import re

from claw.delivery.basic_markdown import Escape, code_span, rewritten, styled
from claw.delivery.markdown_blocks import Span
from claw.texts.phrase import HAN

_WORD = re.compile(r"[!-~]+")
_MARKUP = re.compile(r"[_`\\]|.\*|\*.|~~|<[A-Za-z/!?]|\]\(|&#?\w+;")
_BLOCK_START = re.compile(r"(?m)^(?=>|(?:#+|[+*-]|[0-9]+[.)])(?: |$)|[-=]+$|\[[^\]\n]*\]:)")
_ADDRESS = re.compile(r"[(]?https?://[^<`\]]+")


def disarmed(markdown: str, escape: Escape = lambda text: text) -> str:
    """`escape` is for markup of the app's own. It gets all words but those in code."""
    return rewritten(markdown, lambda span: _span(span, escape))


def _span(span: Span, escape: Escape) -> str:
    words = span.text.strip()
    if words and "code" in span.styles:
        text = code_span(words)
    else:  # an invisible character keeps a line from turning into a heading, a list or a definition
        text = escape(_BLOCK_START.sub("\u200b", span.text))
        text = _WORD.sub(_protected, text.strip())
    if span.url and words != span.url:
        text = f"[{text}]({span.url.replace('(', '%28').replace(')', '%29')})"
    styles = span.styles - {"italic"} if HAN.search(words) else span.styles  # its stars would show
    return styled(span, text, styles).replace("\n", "  \n")  # without the spaces, Markdown joins the lines


def _protected(word: re.Match[str]) -> str:
    return code_span(word[0]) if _MARKUP.search(word[0]) and not _ADDRESS.fullmatch(word[0]) else word[0]
