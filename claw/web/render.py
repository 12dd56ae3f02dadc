"""Markdown as HTML that is safe to put in the page. Pure; `highlighter` adds the colours of code."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it.token import Token
from markdown_it.utils import EnvType

from claw.delivery.budget import give_way, spend
from claw.delivery.markdown_links import shorten_file_links
from claw.delivery.markdown_parser import MAX_STEPS, HtmlParser

PLAIN_BLOCK = 8_000  # characters; the browser lays out only the blocks that are in view
MAX_BOXES = 1_000  # code blocks and tables in one answer; each scrolls by itself, which is slow to lay out
_BOXES = ("fence", "code_block", "table_open")


def render_answer(markdown: str, *, is_growing: bool = False) -> list[str]:
    """As `render_blocks`, with links to local files shortened. A question's text must not be."""
    return render_blocks(shorten_file_links(markdown, is_growing=is_growing))


def render_columns(columns: Sequence[str]) -> list[str]:
    """One block that has these short texts side by side, or no block."""
    cells = "".join(f'<section class="side">{"".join(render_blocks(each))}</section>' for each in columns)
    return [f'<div class="side-by-side">{cells}</div>'] if cells else []


def render_blocks(markdown: str) -> list[str]:
    """One piece of HTML for each top-level block, so that a growing answer changes only its last ones.

    What is over the parser's budget follows as plain text.
    """
    env: EnvType = {}
    if "]:" in markdown:  # a link may come before the definition of its address
        _parser.read_outline(markdown, len, env)
    boxes = 0

    def render(tokens: list[Token]) -> str:
        nonlocal boxes
        if (boxes := boxes + sum(token.type in _BOXES for token in tokens)) > MAX_BOXES:
            spend(MAX_STEPS)
        return _render_block(tokens)

    blocks, rest = _parser.read(markdown, render, env)
    if rest:  # a link in it would otherwise lose an address that was defined earlier
        known = env.get("references", {}).items()
        rest += "".join(f"\n[{name}]: {to['href']} {to['title']}" for name, to in known)
    return blocks + [f'<p class="plain">{escape(piece, quote=False)}</p>\n' for piece in _pieces(rest)]


def _render_block(tokens: list[Token]) -> str:
    for token in tokens:
        if style := token.attrs.pop("style", None):  # a table cell's alignment, which the CSP would block
            token.attrs["class"] = str(style).replace("text-align:", "align-")
    return str(_parser.renderer.render(tokens, _parser.options, {}))


def _pieces(text: str) -> Iterator[str]:
    """Cut at the end of a line, or else of a word."""
    start = 0
    while len(text) - start > PLAIN_BLOCK:
        give_way()
        least, most = start + PLAIN_BLOCK // 2, start + PLAIN_BLOCK
        end = text.rfind("\n", least, most) + 1 or text.rfind(" ", least, most) + 1 or most
        yield text[start:end]
        start = end
    if text[start:]:
        yield text[start:]


def _anchor(address: object) -> str:
    spend(10 + len(str(address)) / 4)  # each use of a reference writes its address out again
    return f'<a href="{escape(str(address))}" rel="noopener noreferrer" target="_blank">'


def _link_open(_renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    return _anchor(tokens[index].attrs["href"]) if tokens[index].attrs["href"] else "<a>"


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    """An image becomes a link, since loading it would tell its server that the answer was read."""
    address = tokens[index].attrs["src"]
    label = escape(tokens[index].content or str(address))
    return f"{_anchor(address)}{label}</a>" if address else label


_parser = HtmlParser("js-default", breaks=True)
_parser.add_render_rule("link_open", _link_open)
_parser.add_render_rule("image", _image)
