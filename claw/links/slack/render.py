"""Markdown as Slack's rich text. Its words are literal, so code stays exact and nothing in it can ping.

Slack's own `markdown` block would do both: it reads `__init__.py` as bold, and `<!channel>` as a mention.
"""

from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import Run, Span, encodable, read_blocks, runs, utf16_units

MAX_TEXT = 8000  # the limit is not documented, and 11,000 has been refused
MAX_URL = 3000
_PARTS = {"text": "rich_text_section", "quote": "rich_text_quote", "code": "rich_text_preformatted"}


def split(markdown: str) -> list[str]:
    return split_markdown(encodable(markdown), MAX_TEXT, utf16_units, rendered=_size)


def render(markdown: str, *, is_plain: bool = False) -> object:
    """One block."""
    found = [] if is_plain else runs(read_blocks(markdown))
    return {"type": "rich_text", "elements": list(map(_part, found or [Run("text", [Span(markdown)])]))}


def _size(markdown: str) -> int:
    return sum(utf16_units(span.text + span.url) for run in runs(read_blocks(markdown)) for span in run.spans)


def _part(run: Run) -> object:
    language = {"language": run.language} if run.language else {}
    return {"type": _PARTS[run.kind], "elements": list(map(_element, run.spans)), **language}


def _element(span: Span) -> object:
    kind = {"type": "link", "url": span.url} if 0 < len(span.url) <= MAX_URL else {"type": "text"}
    style = {each.removesuffix("through"): True for each in span.styles}
    return {**kind, "text": span.text, **({"style": style} if style else {})}
