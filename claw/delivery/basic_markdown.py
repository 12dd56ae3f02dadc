"""Markdown written anew for an app that reads it with simple patterns, and not as CommonMark.

Such an app knows emphasis, code, links, lists, one level of quotes and three of headings. It has no tables
or rules, and a fence is always three backticks.
"""

import re
from collections.abc import Callable

from claw.delivery.budget import spend
from claw.delivery.markdown_blocks import Block, Line, Span, fixed_width_text, prose, read_blocks

MAX_HEADING_LEVEL = 3
_GAP = "\u200b"  # invisible; it keeps marks from running into one
_MARKS = {"strikethrough": "~~", "bold": "**", "italic": "*"}
_ADDRESS = re.compile(r"(https?://[\w.-][\w/?#@%&=+:;,.~*!$-]*[\w/=-])", re.ASCII)
_UNFIT_LABEL = re.compile(r"://|[\[\]\n]")  # no link is made of one that may pass for another address

Escape = Callable[[str], str]  # makes words safe from the app's own markup
WriteSpan = Callable[[Span], str]


def as_basic_markdown(markdown: str, escape: Escape) -> str:
    return rewritten(markdown, lambda span: _span(span, escape))


def rewritten(markdown: str, write: WriteSpan) -> str:
    """The same blocks, for an app that has its own way with the words inside them."""
    blocks = read_blocks(markdown)
    return "".join(("\n" if each.tight else "\n\n") + _block(each, write) for each in blocks).lstrip()


def _block(block: Block, write: WriteSpan) -> str:
    quote = "> " if ">" in block.lead else ""
    lead = re.sub("[+*]", "-", block.lead.replace("> ", "")).replace(")", ".")
    if code := fixed_width_text(block):
        text = f"```{block.language}\n{re.sub('`(?=``)', f'`{_GAP}', code)}\n```"
        text = f"{lead}\n{text}" if lead.strip() else text
    elif block.kind == "heading" and block.level <= MAX_HEADING_LEVEL and not lead:
        text = f"{'#' * block.level} {_line(block.spans, write)}"
    else:
        text = lead + _line(prose(block), write).replace("\n", "\n" + " " * len(lead))
    return quote + text.replace("\n", f"\n{quote}")


def _line(spans: Line, write: WriteSpan) -> str:
    pieces = [" "]
    for span in spans:
        spend(1 + len(span.text) / 20)
        if piece := write(span):
            # Two marks would run into one, and a link after "!" would be a picture that loads unasked.
            is_joined = pieces[-1][-1] + piece[0] in ("**", "~~", "``", "![")
            pieces.append(_GAP * is_joined + piece)
    return "".join(pieces[1:])


def _span(span: Span, escape: Escape) -> str:
    if "code" in span.styles:
        return code_span(span.text)
    if not (words := span.text.strip()):
        return span.text
    # No escape works in an address, and without brackets it would swallow the Chinese that follows it.
    parts = enumerate(_ADDRESS.split(words))
    text = "".join(f"<{part}>" if index % 2 else escape(part) for index, part in parts)
    if span.url and _UNFIT_LABEL.search(words):
        text = f"<{span.url}>" if words == span.url else f"{text} (<{span.url}>)"
    elif span.url:
        text = f"[{text}](<{span.url}>)"
    if "strikethrough" in span.styles:  # any two tildes end it, even after a backslash
        text = text.replace("\\~", f"\\~{_GAP}")
    return styled(span, text, span.styles)


def styled(span: Span, text: str, styles: frozenset[str]) -> str:
    """The span with `text` for its words, between the styles' marks. The space around them stays outside."""
    marks = "".join(mark for style, mark in _MARKS.items() if style in styles)
    return (
        span.text.replace(words, marks + text + marks[::-1], 1) if (words := span.text.strip()) else span.text
    )


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    before, after = " " * code.startswith("`"), " " * code.endswith("`")
    return f"``{before}{re.sub('`(?=`)', f'`{_GAP}', code)}{after}``"
