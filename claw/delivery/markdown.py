"""Writing Markdown for chats: cutting a long text into messages that each read well, and fencing code."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, chain, islice

from markdown_it.token import Token
from msgspec import Struct

from claw.delivery.budget import Budget, give_way, spend
from claw.delivery.markdown_blocks import encodable, read_blocks, runs, utf16_units
from claw.delivery.markdown_parser import CHAT_PARSER, with_unix_lines

Measure = Callable[[str], int]

# The budget for measuring the parts of one text as they are rendered. Each is parsed a few times.
MAX_MEASURING_STEPS = 1_000_000  # a megabyte of prose, or 150 kB of tables

_MARKER = r"(?:[-+*]|\d{1,9}[.)])"
_ITEM = re.compile(rf" *{_MARKER}(?: {{1,4}}(?=\S))?")
_BLANK_LINES = re.compile(r"\A\s*\n")
_FENCE_AHEAD = re.compile(r"[ \t]{0,3}(?:```|~~~)")
_BREAKS = (  # within a line, best first: after a sentence, then after a word or a clause
    re.compile(r"[.!?][\"')]? |[。！？…]+[”’」』）]*"),
    re.compile(r"[ \t\u3000，、；：]"),
)
_MAX_TRIES = 32  # better places to cut, before settling for the one known to fit
_MAX_GUESSES = 3  # at the length of a part, before searching for it
_JOINER = "\u200d"
_ATTACHED = re.compile("[\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")  # joiner, skin tones, flag tags
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))
_MAY_BE_MARKUP = re.compile(r"[\\`*_~\[\]<>&|]|://|^[#+=-]|^\d+[.)](?!\S)")


def fence_for(code: str) -> str:
    """A run of backticks that nothing inside `code` can close."""
    return "`" * (1 + max([2, *map(len, re.findall("`+", code))]))


def code_block(code: str, language: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{language}\n{code}\n{fence}"


def as_text(words: str) -> str:
    """Someone else's words on one line, as a code span if any of them could be taken for markup."""
    line = " ".join(words.split())
    return "`{}`".format(line.replace("`", "'")) if _MAY_BE_MARKUP.search(line) else line


def split_for_runs(text: str, limit: int) -> list[str]:
    """`split_markdown` for a service that is sent `runs`, and counts their text and addresses in UTF-16."""

    def size(part: str) -> int:
        return sum(utf16_units(span.text + span.url) for run in runs(read_blocks(part)) for span in run.spans)

    return split_markdown(encodable(text), limit, utf16_units, rendered=size)


def split_markdown(text: str, limit: int, measure: Measure, *, rendered: Measure | None = None) -> list[str]:
    """Cut a text into parts that each measure at most `limit`.

    No part is blank, and only white space is dropped. Each is measured as it is returned, so a longer text
    may measure less. Raises `ValueError` if one character is over the limit.

    `rendered` is a second measure, which parses the part. It is asked less often, for parts up to an eighth
    shorter, and only while its budget lasts. Later parts fit as written, but may have to be sent that way.
    """
    budget = Budget(MAX_MEASURING_STEPS)

    def size(part: str) -> int:
        spend(1 + len(part) / 1000)
        written = measure(part)
        if rendered and written <= limit and not budget.is_spent:
            with budget:
                return max(written, rendered(part))
        return written

    if size(text) <= limit:
        return [text] if text.strip() else []
    return list(_Splitter(text, limit, size, costly=rendered is not None).parts())


class _Container(Struct, frozen=True):
    """A code block or a table, which must be closed and opened again if a cut falls inside it.

    The numbers are offsets in the text: its head lies before `body`, and its foot from `foot` on.
    """

    start: int
    body: int
    foot: int
    end: int
    head: str  # repeated in each later part
    closer: str  # ends each earlier part
    margin: str  # the quote marks and indentation of its lines


class _ListItem(Struct, frozen=True):
    """A list item: where it ends, and the column of its content."""

    end: int
    indent: int


class _Block(Struct, frozen=True, gc=False):
    """What the outline keeps of the token that opens a block. `first` and `last` are line numbers."""

    type: str
    first: int
    last: int
    is_nested: bool
    markup: str
    is_open_fence: bool


def _blocks_of(tokens: list[Token]) -> list[_Block]:
    """A table's rows are left out, since it has its own way of being cut."""
    blocks, table_end = [], 0
    for token in tokens:
        if token.map and token.type != "inline" and token.map[0] >= table_end:
            first, last = token.map
            is_open = token.type == "fence" and token.content.count("\n") == last - first - 1
            blocks.append(_Block(token.type, first, last, token.level > 0, token.markup, is_open))
            table_end = last if token.type == "table_open" else table_end
    return blocks


