"""The Markdown parser for chats and the web page.

It is CommonMark with tables, changed wherever that would swallow some of an agent's text. It reads one block
at a time within a budget, and leaves what is over the budget to be shown as it was written.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any, Generic, NamedTuple, TypeVar, cast
from unicodedata import east_asian_width

from markdown_it import MarkdownIt, helpers, rules_block, rules_core
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token
from markdown_it.utils import EnvType

from claw.delivery.budget import Budget, give_way, spend

MAX_LEVEL = 16  # a quote is one level and a list two; from 20 on, the library drops the text

# The budget of one text. Prose takes a third of a step for each character, and the densest table five.
STEPS_PER_CHARACTER = 6
MIN_STEPS = 2_000
MAX_STEPS = 400_000  # a megabyte of prose
MAX_BLOCK_STEPS = 160_000  # a table of 16,000 cells, whose tokens are all in memory at once
MAX_PARAGRAPH = 50_000  # characters; the library may scan a whole paragraph without giving way
MAX_LINES = 50_000  # the library keeps five numbers for each
STRETCH_LINES = 500  # the library gets this many lines at a time, so that the thread can give way in between
CHARACTERS_PER_STEP = 50  # of text that is only scanned

# By the character on each side of a run of marks: x**2, src/*/a, a/_b_.py
_LITERAL = re.compile(r"[A-Za-z0-9]\*+[A-Za-z0-9]|/\*+[/.]|[/.\\]_\w|._/")
_FIRST_LINES = re.compile(rf"(?:[^\n]*+\n){{{MAX_LINES}}}+")
_STRETCH = re.compile(rf"(?:[^\n]*+\n){{1,{STRETCH_LINES}}}+|[^\n]++")
_WORD = re.compile(r"[^ \n]*")
_InlineRule = Callable[[StateInline, bool], bool]
_T = TypeVar("_T")


class Reading(NamedTuple, Generic[_T]):
    """What was made of a text's top-level blocks, and the end of it that was over the budget."""

    blocks: list[_T]
    rest: str


class Parser(MarkdownIt):
    """A parser with the rules of this module. Threads may share one."""

    def __init__(self, preset: str, disabled: Iterable[str] = (), **options: Any) -> None:
        super().__init__()
        self.inline = _CountingInlineParser()
        self.configure(preset, {"html": False, **options}).enable(["table", "strikethrough"])
        self.disable(disabled)
        self.helpers = cast(Any, SimpleNamespace(**vars(helpers) | {"parseLinkDestination": _link_address}))
        blocks, inline = self.block.ruler, self.inline.ruler
        blocks.at("table", _table, {"alt": ["paragraph"]})
        blocks.before("blockquote", "too_deep", _too_deep)
        blocks.before(
            "table", "count", _count_line, {"alt": ["paragraph", "reference", "blockquote", "list"]}
        )
        blocks.before("count", "pause", _pause)
        inline.at("emphasis", _careful(emphasis.tokenize))
        inline.at("strikethrough", _careful(strikethrough.tokenize))
        inline.before("text", "count", _count_position)
        # The rules are compiled on first use, which two threads must not do at once.
        self.read("- *a*", list)

    def read(
        self, markdown: str, convert: Callable[[list[Token]], _T], env: EnvType | None = None
    ) -> Reading[_T]:
        """Pass each top-level block's tokens to `convert`, which shares the budget."""
        env = {} if env is None else env

        def with_inline(tokens: list[Token]) -> _T:
            state = rules_core.StateCore("", self, env, tokens)
            rules_core.inline(state)
            rules_core.text_join(state)
            return convert(tokens)

        return self.read_outline(markdown, with_inline, env)

    def read_outline(
        self, markdown: str, convert: Callable[[list[Token]], _T], env: EnvType | None = None
    ) -> Reading[_T]:
        """The same blocks as `read` finds, without the cost of reading inside them."""
        text = with_unix_lines(markdown).replace("\0", "\ufffd")
        first_lines = _FIRST_LINES.match(text)
        head = first_lines[0] if first_lines else text
        blocks, done = [], 0
        with Budget(min(MIN_STEPS + STEPS_PER_CHARACTER * len(text), MAX_STEPS)):
            spend(len(head) / CHARACTERS_PER_STEP + head.count("\n") / 2)
            state = _BlockState(head, self, {} if env is None else env, [])
            while state.line < state.lineMax:
                with Budget(MAX_BLOCK_STEPS) as budget:
                    if tokens := state.next_block():
                        blocks.append(convert(tokens))
                if budget.is_spent:
                    break
                done = state.bMarks[state.line]
            else:
                done = len(head)
        return Reading(blocks, text[done:])


