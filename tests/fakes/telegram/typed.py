"""What the apps and the server make of typed text: they move its markup into entities, and cut a long one.

The rules for markup are those of TDLib's `parseMarkdown`. Here a mark is an entity that is still measured
in characters: a start, an end, and its other fields.
"""

import re
from itertools import pairwise

from tests.fakes.telegram.state import units

MAX_TEXT = 4096
STYLES = {"**": "bold", "__": "italic", "~~": "strikethrough", "||": "spoiler"}

_FOUND = {"bot_command": r"(?<![\w/<>])/\w++(@\w++)?+(?![/<>])", "mention": r"(?<![\w@])@\w{5,}"}
_CODE = re.compile(r"(?<!`)(```|`)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
_LANGUAGE = re.compile(r"([!-~]*)\n(?=.)", re.DOTALL)
_LINK = re.compile(r"\[([^]]+)]\((https?://[^)]+)\)")
_RUN = re.compile(r"([*_~|])\1+")


def entities_in(text):
    """The commands and mentions that the server finds in any text."""
    return _as_entities(text, [])


def parse(typed):
    """The text and the entities that a bot gets."""
    text, marks = _read_markup(typed)
    return text, _as_entities(text, marks)


def cut(typed, *, at_lines=False):
    """The text and the entities of each message of a paste.

    A piece ends at the limit. With `at_lines` it ends at the last line break before that, which is lost.
    """
    (text, marks), start = _read_markup(typed), 0
    while start < len(text):
        fits = text[start : start + MAX_TEXT].encode("utf-16-le")[: 2 * MAX_TEXT]
        end = resume = start + len(fits.decode("utf-16-le", "ignore"))
        if at_lines and end < len(text) and (last := text.rfind("\n", start + MAX_TEXT // 2, end)) > 0:
            end, resume = last, last + 1
        inside = [(max(a, start) - start, min(b, end) - start, fields) for a, b, fields in marks]
        yield text[start:end], _as_entities(text[start:end], [mark for mark in inside if mark[0] < mark[1]])
        start = resume


def _read_markup(typed):
    marks, removed, done = [], set(), 0
    for code in _CODE.finditer(typed):
        _read_prose(typed, done, code.start(), marks, removed)
        (start, end), fields = code.span(2), {"type": "code" if code[1] == "`" else "pre"}
        if code[1] == "```" and (first_line := _LANGUAGE.match(code[2])):
            start += first_line.end()
            fields |= {"language": first_line[1]} if first_line[1] else {}
        marks.append((start, end, fields))
        removed.update(range(code.start(), start), range(end, code.end()))
        done = code.end()
    _read_prose(typed, done, len(typed), marks, removed)
    moved = [0]
    for at in range(len(typed)):
        moved.append(moved[-1] + (at not in removed))
    text = "".join(character for at, character in enumerate(typed) if at not in removed)
    return text, [(moved[a], moved[b], fields) for a, b, fields in marks if moved[a] < moved[b]]


def _read_prose(typed, start, end, marks, removed):
    for link in _LINK.finditer(typed, start, end):
        marks.append((*link.span(1), {"type": "text_link", "url": link[2]}))
        removed.update([link.start()], range(link.end(1), link.end()))
    names = {start + at for a, b, _ in _found(typed[start:end]) for at in range(a, b)}
    opened = {}
    for run in _RUN.finditer(typed, start, end):
        if run[0] not in STYLES or run.start() in removed or run.start() in names:
            continue
        if first := opened.pop(run[0], None):
            marks.append((first.end(), run.start(), {"type": STYLES[run[0]]}))
            removed.update(range(*first.span()), range(*run.span()))
        else:
            opened[run[0]] = run


def _found(text):
    return [
        (*match.span(), {"type": kind})
        for kind, pattern in _FOUND.items()
        for match in re.finditer(pattern, text, re.ASCII)
    ]


def _as_entities(text, marks):
    code = [(a, b) for a, b, fields in marks if fields["type"] in ("code", "pre")]
    marks = marks + [mark for mark in _found(text) if not any(a < mark[1] and mark[0] < b for a, b in code)]
    edges = sorted({edge for mark in marks for edge in mark[:2]})
    entities = []
    for start, end, fields in marks:
        # Entities must nest, so the server splits styles. Policy: at every edge of another entity.
        is_style = fields["type"] in STYLES.values()
        for a, b in pairwise([at for at in edges if start <= at <= end] if is_style else [start, end]):
            entities.append(fields | {"offset": units(text[:a]), "length": units(text[a:b])})
    return sorted(entities, key=lambda entity: (entity["offset"], -entity["length"]))
