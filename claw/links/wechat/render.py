"""Markdown as WeChat shows it.

Its app reads every text as Markdown, hides underscores even inside a word, and shows a backslash as it is.
"""

from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable, utf16_units
from claw.links.disarming import disarmed

# In UTF-16 units. A message that is too long vanishes without an error, so parts stay well below the limit.
MAX_PART, MAX_MESSAGE = 2000, 4000


def split(markdown: str) -> list[str]:
    return split_markdown(markdown, MAX_PART, lambda part: utf16_units(encodable(part)))


def render(markdown: str) -> str:
    """What would not fit once rendered goes out as it was written."""
    text = disarmed(markdown)
    return text if utf16_units(text) <= MAX_MESSAGE else encodable(markdown)
