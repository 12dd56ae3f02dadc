"""Links to local files, rewritten for a chat: `[slugify.py](/home/me/slugify.py:154)` reads `slugify.py:154`.

No chat app can open such a link, and on a phone its path fills several lines. The result is Markdown again,
so it suits every renderer and every plain-text fallback. Code is left alone, and so is whatever is over the
parser's budget.
"""

import re
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it.token import Token

from claw.delivery.budget import spend
from claw.delivery.markdown_parser import (
    CHARACTERS_PER_STEP,
    CHAT_PARSER,
    MAX_LINES,
    MAX_PARAGRAPH,
    with_unix_lines,
)

MAX_PART = 1_000  # characters in a label or an address; a link with a longer one stays as written

_MAY_HAVE_LINK = re.compile(r"\]\((?!https?://)")
_MARK = re.compile(r"\\.|`+|!?\[|\]")
_PLAIN = r"(?:\\.|[^\s()\\]| (?![\"']))"  # a space is not allowed there, but agents write it all the same
_ADDRESS = re.compile(
    rf"\( *+(?:<(?P<quoted>[^<>\n]*+)>|(?P<bare>(?:{_PLAIN}|\({_PLAIN}*+\))*+))"
    r"(?: ++(?P<title>\"[^\"\n]*+\"|'[^'\n]*+'))? *+\)"
)
_UNFINISHED_ADDRESS = re.compile(r"\(<?(?:[/~.][^\n]*+|(?!https?:)\S*+)")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_FILE_SCHEME = re.compile(
    r"file:(?://[^/]*+)?|sandbox:|(?:vscode|vscode-insiders|cursor|windsurf)://file(?=/)", re.IGNORECASE
)
_ROOT = re.compile(r"/(?!/)|~/|[A-Za-z]:[/\\]")
# With a scheme, a query or a host's name, or only an anchor.
_NOT_A_FILE = re.compile(r"[A-Za-z][\w+.-]*+:|//|#|www\.|[^?]*+\?|[\w.-]+\.(?:com|org|net|io|dev|cn)(?:/|$)")
_EXTENSION = re.compile(r"\.[A-Za-z]\w*+(?:#[\w-]*+)?$")
_LINES = re.compile(
    r"(?::L?|#L| \(lines? )(\d{1,9})(?:[:C]\d{1,9})?(?:[-–]L?(\d{1,9})(?:[:C]\d{1,9})?)?\)?$", re.ASCII
)
_CALLED = re.compile(r"[\w\])]", re.ASCII)  # what stands before the bracket in handlers[0](event.name)


class _Place(NamedTuple):
    """A path, and the lines in it as they are shown, such as ":154-160"."""

    path: str
    lines: str

    @classmethod
    def read(cls, text: str) -> "_Place":
        if found := _LINES.search(text):
            return cls(text[: found.start()], f":{found[1]}-{found[2]}" if found[2] else f":{found[1]}")
        return cls(text, "")

    @property
    def name(self) -> str:
        return self.path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def shorten_file_links(markdown: str, *, is_growing: bool = False) -> str:
    """The text with each link to a local file as that file's name and line, in inline code.

    If the text `is_growing`, it may end halfway through a link, of which only the label is then shown.
    """
    if not _MAY_HAVE_LINK.search(markdown):
        return markdown
    lines = with_unix_lines(markdown).split("\n", MAX_LINES)
    blocks, _ = CHAT_PARSER.read_outline(markdown, partial(_changes, lines, is_growing))
    if not any(blocks):
        return markdown
    shown: list[str] = []
    done = 0
    for changes in blocks:
        for first, last, text in changes:
            shown += [*lines[done:first], text]
            done = last
    return "\n".join(shown + lines[done:])


def _changes(lines: list[str], is_growing: bool, tokens: list[Token]) -> list[tuple[int, int, str]]:
    """The paragraphs, headings and table rows of one block that change: their lines, and their new text."""
    stretches = {(t.map[0], t.map[1]): None for t in tokens if t.type == "inline" and t.map}
    changes = []
    for first, last in stretches:
        spend(1)
        text = "\n".join(lines[first:last])
        if len(text) <= MAX_PARAGRAPH and "](" in text:
            shortened = _Paragraph(text, is_growing and last == len(lines)).shortened()
            if shortened != text:
                changes.append((first, last, shortened))
    return changes


