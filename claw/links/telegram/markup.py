"""Putting back the characters that Telegram's apps move into entities. Nothing here does I/O.

An app sends `__init__.py` as `init.py` with an italic entity. Formatting that cannot be typed, such as
underlining, is written as Markdown or HTML would have it.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from claw.delivery.markdown import fence_for
from claw.links.telegram.wire import Entity

# What stands before and after each kind of span. Of two with the same extent, the earlier goes outside.
_MARKS = {
    "bold": ("**", "**"),
    "strikethrough": ("~~", "~~"),
    "spoiler": ("||", "||"),
    "underline": ("<u>", "</u>"),
    "marked": ("==", "=="),
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
    "italic": ("__", "__"),
    "code": ("`", "`"),
}
_STYLES = _MARKS.keys() - {"code"}
_PREFIXED = ("blockquote", "indent")  # their `detail` begins each line
_ORDER = {kind: rank for rank, kind in enumerate((*_PREFIXED, "pre", *_MARKS, "link"))}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_LONE_BACKTICK = re.compile(r"\A`|`\Z|(?<!`)`(?!`)")
_MAX_NESTING = 16  # of quotes and lists; deeper ones get no further prefix


class Span(NamedTuple):
    """A marked stretch of a text, measured in characters."""

    start: int
    end: int
    kind: str  # an entity's type; but whatever hides an address is a "link"
    detail: str = ""  # a link's address, a code block's language, or what begins each line of a quote

    @property
    def is_formatting(self) -> bool:
        """False for what the server finds in plain text, such as a mention."""
        return self.kind in _ORDER


class Formatted(NamedTuple):
    """A text as Telegram shows it, and its spans."""

    text: str
    spans: Sequence[Span] = ()

    def without(self, cuts: Sequence[tuple[int, int]]) -> "Formatted":
        """What is left when these stretches, which are in order and apart, are taken out."""
        if not cuts:
            return self
        starts, removed, kept, done = [start for start, _ in cuts], [0], [], 0
        for start, end in cuts:
            kept.append(self.text[done:start])
            removed.append(removed[-1] + end - start)
            done = end

        def moved(at: int) -> int:
            count = bisect_left(starts, at)
            return at - removed[count] + (max(0, cuts[count - 1][1] - at) if count else 0)

        spans = (span._replace(start=moved(span.start), end=moved(span.end)) for span in self.spans)
        return Formatted("".join(kept) + self.text[done:], [span for span in spans if span.start < span.end])


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def user_address(user: int) -> str:
    """Telegram's own way to link to a user who may have no username."""
    return f"tg://user?id={user}"


def time_address(unix_time: int) -> str:
    return f"tg://time?unix={unix_time}"


def read_entities(text: str, entities: Iterable[Entity]) -> Formatted:
    """The spans are in order. The server splits a style wherever it meets another, so those are joined."""
    wide = [found.start() + count for count, found in enumerate(_ASTRAL.finditer(text))]

    def index(units: int) -> int:
        return min(max(units - bisect_left(wide, units - 1), 0), len(text))

    spans: list[Span] = []
    latest: dict[str, int] = {}  # by style: the place of its last span
    for entity in sorted(entities, key=lambda entity: entity.offset):
        span = Span(index(entity.offset), index(entity.offset + entity.length), *_kind_and_detail(entity))
        if span.start >= span.end:
            continue
        if (at := latest.get(span.kind)) is not None and span.start <= spans[at].end:
            spans[at] = spans[at]._replace(end=max(span.end, spans[at].end))
        else:
            if span.kind in _STYLES:
                latest[span.kind] = len(spans)
            spans.append(span)
    return Formatted(text, spans)


def _kind_and_detail(entity: Entity) -> tuple[str, str]:
    match entity.type:
        case "text_link":
            return "link", entity.url
        case "text_mention" if entity.user:
            return "link", user_address(entity.user.id)
        case "date_time":
            return "link", time_address(entity.unix_time)
        case "blockquote" | "expandable_blockquote":
            return "blockquote", "> "
    return entity.type, entity.language


def open_at_end(formatted: Formatted) -> tuple[str, ...]:
    """The kinds of span that reach the text's end, and that the next piece of a paste could close."""
    text = formatted.text
    last = {span.kind: text[span.start :] for span in formatted.spans if span.end == len(text)}
    is_simple = {"pre": "```" not in last.get("pre", "```"), "code": "`" not in last.get("code", "`")}
    return tuple(kind for kind in last if is_simple.get(kind, kind in _STYLES))


