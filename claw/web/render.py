"""Markdown as HTML that is safe to put in the page. Pure, and slow enough to belong in a thread."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from claw.delivery.markdown_parser import adapt

MAX_MARKDOWN = 500_000  # characters; a longer text is shown as it is
MAX_HIGHLIGHTED = 20_000  # characters in one block of code; a longer one has no colours
_SCHEMES = ("http://", "https://", "mailto:")


def render_blocks(markdown: str) -> list[str]:
    """One piece of HTML for each top-level block, so that a growing answer changes only its last ones."""
    if len(markdown) > MAX_MARKDOWN:
        return [f"<pre><code>{escape(markdown)}</code></pre>"]
    tokens, blocks, start = _parser.parse(markdown), [], 0
    for end, token in enumerate(tokens, start=1):
        if style := token.attrs.pop("style", None):  # a table cell's alignment, which the CSP would block
            token.attrs["class"] = str(style).replace("text-align:", "align-")
        if token.level == 0 and token.nesting <= 0:
            blocks.append(_parser.renderer.render(tokens[start:end], _parser.options, {}))
            start = end
    return blocks


@lru_cache(maxsize=32)  # each preview renders the finished blocks again
def _coloured(code: str, language: str) -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, HtmlFormatter(nowrap=True))


def _highlight(code: str, language: str, _attributes: str) -> str:
    """An empty result leaves the escaping to the parser."""
    return _coloured(code, language) if language and len(code) <= MAX_HIGHLIGHTED else ""


def _anchor(address: object) -> str:
    return f'<a href="{escape(str(address))}" rel="noopener noreferrer" target="_blank">'


def _link_open(_renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    return _anchor(tokens[index].attrs["href"]) if tokens[index].attrs["href"] else "<a>"


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """An image becomes a link, since loading it would tell its server that the answer was read."""
    address = tokens[index].attrs["src"]
    label = escape(tokens[index].content or str(address))
    return f"{_anchor(address)}{label}</a>" if address else label


class _Parser(MarkdownIt):
    """A Markdown parser that makes links only of web and mail addresses."""

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SCHEMES)


_parser = _Parser("js-default", {"html": False, "breaks": True, "highlight": _highlight})
adapt(_parser)
_parser.add_render_rule("link_open", _link_open)
_parser.add_render_rule("image", _image)
