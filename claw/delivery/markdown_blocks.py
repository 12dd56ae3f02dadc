"""Markdown as a flat run of blocks and styled spans, which is all that a chat platform can show."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, pairwise
from typing import Literal
from unicodedata import combining

from markdown_it.common.normalize_url import normalizeLink
from markdown_it.token import Token
from msgspec import Struct
from msgspec.structs import replace

from claw.delivery.budget import spend
from claw.delivery.markdown_parser import CHAT_PARSER, is_wide

MAX_LABEL = 60  # characters in a table's heading; a longer one is not repeated for each row
MAX_GRID = 44  # columns; a wider table would wrap on a phone

_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
# Platforms silently unlink a host without a domain, such as localhost, and its address would be lost.
_WEB = re.compile(r"https?://(?:[\w-]+\.)+[^\W\d_][\w-]+(?::\d+)?(?:[/?#].*)?", re.IGNORECASE)
_LANGUAGE = re.compile(r"[\w+#.-]{0,32}", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Span(Struct, frozen=True):
    """A stretch of text in one style."""

    text: str
    styles: frozenset[str] = frozenset()  # of bold, italic, strikethrough and code
    url: str = ""  # http(s); any other target is spelled out in the text


Line = list[Span]


class Block(Struct):
    """A paragraph, heading, code block, table or rule. The lists and quotes around it are in `lead`."""

    kind: Literal["text", "heading", "code", "table", "rule"]
    spans: Line = []
    rows: list[list[Line]] = []  # a table's, the header first
    level: int = 0  # a heading's
    language: str = ""
    lead: str = ""  # the quote marks, indentation and list markers before its first line
    tight: bool = False  # an item that follows another, with no blank line between

    @property
    def margin(self) -> str:
        """What stands before its later lines: `lead`, with spaces in place of list markers."""
        return re.sub("[^>]", " ", self.lead)

    @property
    def in_list(self) -> bool:
        return bool(self.lead.replace("> ", ""))


class Run(Struct, frozen=True):
    """A code block, or neighbouring blocks as one styled text. It is never empty, nor is any of its spans."""

    kind: Literal["text", "quote", "code"]
    spans: Line
    language: str = ""


def encodable(text: str) -> str:
    """The text with each half of a surrogate pair replaced, since UTF-8 cannot hold one."""
    try:
        text.encode()  # ten times as fast as the search
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def utf16_units(text: str) -> int:
    """The length of an `encodable` text, as most services count it."""
    return len(text.encode("utf-16-le")) // 2


def text_of(spans: Line) -> str:
    return "".join(span.text for span in spans)


def read_blocks(markdown: str) -> list[Block]:
    """Parse Markdown into blocks.

    What is over the parser's budget is given as text. So is markup that would show nothing, like a lone `#`.
    """
    markdown = encodable(markdown)
    read, rest = CHAT_PARSER.read(markdown, lambda tokens: list(_blocks(tokens)))
    blocks = list(chain.from_iterable(read))
    for before, block in pairwise(blocks):
        block.tight = before.in_list and block.lead != block.margin
    if rest.strip():
        blocks.append(Block("text", [Span(rest.strip())]))
    cells = (cell for block in blocks for row in [[block.spans], *block.rows] for cell in row)
    return (
        blocks if any(text_of(cell).strip() for cell in cells) else [Block("text", [Span(markdown.strip())])]
    )


def records(rows: list[list[Line]]) -> Line:
    """A table without a grid: a paragraph for each row, each cell after its heading."""
    header, *body = rows
    spans: Line = []
    if not body or any(len(text_of(label)) > MAX_LABEL for label in header):
        for row in rows:
            for column, cell in enumerate(row):
                spans += [Span(" | " if column else "\n"), *cell]
        return spans[1:]
    for number, row in enumerate(body):
        gap = "\n\n"
        for label, cell in zip(header, row, strict=True):
            if cell or (label and not number):
                name = [Span(text_of(label))] if number else label
                spans += [Span(gap), *name, Span(": " if label else ""), *cell]
                gap = "\n"
    return spans[1:]


def fixed_width_text(block: Block) -> str:
    """What to show as code: a code block, or a table that fits a grid. Empty for what is `prose`."""
    return text_of(block.spans) if block.kind == "code" else _grid(block.rows)


def prose(block: Block) -> Line:
    """A block as styled text, for a service that has no rules, tables or headings."""
    match block.kind:
        case "rule":
            return [Span("————————")]
        case "table":
            return records(block.rows)
        case "heading":  # code cannot be bold as well
            return [
                s if "code" in s.styles else Span(s.text, s.styles | {"bold"}, s.url) for s in block.spans
            ]
    return block.spans


def runs(blocks: list[Block]) -> list[Run]:
    """Blocks for a service that has only styled text, quotes and code. List markers become text."""
    found: list[Run] = []
    for block in blocks:
        kind: Literal["text", "quote"] = "quote" if ">" in block.lead else "text"
        lead, indent = (each.replace("> ", "") for each in (block.lead, block.margin))
        code = fixed_width_text(block)
        words = [] if code else [replace(s, text=s.text.replace("\n", f"\n{indent}")) for s in prose(block)]
        spans = [span for span in [Span(re.sub("[-+*] ", "• ", lead)), *words] if span.text]
        if text_of(spans).strip() and found and found[-1].kind == kind:
            found[-1].spans.extend([Span("\n" if block.tight else "\n\n"), *spans])
        elif text_of(spans).strip():
            found.append(Run(kind, spans))
        if code:
            found.append(Run("code", [Span(code)], block.language))
    return found


def _grid(rows: list[list[Line]]) -> str:
    """A table in aligned columns. Empty if it is too wide, or has links, which code cannot hold."""
    if not rows or any(span.url for row in rows for cell in row for span in cell):
        return ""
    texts = [[text_of(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    if sum(widths) + 3 * (len(widths) - 1) > MAX_GRID:
        return ""
    texts.insert(1, ["-" * width for width in widths])
    padded = (
        [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in texts
    )
    return "\n".join(" | ".join(row).rstrip() for row in padded)


def _width(text: str) -> int:
    spend(len(text) / 10)
    return sum(1 + is_wide(character) for character in text if not combining(character))


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    leads: list[str] = []  # one for each quote and item around; a marker turns to spaces once it is shown
    stream = iter(tokens)
    for token in stream:
        found = _leaves(token, stream)
        if token.type == "blockquote_open":
            leads.append("> ")
        elif token.type == "list_item_open":
            leads.append(f"{token.info}{token.markup} ")
        elif token.type == "list_item_close" and leads[-1].strip():
            found = [Block("text")]  # "42." is an empty item
        for block in found:
            block.lead = "".join(leads)
            leads = [lead if lead == "> " else " " * len(lead) for lead in leads]
            yield block
        if token.type in ("blockquote_close", "list_item_close"):
            leads.pop()


def _leaves(token: Token, rest: Iterator[Token]) -> list[Block]:
    match token.type:
        case "paragraph_open":
            return [Block("text", _line(next(rest)))]
        case "heading_open":
            return [Block("heading", _line(next(rest)), level=int(token.tag[1]))]
        case "hr":
            return [Block("rule")]
        case "table_open":
            return [Block("table", rows=_rows(rest))]
        case "fence" | "code_block":
            code, info = [Span(token.content.removesuffix("\n"))], token.info.strip()
            if _LANGUAGE.fullmatch(info):
                return [Block("code", code, language=info)]
            return [Block("text", [Span(info)]), Block("code", code)]
    return []


def _rows(tokens: Iterator[Token]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_line(token))
    return rows


def _line(inline: Token) -> Line:
    spans = (span for span in _spans(iter(inline.children or []), []) if span.text)
    alike = groupby(spans, lambda span: (span.styles, span.url))
    return [Span(text_of(list(group)), styles, url) for (styles, url), group in alike]


def _spans(tokens: Iterator[Token], styles: list[str]) -> Iterator[Span]:
    """Reads to the end, or to the end of the link that it was called in."""
    for token in tokens:
        if token.type == "link_close":
            return
        if token.type == "link_open":
            yield from _link(token, list(_spans(tokens, styles)))
        elif token.type == "image":
            yield from _link(token, list(_spans(iter(token.children or []), styles)))
        elif token.tag in _STYLES:
            styles = [*styles, _STYLES[token.tag]] if token.nesting > 0 else styles[:-1]
        elif token.type == "code_inline":
            yield Span(token.content, frozenset(["code"]))
        else:
            yield Span("\n" if token.type.endswith("break") else token.content, frozenset(styles))


def _link(token: Token, label: Line) -> Line:
    target = str(token.attrs.get("href") or token.attrs.get("src") or "")
    title = [Span(f" ({token.attrs['title']})")] if token.attrs.get("title") else []
    if not text_of(label).strip():
        label = [Span(target)]
    if _WEB.fullmatch(target) and not any(span.url for span in label):
        spend(len(target) * len(label) / 4)  # a link writes its address again for each style
        url = normalizeLink(target)
        return [Span(span.text, span.styles - {"code"}, url) for span in label] + title
    if token.markup == "autolink":
        return [Span("<"), *label, Span(">")]  # Vec<std::string>
    if text_of(label) == target:
        return label + title
    return [Span("["), *label, Span(f"]({target})"), *title]  # as written: it may be handlers[0](event)