def as_typed(formatted: Formatted, *, opened: Collection[str] = (), left_open: Collection[str] = ()) -> str:
    """The text with the marks of its formatting.

    Where a paste was cut, `opened` names the kinds of span that the piece before this one left open, and
    `left_open` those that the next piece will close.
    """
    text = formatted.text
    spans = sorted(
        (span for span in formatted.spans if span.is_formatting),
        key=lambda span: (span.start, -span.end, _ORDER[span.kind]),
    )
    starting, ending = defaultdict[int, list[Span]](list), defaultdict[int, list[Span]](list)
    for span in spans:
        starting[span.start].append(span)
        ending[span.end].append(span)
    writer, done = _Writer(text), 0
    going_on = {span.kind for span in starting.get(0, ())}
    for kind in reversed([kind for kind in opened if kind not in going_on]):  # it ended just at the cut
        fence = "\n```" if text.startswith("\n") else "\n```\n"
        writer.write(fence if kind == "pre" else _MARKS.get(kind, ("", ""))[1])
    for at in sorted(starting.keys() | ending.keys()):
        writer.write(text[done:at])
        for span in reversed(ending[at]):
            if not (at == len(text) and span.kind in left_open):
                writer.close(span, is_continued=span.start == 0 and span.kind in opened)
        for span in starting[at]:
            if not (at == 0 and span.kind in opened):
                writer.open(span, is_cut=span.end == len(text) and span.kind in left_open)
        done = at
    writer.write(text[done:])
    return "".join(writer.parts)


class _Writer:
    """Collects a text and its marks, and begins each line as the quotes and lists around it ask."""

    def __init__(self, text: str) -> None:
        self.parts: list[str] = []
        self._text = text
        self._prefixes: list[str] = []
        self._line_is_new = True  # nothing is on it yet, not even its prefixes
        self._blocks: set[Span] = set()  # the code blocks that were opened on a line of their own

    def write(self, words: str) -> None:
        if not self._prefixes and words:
            self.parts.append(words)
            self._line_is_new = words.endswith("\n")
            return
        for line in re.findall(r"[^\n]*\n|[^\n]+", words):
            self.parts.append("".join(self._prefixes[:_MAX_NESTING]) + line if self._line_is_new else line)
            self._line_is_new = line.endswith("\n")

    def open(self, span: Span, *, is_cut: bool) -> None:
        if span.kind in _PREFIXED:
            if span.kind == "blockquote":
                self._begin_line()
            self._prefixes.append(span.detail)
        elif span.kind == "pre" and (is_cut or not self._is_inside_a_line(span)):
            self._blocks.add(span)
            self._begin_line()
            self.write(f"{fence_for(self._words(span))}{span.detail}\n")
        else:
            self.write(self._marks(span)[0])

    def close(self, span: Span, *, is_continued: bool) -> None:
        if span.kind in _PREFIXED:
            del self._prefixes[-1:]
            self._end_line(span)
        elif span.kind == "pre" and (is_continued or span in self._blocks):
            self._begin_line()
            self.write(fence_for(self._words(span)))
            self._end_line(span)
        else:
            self.write(_MARKS[span.kind][1] if is_continued else self._marks(span)[1])

    def _marks(self, span: Span) -> tuple[str, str]:
        words = self._words(span)
        if span.kind == "link":
            return ("", "") if span.detail in (words, "") else ("[", f"]({span.detail})")
        if span.kind == "pre":
            return fence_for(words), fence_for(words)
        if span.kind == "code" and _LONE_BACKTICK.search(words):
            fence = "`" * (1 + max(map(len, re.findall("`+", words))))
            return f"{fence} ", f" {fence}"
        return _MARKS[span.kind]

    def _words(self, span: Span) -> str:
        return self._text[span.start : span.end]

    def _is_inside_a_line(self, span: Span) -> bool:
        """Whether a code block is a few words among others, as after typing run ```ls``` again."""
        has_neighbours = not self._line_is_new or self._text[span.end : span.end + 1] not in ("", "\n")
        return has_neighbours and not span.detail and "\n" not in self._words(span)

    def _begin_line(self) -> None:
        if not self._line_is_new:
            self.write("\n")

    def _end_line(self, span: Span) -> None:
        if self._text[span.end : span.end + 1] not in ("", "\n"):
            self._begin_line()