class _Outline:
    """The block structure of a text, by offsets. Fences that were left open are closed in `text`.

    What is over the parser's budget has no structure, and is cut like one long paragraph.
    """

    def __init__(self, text: str) -> None:
        text = with_unix_lines(text).removesuffix("\n") + "\n"
        read, rest = CHAT_PARSER.read_outline(text, _blocks_of)
        blocks, known = list(chain.from_iterable(read)), len(text) - len(rest)
        lines = [line + "\n" for line in text[:known].split("\n")[:-1]]
        for block in blocks:
            give_way()
            if block.is_open_fence:
                lines[block.last - 1] += f"{_margin(lines[block.first], block.markup)}{block.markup}\n"
        offsets = [0, *accumulate(map(len, lines))]

        self.text = "".join([*lines, text[known:]])
        self.blocks: tuple[list[int], list[int]] = ([], [])  # where they start: outermost, then nested
        self.containers: list[_Container] = []
        self._offsets = offsets
        self._items: list[tuple[_ListItem, ...]] = [()] * len(offsets)
        quote_end = 0
        for block in blocks:
            give_way()
            first, last = block.first, block.last
            self.blocks[block.is_nested].append(offsets[first])
            if block.type == "fence":
                self._add_fence(lines[first].partition("\n")[0], block.markup, offsets[first], offsets[last])
            elif block.type == "table_open":
                self._add_table(lines[first], lines[first + 1], offsets[first], offsets[last])
            elif block.type == "blockquote_open":
                quote_end = max(quote_end, last)
            elif block.type == "list_item_open" and first >= quote_end:
                self._add_item(lines[first], first, last)

    def items_around(self, offset: int) -> list[_ListItem]:
        """The list items that began before `offset` and go on past it, innermost first."""
        line = bisect_right(self._offsets, offset - 1) - 1
        return [item for item in reversed(self._items[line]) if item.end > offset] if offset else []

    def _add_fence(self, opener: str, markup: str, start: int, end: int) -> None:
        margin = _margin(opener, markup)
        head = f"{margin}{opener[len(margin) :]}\n"
        foot = self.text.rfind("\n", start, end - 1)
        self.containers.append(
            _Container(start, start + len(head), foot, end, head, f"\n{margin}{markup}", margin)
        )

    def _add_table(self, header: str, rule: str, start: int, end: int) -> None:
        margin = rule[: len(rule) - len(rule.lstrip("> \t"))]
        head = re.sub(rf"^(?:[> \t]|{_MARKER}(?=\s))*", margin, header) + rule
        self.containers.append(_Container(start, start + len(header + rule), end, end, head, "", margin))

    def _add_item(self, line: str, first: int, last: int) -> None:
        outer = self._items[first]
        if match := _ITEM.match(line.expandtabs(4), outer[-1].indent if outer else 0):
            item = _ListItem(self._offsets[last], match.end() + (not match[0].endswith(" ")))
            self._items[first:last] = [(*outer, item)] * (last - first)


