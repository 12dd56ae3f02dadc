"""Reading a patch in Git's format, and showing it as a web page. Nothing here does I/O."""

import codecs
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from html import escape
from itertools import groupby, zip_longest
from typing import NamedTuple

MAX_PAGE_LINES = 20_000  # a phone's browser is slow with more
MAX_PAGE_LINE = 2_000  # characters
OPEN_UP_TO = 400  # lines; a longer file starts folded

_FILE_START = re.compile(rb"(?m)^(?=diff --git )")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_ROW_CLASSES = {" ": "", "+": ' class="add"', "-": ' class="del"'}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --add: #2da44e26; --del: #f8514926; }
body { font: 15px system-ui, sans-serif; margin: 0; }
h1, p { font-size: 1em; margin: 12px; }
summary { background: Canvas; border-block: 1px solid var(--line); overflow-wrap: anywhere;
  padding: 10px 12px; position: sticky; top: 0; }
table { border-collapse: collapse; font: 12px/1.5 ui-monospace, monospace; width: 100%; }
td { overflow-wrap: anywhere; padding: 0 4px; tab-size: 4; white-space: pre-wrap; }
th { color: GrayText; font-weight: normal; padding: 0 4px; text-align: right; user-select: none;
  vertical-align: top; width: 1%; }
.add, .add mark { background: var(--add); } .del, .del mark { background: var(--del); }
mark { color: inherit; font-weight: 600; }
.hunk { background: #54aeff26; color: GrayText; }
ins, del { text-decoration: none; white-space: nowrap; } ins { color: #2da44e; } del { color: #f85149; }
"""


class FilePatch(NamedTuple):
    """One file's part of a patch."""

    name: str
    old_name: str  # if it was renamed
    is_new: bool
    is_deleted: bool
    is_binary: bool
    added: int
    removed: int
    text: bytes

    @property
    def readable(self) -> bytes:
        """Without the encoded content of a binary file."""
        return self.text.partition(b"GIT binary patch\n")[0] if self.is_binary else self.text

    @property
    def applies(self) -> bool:
        """False for a binary file whose content the patch lacks."""
        return not self.is_binary or b"\nGIT binary patch\n" in self.text


class Line(NamedTuple):
    """One line of a file's hunks."""

    sign: str  # "+", "-" or a space for content, "@" for a hunk's heading, and a backslash for a remark
    text: str  # without the sign
    old: int = 0  # its number before the change, if it was there
    new: int = 0
    differs: tuple[int, int] | None = None  # the stretch that is not in the line that it replaces


def split_patch(patch: bytes) -> list[bytes]:
    """Each line of a file's content has a sign before it, so none can pass for the next file's heading."""
    return [part for part in _FILE_START.split(patch) if part]


def read_patch(patch: bytes) -> list[FilePatch]:
    return [_read_part(part) for part in split_patch(patch) if part.startswith(b"diff --git ")]


def only_files(patch: bytes, names: Collection[str]) -> bytes:
    """The parts that speak of no other file than these."""
    parts = read_patch(patch)
    return b"".join(
        each.text for each in parts if each.name in names and (each.old_name or each.name) in names
    )


def _read_part(part: bytes) -> FilePatch:
    heading, _, hunks = part.partition(b"\n@@ ")
    both = heading.partition(b"\n")[0].removeprefix(b"diff --git ")
    renamed = re.search(rb"\nrename from (.*)\nrename to (.*)", heading)
    return FilePatch(
        # Unless it was renamed, the first line has one name twice, so no space in it can mislead.
        name=_unquoted(renamed[2]) if renamed else _unquoted(both[len(both) // 2 + 1 :])[2:],
        old_name=_unquoted(renamed[1]) if renamed else "",
        is_new=b"\nnew file mode " in heading,
        is_deleted=b"\ndeleted file mode " in heading,
        is_binary=b"\nGIT binary patch\n" in heading or b"\nBinary files " in heading,
        added=hunks.count(b"\n+"),
        removed=hunks.count(b"\n-"),
        text=part,
    )


def _unquoted(name: bytes) -> str:
    """git writes a name with a special character in it as C would."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def as_page(parts: Sequence[FilePatch], title: str, cut_notice: str) -> bytes:
    """A page that loads nothing and runs nothing. Past its limit, a file shows only `cut_notice`."""
    sections, room = [], MAX_PAGE_LINES
    for part in parts:
        heading, start, hunks = part.readable.decode(errors="replace").partition("\n@@ ")
        lines = (start[1:] + hunks).removesuffix("\n").split("\n") if start else heading.splitlines()[1:]
        body = f"<p>{escape(cut_notice)}</p>"
        if len(lines) <= room:
            room, body = room - len(lines), f"<table>{''.join(map(_row, numbered(lines)))}</table>"
        name = escape(f"{part.old_name} → {part.name}" if part.old_name else part.name)
        counts = f"<ins>+{part.added}</ins> <del>−{part.removed}</del>"
        state = " open" * (len(lines) <= OPEN_UP_TO)
        sections.append(f"<details{state}><summary><b>{name}</b> {counts}</summary>{body}</details>\n")
    return (
        '<!doctype html>\n<meta charset="utf-8">\n<meta name="viewport" content="width=device-width">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>\n{''.join(sections)}"
    ).encode(errors="replace")


def _row(line: Line) -> str:
    sign, text = line.sign, line.text
    if sign not in _ROW_CLASSES:
        return f'<tr class="hunk"><th><td>{escape(sign + text)}</tr>'
    start, end = line.differs or (0, 0)
    marked = f"<mark>{escape(text[start:end])}</mark>" * bool(line.differs)
    shown = escape(sign + text[:start]) + marked + escape(text[end:])
    return f"<tr{_ROW_CLASSES[sign]}><th>{line.old if sign == '-' else line.new}<td>{shown}</tr>"


def numbered(lines: Iterable[str]) -> Iterator[Line]:
    """The lines of a file's hunks, each with its numbers. Those that are too long are cut."""
    old = new = 0
    cut = (line[:MAX_PAGE_LINE] + "…" * (len(line) > MAX_PAGE_LINE) for line in lines)
    for is_change, group in groupby(cut, key=lambda line: line.startswith(("+", "-"))):
        block = list(group)
        if is_change:
            removed, added = ([line[1:] for line in block if line[0] == sign] for sign in "-+")
            for number, (text, twin) in enumerate(zip_longest(removed, added[: len(removed)]), old):
                yield Line("-", text, number, 0, _difference(text, twin))
            for number, (text, twin) in enumerate(zip_longest(added, removed[: len(added)]), new):
                yield Line("+", text, 0, number, _difference(text, twin))
            old, new = old + len(removed), new + len(added)
            continue
        for line in block:
            if line.startswith(" "):
                yield Line(" ", line[1:], old, new)
                old, new = old + 1, new + 1
            else:
                yield Line(line[:1], line[1:])
                old, new = map(int, found.groups()) if (found := _HUNK.match(line)) else (old, new)


def _difference(text: str, twin: str | None) -> tuple[int, int] | None:
    if twin is None:
        return None
    start = _shared_start(text, twin)
    return start, len(text) - _shared_start(text[start:][::-1], twin[start:][::-1])


def _shared_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 - these are no paths
