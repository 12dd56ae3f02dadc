"""The Markdown parser for chats and the web page.

It is CommonMark with tables, changed wherever that would swallow some of an agent's text.
"""

import re
from collections.abc import Callable
from unicodedata import east_asian_width

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token

MAX_LEVEL = 16  # a quote is one level and a list two; from 20 on, the library drops the text

# By the character on each side of a run of marks: x**2, src/*/a, a/_b_.py
_LITERAL = re.compile(r"[A-Za-z0-9]\*+[A-Za-z0-9]|/\*+[/.]|[/.\\]_\w|._/")
_InlineRule = Callable[[StateInline, bool], bool]


def parse(markdown: str) -> list[Token]:
    return _parser.parse(markdown)


def parse_outline(markdown: str) -> list[Token]:
    """The same blocks as `parse` finds, without the cost of reading inside them."""
    tokens: list[Token] = []
    _parser.block.parse(markdown, _parser, {}, tokens)
    return tokens


def adapt(parser: MarkdownIt) -> None:
    """Give a parser that has tables and strikethrough the rules below, and make it fit for threads."""
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    parser.block.ruler.before("blockquote", "too_deep", _too_deep)
    parser.inline.ruler.at("emphasis", _careful(emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _careful(strikethrough.tokenize))
    parser.parse("- *a*")  # the rules are compiled on first use, which two threads must not do at once


def is_wide(character: str) -> bool:
    return east_asian_width(character) in "WF"


def _careful(rule: _InlineRule) -> _InlineRule:
    """Marks in names, paths and sums stay text, and bold works beside Chinese punctuation."""

    def tokenize(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        run = state.src[start : state.pos]
        before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
        for delimiter in state.delimiters[known:]:
            if run.startswith("__") or _LITERAL.fullmatch(before + run + after):
                delimiter.open = delimiter.close = False
            elif len(run) > 1 and (is_wide(before) or is_wide(after)):
                delimiter.open |= not after.isspace() and (before.isalnum() or after.isalnum())
                delimiter.close |= not before.isspace() and after.isalnum() and before not in "（「『【《“‘"
        return True

    return tokenize


def _table(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """A row with more cells than the header keeps them, where the library would drop them."""
    known = len(state.tokens)
    if not rules_block.table(state, first, last, silent):
        return False
    rows: dict[int, list[Token]] = {}
    for token in state.tokens[known:]:
        if token.type == "inline" and token.map:
            rows.setdefault(token.map[0], []).append(token)
    for line, tokens in rows.items():
        cells = escapedSplit(getLine(state, line).strip())
        cells = cells[not cells[0] : len(cells) - (not cells[-1])]
        if len(cells) > len(tokens):
            for token, cell in zip(tokens, _squeezed(cells, len(tokens)), strict=True):
                token.content = cell.strip()
    return True


def _squeezed(cells: list[str], columns: int) -> list[str]:
    """A bar inside backticks is the usual cause. What is still left over joins the last cell."""
    kept, spare = cells[:1], len(cells) - columns
    for cell in cells[1:]:
        if spare and (len(kept) == columns or kept[-1].count("`") % 2):
            kept[-1] += f"|{cell}"
            spare -= 1
        else:
            kept.append(cell)
    return kept


def _too_deep(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    return state.level >= MAX_LEVEL and rules_block.paragraph(state, first, last, silent)


class _Parser(MarkdownIt):
    """A parser that leaves addresses as they were written. Renderers decide which become links."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


# A reference's definition may land in another message than its use, so both stay text.
_parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
adapt(_parser)