class _Paragraph:
    """One pass over inline Markdown, which steps over escapes and code spans."""

    def __init__(self, text: str, is_growing: bool) -> None:
        self._text = text
        self._is_growing = is_growing
        self._stray_ticks: set[str] = set()  # the runs of backticks that open no code span
        self._shown: list[str] = []
        self._done = 0  # the offset up to which `_shown` stands for the text

    def shortened(self) -> str:
        labels: list[re.Match[str]] = []  # the open brackets
        offset = 0
        while mark := _MARK.search(self._text, offset):
            spend(1)
            offset = mark.end()
            if mark[0].startswith("`"):
                offset = self._after_code(mark)
            elif mark[0] in ("[", "!["):
                labels.append(mark)
            elif mark[0] == "]" and labels:
                self._close_label(labels.pop(), mark)
                offset = max(offset, self._done)
        return "".join([*self._shown, self._text[self._done :]])

    def _after_code(self, ticks: re.Match[str]) -> int:
        if ticks[0] in self._stray_ticks:
            return ticks.end()
        closer = re.compile(rf"(?<!`)`{{{len(ticks[0])}}}(?!`)").search(self._text, ticks.end())
        spend(((closer.end() if closer else len(self._text)) - ticks.end()) / CHARACTERS_PER_STEP)
        if closer is None:
            self._stray_ticks.add(ticks[0])
        return (closer or ticks).end()

    def _close_label(self, opener: re.Match[str], closer: re.Match[str]) -> None:
        text, start, after = self._text, opener.start(), closer.end()
        if start < self._done or after - start > MAX_PART or not text.startswith("(", after):
            return
        label = text[opener.end() : closer.start()]
        address = _ADDRESS.match(text, after, after + MAX_PART)
        spend(4 + (address.end() - start if address else MAX_PART) / 10)
        follows_code = start > 0 and bool(_CALLED.match(text[start - 1]))
        if address:
            if found := _describe(label, address, follows_code):
                words, name = found
                title = f" {address['title']}" if address["title"] else ""
                code = self._as_code(name)
                self._replace(start, address.end(), (f"{words} ({code})" if words else code) + title)
        elif not follows_code and self._is_being_written(after):
            self._replace(start, len(text), label)

    def _is_being_written(self, address: int) -> bool:
        is_near_end = self._is_growing and len(self._text) - address < MAX_PART
        return is_near_end and bool(_UNFINISHED_ADDRESS.fullmatch(self._text, address))

    def _as_code(self, name: str) -> str:
        """A stray backtick earlier in the paragraph must not pair with these."""
        ticks = "``" if "`" in self._stray_ticks else "`"
        return ticks + "".join(c if c.isprintable() and c not in "`|" else " " for c in name) + ticks

    def _replace(self, start: int, end: int, shown: str) -> None:
        """Two code spans that touch would read as one, so a space goes between them."""
        before = self._text[self._done : start]
        last = before or "".join(self._shown[-1:])
        gap_before = " " if last.endswith("`") and shown.startswith("`") else ""
        gap_after = " " if shown.endswith("`") and self._text.startswith("`", end) else ""
        self._shown += [before, gap_before + shown + gap_after]
        self._done = end


def _describe(label: str, address: re.Match[str], follows_code: bool) -> tuple[str, str] | None:
    """The label's words unless they only name the file, and the file's name and lines. None for no file."""
    target = (address["quoted"] or address["bare"] or "").strip()
    if scheme := _FILE_SCHEME.match(target):
        target = target[scheme.end() :]
    path, lines = _Place.read(target if target[1:3] == ":\\" else _ESCAPE.sub(r"\1", target))
    file = _Place(unquote(path), lines)
    named = _Place.read(_ESCAPE.sub(r"\1", label.strip("`* ")))
    is_named = named.name == file.name and (" " not in named.path or file.path.endswith(named.path))
    if not file.name.strip(". "):
        return None
    if not (scheme or _ROOT.match(path)):
        is_loose = " " in path and not address["quoted"]  # as in [1](see the notes)
        looks_like_file = "/" in path or _EXTENSION.search(path)
        is_doubtful = is_loose or not looks_like_file or (follows_code and not lines)
        if _NOT_A_FILE.match(path) or (is_doubtful and not is_named):
            return None
    if not is_named:
        return label.strip(), file.name + lines
    # A relative path in the label tells two files of one name apart, and its lines may be a whole range.
    is_absolute = _ROOT.match(named.path) or _FILE_SCHEME.match(named.path)
    if not lines or named.lines.startswith(f"{lines}-"):
        lines = named.lines
    return "", (file.name if is_absolute else named.path) + lines