def with_unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        if run.startswith("__") or _LITERAL.fullmatch(before + run + after):
            for delimiter in state.delimiters[known:]:
                delimiter.open = delimiter.close = False
        elif len(run) > 1 and (is_wide(before) or is_wide(after)):
            for delimiter in state.delimiters[known:]:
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
        give_way()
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


class _BlockState(StateBlock):
    """The block parser's state, which gives up its tokens after each top-level block."""

    _first = _next = 0  # the lines at which this block and the next one start

    def __init__(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> None:
        """The library finds the lines in one go, so it is given a stretch of them at a time."""
        super().__init__("", md, env, tokens)
        self.bMarks, self.eMarks, self.tShift, self.sCount = [], [], [], []
        for stretch in _STRETCH.finditer(src):
            give_way()
            part = StateBlock(stretch[0], md, env, tokens)
            self.bMarks += (stretch.start() + offset for offset in part.bMarks[:-1])
            self.eMarks += (stretch.start() + offset for offset in part.eMarks[:-1])
            self.tShift += part.tShift[:-1]
            self.sCount += part.sCount[:-1]
        self.src, self.lineMax = src, len(self.bMarks)
        self.bMarks.append(len(src))  # the library ends each list with an empty line
        self.eMarks.append(len(src))
        self.tShift.append(0)
        self.sCount.append(0)
        self.bsCount = _QuoteOffsets([0] * len(self.bMarks))

    def getLines(self, begin: int, end: int, indent: int, keepLastLF: bool) -> str:
        stretches = []
        for first in range(begin, end, STRETCH_LINES):
            give_way()
            last = min(first + STRETCH_LINES, end)
            stretches.append(super().getLines(first, last, indent, keepLastLF or last < end))
        return "".join(stretches)

    def next_block(self) -> list[Token]:
        self.tokens = _CountedTokens()
        self._first, self._next = self.skipEmptyLines(self.line), self.lineMax
        self.md.block.tokenize(self, self._first, self.lineMax)
        self.line = self._next
        return self.tokens

    def pause_at(self, line: int) -> bool:
        """If another top-level block starts at the line, skip to the end of the text for now."""
        if self.level or line == self._first:
            return False
        self._next, self.line = line, self.lineMax
        return True


def _pause(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    return isinstance(state, _BlockState) and state.pause_at(first)


def _count_line(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Count each time that the rules are tried on a line."""
    spend(1 + (state.eMarks[first] - state.bMarks[first]) / CHARACTERS_PER_STEP)
    return False


def _count_position(state: StateInline, silent: bool) -> bool:
    spend(1)
    return False


def _link_address(text: str, start: int, end: int) -> object:
    """The search for an address that is never closed reads far, and starts again at the next `](`."""
    address = helpers.parseLinkDestination(text, start, end)
    if not address.ok and (word := _WORD.match(text, start, end)):
        spend((word.end() - start) / 20)
    return address


class _CountedTokens(list[Token]):
    """A list that counts each token as it is made. One rule can make thousands, as for a table's cells."""

    def append(self, token: Token) -> None:
        spend(2)
        super().append(token)

    def __iter__(self) -> Iterator[Token]:
        """The library goes over a block's tokens several times, to read inside them and to render them."""
        for token in super().__iter__():
            give_way()
            yield token


class _QuoteOffsets(list[int]):
    """The library's `bsCount`, which counts the work on quotes: each level writes it twice for each line."""

    def __setitem__(self, line: Any, offset: Any) -> None:
        spend(2)
        super().__setitem__(line, offset)


class _CountingInlineParser(ParserInline):
    """Counts the tokens of a paragraph or an image's label, and each look ahead for a closing bracket."""

    def parse(self, src: str, md: MarkdownIt, env: EnvType, tokens: list[Token]) -> list[Token]:
        # A paragraph that is too long spends its block's whole budget, and so is shown as written.
        spend(MAX_BLOCK_STEPS if len(src) > MAX_PARAGRAPH else len(src) / CHARACTERS_PER_STEP)
        tokens += super().parse(src, md, env, _CountedTokens())
        return tokens

    def skipToken(self, state: StateInline) -> None:
        spend(0.5)
        super().skipToken(state)


class HtmlParser(Parser):
    """A parser for HTML output. It links only web and mail addresses, and leaves others as written."""

    def normalizeLink(self, url: str) -> str:
        spend(len(url) / 4)
        return super().normalizeLink(url)

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


class _ChatParser(Parser):
    """A parser that leaves addresses as they were written. Renderers decide which become links."""

    def __init__(self) -> None:
        # A reference's definition may land in another message than its use, so both stay text.
        super().__init__("commonmark", disabled=["reference"])

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


CHAT_PARSER = _ChatParser()
