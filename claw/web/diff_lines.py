"""One file's diff as the Changes panel shows it: numbered and coloured lines, a page at a time."""

import re
from collections.abc import Sequence
from itertools import groupby, islice

import trio
from msgspec import Struct

from claw.web.highlighter import MAX_CODE, Highlighter, Stretches
from claw.web.shown_patches import readable
from claw.workspace.patches import MAX_PAGE_LINE, MAX_PAGE_LINES, FilePatch, Line, numbered

PAGE_LINES = 500
PAGE_CHARACTERS = MAX_CODE
CRLF_SAMPLE = 2**20  # bytes that are searched for line ends; a search holds up every other thread

# These draw nothing, or reorder the text around them, so a reviewer would not see what the line really is.
_INVISIBLE = re.compile("[\0-\x08\x0a-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]")
# A line of content that ends in no carriage return, and is not the file's unfinished last one.
_PLAIN_ENDING = re.compile(rb"(?m)^[-+ ].*+(?<!\r)\n(?!\\)")


class ShownLine(Struct, omit_defaults=True):
    """A `Line`, with its colours."""

    sign: str
    text: str
    old: int = 0
    new: int = 0
    differs: tuple[int, int] | None = None
    colours: Stretches = []


class Page(Struct, frozen=True):
    """Some lines of a file's diff."""

    lines: list[ShownLine]
    left: int  # how many follow
    more: bool  # whether those can be fetched; past a limit, only the patch has them


async def page_of(part: FilePatch, start: int, highlighter: Highlighter) -> Page:
    page = await trio.to_thread.run_sync(_plain_page, part, start)
    sides = _sides(page.lines)
    name = readable(part.name.rpartition("/")[2])
    colours = await highlighter.colour_lines(name, [[line.text for line in side] for side in sides])
    for side, of_side in zip(sides, colours, strict=True):
        for line, stretches in zip(side, of_side, strict=False):
            line.colours = stretches
    return page


def _plain_page(part: FilePatch, start: int) -> Page:
    hunks = part.text[begin + 1 :] if (begin := part.text.find(b"\n@@ ")) >= 0 else b""
    *rows, _ = hunks.split(b"\n", MAX_PAGE_LINES)
    # Carriage returns are shown only where the lines differ in having them.
    is_crlf = not _PLAIN_ENDING.search(hunks, 0, CRLF_SAMPLE)
    texts = (_visible(row.removesuffix(b"\r") if is_crlf else row) for row in rows)
    lines: list[Line] = []
    room = PAGE_CHARACTERS
    for line in islice(numbered(texts), start, start + PAGE_LINES):
        if (room := room - len(line.text)) < 0:
            break
        lines.append(line)
    end = start + len(lines)
    return Page([ShownLine(*line) for line in lines], max(hunks.count(b"\n") - end, 0), end < len(rows))


def _visible(row: bytes) -> str:
    text = row[: 5 * MAX_PAGE_LINE].decode(errors="replace")  # enough for a line to be marked as cut
    return _INVISIBLE.sub(lambda found: "␍" if found[0] == "\r" else f"⟨U+{ord(found[0]):04X}⟩", text)


def _sides(lines: Sequence[ShownLine]) -> list[list[ShownLine]]:
    """Each hunk as it was and as it is. Mixed, the two would be code that no lexer understands."""
    hunks = [list(group) for _, group in groupby(lines, key=lambda line: line.sign == "@")]
    return [
        [line for line in hunk if line.sign in (sign, " ")]
        for hunk in hunks
        for sign in "-+"
        if any(line.sign == sign for line in hunk)
    ]