class _Splitter:
    """Cuts one text: it finds how much fits in a part, and then the best place to cut before that."""

    def __init__(self, text: str, limit: int, measure: Measure, *, costly: bool) -> None:
        self._outline = _Outline(text)
        self._text = self._outline.text
        self._limit = limit
        self._measure = measure
        self._costly = costly
        self._stride = 256  # the first length to try
        # Repeating a head that nearly fills a part would multiply the parts without bound.
        most = limit - (limit - measure("")) // 4
        self._is_repeatable = cache(lambda container: measure(container.head + container.closer) <= most)

    def parts(self) -> Iterator[str]:
        start = 0
        while start < len(self._text):
            render = self._as_document
            if (reach := (self._costly and self._guess(start)) or self._reach(start, render)) == start:
                render = self._bare
                reach = self._reach(start, render)
            if reach == start:
                raise ValueError(f"a limit of {self._limit} leaves no room for one character")
            cuts = islice(self._cuts(start, reach), _MAX_TRIES)
            end = next((cut for cut in cuts if cut == reach or self._fits(render(start, cut))), reach)
            if self._text[start:end].strip():
                yield render(start, end)
            start = end

    def _fits(self, part: str) -> bool:
        return self._measure(part) <= self._limit

    def _guess(self, start: int) -> int | None:
        """An end that nearly fills a part, if the text is about as dense as what was last measured."""
        for _ in range(_MAX_GUESSES):
            end = min(start + self._stride, len(self._text))
            if end < len(self._text):  # aim a little short, and at a likely cut: one measure then serves both
                end -= self._stride // 24
                near = end - self._stride // 16
                end = next((cut for cut in islice(self._cuts(start, end), 3) if cut >= near), end)
            size = self._measure(self._as_document(start, end))
            self._stride = max((end - start) * self._limit // max(size, 1), 1)
            if size == self._limit:
                break  # a count, as of tables, is at its limit, and says nothing of how much more fits
            if size < self._limit and (end == len(self._text) or size * 8 >= self._limit * 7):
                return end
        return None

    def _reach(self, start: int, render: Callable[[int, int], str]) -> int:
        """The furthest end that fits. Doubling first keeps the cost in step with the part, not the text."""
        good, bad = start, len(self._text) + 1
        while bad - good > 1:
            if self._costly and bad <= len(self._text) and bad - good <= (good - start) // 8:
                break
            end = min(good + max(good - start, self._stride), (good + bad) // 2)
            good, bad = (end, bad) if self._fits(render(start, end)) else (good, end)
        return good

    def _cuts(self, start: int, reach: int) -> Iterator[int]:
        """Places to end a part, best first."""
        if reach == len(self._text):
            yield reach
        for starts in self._outline.blocks:
            if (index := bisect_right(starts, reach)) and starts[index - 1] > start:
                yield starts[index - 1]
        cut = reach
        while (cut := self._text.rfind("\n", start, cut) + 1) > start:
            if self._spares_container(cut):
                yield cut
            cut -= 1
        for pattern in _BREAKS:
            ends = [match.end() for match in pattern.finditer(self._text, (start + reach) // 2, reach)]
            yield from (cut for cut in reversed(ends) if self._spares_line(start, cut))
        yield from (cut for cut in range(reach, start, -1) if self._spares_line(start, cut))

    def _container_at(self, offset: int) -> _Container | None:
        containers = self._outline.containers
        index = bisect_right(containers, offset - 1, key=lambda container: container.start)
        if index and offset < (found := containers[index - 1]).end and self._is_repeatable(found):
            return found
        return None

    def _spares_container(self, cut: int) -> bool:
        """Whether neither side would be left with a container and nothing in it."""
        container = self._container_at(cut)
        return container is None or container.body < cut < container.foot

    def _spares_line(self, start: int, cut: int) -> bool:
        """Whether a cut within a line keeps emoji and accents whole, and makes no fence out of backticks."""
        spend(1)
        before, after = self._text[cut - 1], self._text[cut : cut + 1] or "\n"
        if before == _JOINER or _ATTACHED.match(after) or unicodedata.category(after).startswith("M"):
            return False
        if after in _FLAG_LETTERS and (cut - start - len(self._text[start:cut].rstrip(_FLAG_LETTERS))) % 2:
            return False
        return self._spares_container(cut) and not _FENCE_AHEAD.match(self._text, cut)

    def _bare(self, start: int, end: int) -> str:
        """A stretch as it stands, for when a part has no room for a container's head."""
        return self._text[start:end].rstrip()

    def _as_document(self, start: int, end: int) -> str:
        """A stretch as a document of its own: containers reopened and closed, enclosing lists removed."""
        opened, closed = self._container_at(start), self._container_at(end)
        head = opened.head if opened and start >= opened.body else ""
        if opened and head and self._text[start - 1] != "\n":
            head += opened.margin
        if closed and end > closed.foot:  # the fence's own closer goes in whole
            end, closed = closed.end, None
        closer = closed.closer if closed else ""
        pieces = []
        for item in [*self._outline.items_around(start), _ListItem(end, 0)]:
            piece, head = head + self._text[start : min(item.end, end)], ""
            if item.end >= end:
                piece = piece.removesuffix("\n") + closer
            elif piece and not piece.endswith("\n\n"):
                piece += "\n"  # or the next item would read as more of this paragraph
            pieces.append(_dedent(piece, item.indent))
            if (start := item.end) >= end:
                break
        return _BLANK_LINES.sub("", "".join(pieces)).rstrip()


def _margin(opener: str, markup: str) -> str:
    """What starts the lines of a fence: its opener's quote marks, and spaces in place of list markers."""
    return re.sub(r"[^>\t]", " ", opener[: opener.index(markup)])


def _dedent(text: str, columns: int) -> str:
    """Out of its list, an indented line would turn into code, and an indented fence would stop being one."""

    def trimmed(match: re.Match[str]) -> str:
        space = match[0]
        sizes = range(min(columns, len(space)) + 1)
        return space[next((size for size in sizes if len(space[:size].expandtabs(4)) >= columns), columns) :]

    return re.sub(r"(?m)^[ \t]+", trimmed, text) if columns else text
