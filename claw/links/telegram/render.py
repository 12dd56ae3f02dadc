"""Markdown as Telegram's text and entities, which need no escaping."""

import re

from msgspec import Struct

from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import (
    Block,
    Line,
    encodable,
    fixed_width_text,
    prose,
    read_blocks,
    utf16_units,
)

MAX_UNITS = 4_000  # UTF-16
MAX_ENTITIES = 100  # Telegram ignores the rest

Entity = dict[str, str | int]


class Rendered(Struct, frozen=True):
    """A message's text, and the entities that style it."""

    text: str
    entities: list[Entity]  # as the Bot API takes them


def render(markdown: str) -> Rendered:
    """A text that would not fit once rendered, or has too many entities, goes out plain and loses no link."""
    rendered = _render(markdown)
    return rendered if _size(rendered) <= MAX_UNITS else Rendered(plain(markdown), [])


def plain(markdown: str) -> str:
    """What to send when the entities are refused: the text as it was written."""
    return encodable(markdown)


def split(markdown: str) -> list[str]:
    """Parts that each fit in a message, both rendered and plain."""
    return split_markdown(
        markdown, MAX_UNITS, lambda part: utf16_units(plain(part)), rendered=lambda part: _size(_render(part))
    )


def _size(rendered: Rendered) -> int:
    """In units of text. The entities count as full when there are as many as Telegram takes."""
    return max(utf16_units(rendered.text), len(rendered.entities) * MAX_UNITS // MAX_ENTITIES)


class _Writer:
    """Builds a message's text and entities, and counts its length in UTF-16 units as it goes."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.entities: list[Entity] = []
        self.end = 0

    def write(self, text: str) -> None:
        self.pieces.append(text)
        self.end += utf16_units(text)

    def mark(self, kind: str, start: int, **details: str) -> None:
        """Covers what was written from `start` on."""
        if self.end > start:
            extra = {name: value for name, value in details.items() if value}
            self.entities.append({"type": kind, "offset": start, "length": self.end - start, **extra})

    def write_spans(self, spans: Line, indent: str) -> None:
        for span in spans:
            start = self.end
            self.write(span.text.replace("\n", f"\n{indent}"))
            if span.url:
                self.mark("text_link", start, url=span.url)
            for style in sorted(span.styles):
                self.mark(style, start)

    def write_block(self, block: Block) -> None:
        lead = re.sub("[-*]", "•", block.lead.replace("> ", ""))
        indent = " " * len(lead)
        if fixed := fixed_width_text(block):
            self.write(f"{lead.rstrip()}\n" if lead.strip() else "")
            start = self.end
            self.write(fixed)
            self.mark("pre", start, language=block.language)
        else:
            self.write(lead)
            self.write_spans(prose(block), indent)


def _render(markdown: str) -> Rendered:
    writer = _Writer()
    quote: int | None = None  # where it began; Telegram's quotes do not nest
    for block in read_blocks(markdown):
        if quote is not None and ">" not in block.lead:
            writer.mark("blockquote", quote)
            quote = None
        if writer.end:
            writer.write("\n" if block.tight else "\n\n")
        if quote is None and ">" in block.lead:
            quote = writer.end
        writer.write_block(block)
    if quote is not None:
        writer.mark("blockquote", quote)
    writer.entities.sort(key=lambda entity: (entity["offset"], -int(entity["length"])))
    return Rendered("".join(writer.pieces), writer.entities)
