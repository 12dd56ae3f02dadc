"""Markdown as HTML for a chat message. HTML in the text stays text, and nothing in the result loads."""

from html import escape

import msgspec
from markdown_it.token import Token

from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable
from claw.delivery.markdown_parser import HtmlParser

# A reference's definition may land in another message than its use. An image reads as "!" and a link.
_PARSER = HtmlParser("js-default", disabled=["reference", "image"], breaks=True)


def to_html(markdown: str) -> str:
    """What is over the parser's budget follows as it was written."""
    blocks, rest = _PARSER.read(encodable(markdown), _render)
    plain = escape(rest.strip(), quote=False).replace("\n", "<br>")
    return "".join(blocks) + (plain and f"<p>{plain}</p>")


def split_for_html(markdown: str, limit: int) -> list[str]:
    """Parts that each take at most `limit` bytes of JSON, both as written and as HTML."""
    return split_markdown(markdown, limit, json_size, rendered=lambda part: json_size(to_html(part)))


def json_size(text: str) -> int:
    return len(msgspec.json.encode(encodable(text)))


def _render(tokens: list[Token]) -> str:
    # Some apps show the newline after a <br> as a second break.
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {})).replace("<br>\n", "<br>").rstrip()
