"""Reading a rich message, which is a tree of blocks, as one text with spans. Nothing here does I/O."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from claw.links.telegram.markup import Formatted, Span, time_address, user_address
from claw.links.telegram.wire import Contents

MAX_DEPTH = 64  # far more than Telegram allows

_MEDIA_FIELDS = {"voice_note": "voice"} | {
    name: name for name in ("animation", "audio", "document", "photo", "video")
}


def rich_words(message: object) -> Formatted:
    """Of an unknown block, whatever text it has is kept."""
    reader = _Reader()
    if isinstance(message, dict):
        reader.blocks(message.get("blocks"), 0)
    return Formatted("".join(reader.parts), sorted(reader.spans))


def rich_media(block: object, depth: int = 0) -> Iterator[Contents]:
    """The files in a rich message or in one of its blocks, each as if it were a message of its own."""
    if not isinstance(block, dict) or depth >= MAX_DEPTH:
        return
    if (kind := str(block.get("type"))) in _MEDIA_FIELDS:
        with suppress(msgspec.ValidationError):
            yield msgspec.convert({_MEDIA_FIELDS[kind]: block.get(kind)}, Contents)
    for inner in _listed(block.get("blocks") or block.get("items")):
        yield from rich_media(inner, depth + 1)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


class _Reader:
    """Walks the tree. A line break is written only once more words follow it."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.spans: list[Span] = []
        self._length = 0
        self._gap = ""

    def blocks(self, blocks: object, depth: int, gap: str = "\n\n") -> None:
        for index, block in enumerate(_listed(blocks) if depth < MAX_DEPTH else ()):
            if isinstance(block, dict):
                if index:
                    self._break(gap)
                self._block(block, depth + 1)

    def _block(self, block: dict[str, Any], depth: int) -> None:
        start = self._here()
        self._own_content(block, depth)
        self._text(block.get("text"), depth)
        if "summary" in block:
            self._text(block["summary"], depth)
            self._break("\n")
        self.blocks(block.get("blocks"), depth)
        caption = block.get("caption")
        for line in (caption, caption.get("credit") if isinstance(caption, dict) else None):
            self._line(line, depth, after=start)
        self._line(block.get("credit"), depth, after=start)
        match block.get("type"):
            case "pre":
                self._mark(start, "pre", str(block.get("language") or ""))
            case "blockquote" | "expandable_blockquote" | "pullquote":
                self._mark(start, "blockquote", "> ")

    def _own_content(self, block: dict[str, Any], depth: int) -> None:
        """What only one kind of block has."""
        match block:
            case {"type": "heading", "size": int(size)}:
                self._write("#" * min(max(size, 1), 6) + " ")
            case {"type": "divider"}:
                self._write("---")
            case {"type": "mathematical_expression", "expression": str(expression)}:
                self._write(f"$${expression}$$")
            case {"type": "map", "location": {"latitude": latitude, "longitude": longitude}}:
                self._write(f"[Location: {latitude}, {longitude}]")
            case {"type": "list"}:
                self._items(block.get("items"), depth)
            case {"type": "table"}:
                self._table(block.get("cells"), depth)
            case {"type": "buttons"}:
                for button in _listed(block.get("buttons")):
                    self._line({"button": button}, depth)

    def _items(self, items: object, depth: int) -> None:
        for index, item in enumerate(item for item in _listed(items) if isinstance(item, dict)):
            if index:
                self._break("\n")
            label = f"{item.get('label') or '-'} "
            box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
            self._write(label + box)
            start = self._here()
            self.blocks(item.get("blocks"), depth, "\n")
            self._mark(start, "indent", " " * min(len(label), 8))

    def _table(self, rows: object, depth: int) -> None:
        for index, row in enumerate(_listed(rows)):
            if index:
                self._break("\n")
            for cell in _listed(row):
                self._write("| ")
                self._text(cell, depth)
                self._write(" ")
            self._write("|" if index else "|\n|" + "---|" * len(_listed(row)))

    def _line(self, text: object, depth: int, after: int = -1) -> None:
        """Write a text on a new line, unless nothing has been written since `after`."""
        if text:
            if self._here() > after:
                self._break("\n")
            self._text(text, depth)

    def _text(self, node: object, depth: int) -> None:
        if depth >= MAX_DEPTH:
            return
        match node:
            case str():
                self._write(node)
            case list():
                for part in node:
                    self._text(part, depth + 1)
            case {"text": text}:
                start = self._here()
                self._text(text, depth + 1)
                self._mark(start, *_kind_and_detail(node))
            case {"alternative_text": str(emoji)}:
                self._write(emoji)
            case {"expression": str(expression)}:
                self._write(f"${expression}$")
            case {"button": button}:
                self._text(button, depth + 1)

    def _here(self) -> int:
        """Where the next words will begin."""
        return self._length + len(self._gap)

    def _break(self, gap: str) -> None:
        if self._length and not self._gap:
            self._gap = gap

    def _write(self, words: str) -> None:
        if words:
            self.parts += self._gap, words
            self._length, self._gap = self._here() + len(words), ""

    def _mark(self, start: int, kind: str, detail: str) -> None:
        if start < self._length:
            self.spans.append(Span(start, self._length, kind, detail))


def _kind_and_detail(node: Any) -> tuple[str, str]:
    match node:
        case {"url": str(url)}:
            return "link", url
        case {"user": {"id": int(user)}}:
            return "link", user_address(user)
        case {"unix_time": int(unix_time)}:
            return "link", time_address(unix_time)
        case {"email_address": str(address)} | {"phone_number": str(address)}:
            return "link", address
    return str(node.get("type")), ""
