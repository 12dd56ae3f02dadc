"""Markdown as Slack's rich text. Its words are literal, so code stays exact and nothing in it can ping.

Slack's own `markdown` block would do both: it reads `__init__.py` as bold, and `<!channel>` as a mention.
"""

from claw.delivery.markdown import split_for_runs
from claw.delivery.markdown_blocks import Run, Span, read_blocks, runs

MAX_TEXT = 8000  # the limit is not documented, and 11,000 has been refused
MAX_URL = 3000
_PARTS = {"text": "rich_text_section", "quote": "rich_text_quote", "code": "rich_text_preformatted"}


def split(markdown: str) -> list[str]:
    return split_for_runs(markdown, MAX_TEXT)


def render(markdown: str, *, is_plain: bool = False, key: str = "") -> object:
    """One block, whose id is the `key`."""
    found = [] if is_plain else runs(read_blocks(markdown))
    parts = list(map(_part, found or [Run("text", [Span(markdown)])]))
    return {"type": "rich_text", "elements": parts, **({"block_id": key} if key else {})}


def _part(run: Run) -> object:
    language = {"language": run.language} if run.language else {}
    return {"type": _PARTS[run.kind], "elements": list(map(_element, run.spans)), **language}


def _element(span: Span) -> object:
    kind = {"type": "link", "url": span.url} if 0 < len(span.url) <= MAX_URL else {"type": "text"}
    style = {each.removesuffix("through"): True for each in span.styles}
    return {**kind, "text": span.text, **({"style": style} if style else {})}
