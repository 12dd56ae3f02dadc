"""Markdown in DingTalk's dialect, and the links that stand in for buttons.

Its phone apps show no tables. All its apps join lines that do not end in two spaces, drop leading spaces,
and read HTML. So a text is written anew, with lists and tables as plain lines.
"""

import html
import re
from collections.abc import Sequence
from urllib.parse import quote

import msgspec

from claw.core.outbound import Button
from claw.delivery.budget import spend
from claw.delivery.markdown import code_block, split_markdown
from claw.delivery.markdown_blocks import Run, Span, encodable, read_blocks, runs, text_of

MAX_BYTES = 12_000  # as JSON; a group takes 15,000, with the title
MAX_TITLE = 40  # characters of the preview in the list of chats

_NO_BREAK = "\N{NO-BREAK SPACE}"
_GAP = "\u200b"  # invisible; it lets a mark open or close beside punctuation, or beside another mark
_MARKS = {"strikethrough": "~~", "bold": "**", "italic": "*"}
_MARKUP = re.compile(r"[\\*`\[\]|]|(?<![^\W_])_|_(?![^\W_])|~(?=~|\Z)|\A~|!\Z|(?m:^[#>+=-])")
_ENTITY = re.compile(r"&(?=#?\w*(?:;|\Z))")
_HTML = re.compile(r"</[A-Za-z][\w-]{0,30}>|<(?:!--|img |a |script\b)")
_TAP_SCHEME = re.compile(r"(?i)(dt)(md\\*[:&])")  # in others' words, it could pass for a button

# A tap on such a link makes the app send its words as the person's own message. The sign before them tells
# it from a typed command. They have no plain space, since there are two ways to write that in an address.
_TAP_LINK, _TAP_SIGN = "dtmd://dingtalkclient/sendMessage?content=", "▸"


def split(markdown: str) -> list[str]:
    return split_markdown(markdown, MAX_BYTES, _size, rendered=lambda part: _size(_rewrite(part)))


def render(markdown: str) -> str:
    """Empty if the text must go as plain text. Apps may read HTML and links even in code."""
    rendered = _rewrite(markdown)
    is_unfit = _size(rendered) > MAX_BYTES or _HTML.search(rendered)
    return "" if is_unfit or _TAP_SCHEME.search(html.unescape(rendered)) else rendered


def render_preview(markdown: str) -> str:
    return _without_taps(_rewrite(markdown))


def title_of(markdown: str) -> str:
    first = runs(read_blocks(markdown.lstrip()[: 4 * MAX_TITLE]))[:1]
    return " ".join("".join(text_of(run.spans) for run in first).split())[:MAX_TITLE] or "…"


def button_rows(buttons: Sequence[Button]) -> str:
    """A line for each button: a link to tap, and the command for an app in which that does not work."""
    rows = []
    for button in buttons:
        words = quote(_TAP_SIGN + encodable(button.command).replace(" ", _NO_BREAK), safe="")
        label, command = (_without_taps(encodable(each)) for each in (button.label, button.command))
        rows.append(f"[{_escaped(' '.join(label.split()))}]({_TAP_LINK}{words}) {_code(command)}")
    return "\n\n".join(rows)


def tapped_command(text: str) -> str:
    """The command of the link that sent this text. Empty for anything that was typed."""
    return text[1:].replace(_NO_BREAK, " ") if text.startswith(f"{_TAP_SIGN}/") else ""


def _without_taps(text: str) -> str:
    return _TAP_SCHEME.sub(rf"\1{_GAP}\2", text)


def _size(text: str) -> int:
    return len(msgspec.json.encode(encodable(text)))


def _rewrite(markdown: str) -> str:
    return "\n\n".join(map(_run, runs(read_blocks(markdown))))


def _run(run: Run) -> str:
    if run.kind == "code":
        return code_block(text_of(run.spans), run.language)
    pieces = [""]
    for piece in map(_span, run.spans):
        pieces.append(_GAP + piece if piece[0] in "*~`" and pieces[-1].endswith(tuple("*~`")) else piece)
    lines = "".join(pieces).strip("\n").split("\n")
    spend(len(lines))
    return "\n".join("> " * (run.kind == "quote") + _line(line) for line in lines).rstrip(" ")


def _line(line: str) -> str:
    """It keeps its indentation and its break, and a number at its start does not begin a list."""
    if not (words := line.lstrip()):
        return ""
    words = re.sub(r"^([0-9]{1,9}[.)])(?:[ \t]|$)", rf"\1{_NO_BREAK}", words)
    return f"{_NO_BREAK * (len(line) - len(words))}{words}  "


def _span(span: Span) -> str:
    spend(1 + len(span.text) / 20)
    if "code" in span.styles:
        return _code(span.text)
    marks = _GAP.join(mark for style, mark in _MARKS.items() if style in span.styles)

    def styled(found: re.Match[str]) -> str:
        text = _escaped(found[0])
        if span.url:
            text = f"[{text}]({span.url.replace('(', '%28').replace(')', '%29')})"
        if not marks:
            return text
        before, after = ("" if edge.isalnum() else _GAP for edge in (text[0], text[-1]))
        return f"{marks}{before}{text}{after}{marks[::-1]}"

    return re.sub(r"\S(?:.*\S)?", styled, span.text)  # each line's words, since no mark may touch a space


def _escaped(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _ENTITY.sub("&amp;", words)).replace("<", "&lt;")


def _code(code: str) -> str:
    marks = "`" * (1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{marks} {code} {marks}" if "`" in code else f"`{code}`"
