"""Markdown and cards as WeCom takes them. Its Markdown has no documented escape."""

import re
import secrets
from collections.abc import Sequence

from claw.core.outbound import Button
from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable, prose, read_blocks, text_of
from claw.links.disarming import disarmed
from claw.links.wecom.wire import Json

MAX_PART, MAX_BYTES = 18_000, 20_480  # what a text is cut to, and what WeCom takes
MAX_BUTTONS, MAX_TITLE, MAX_SUBTITLE = 6, 26, 112  # on a card; the last two are characters
_OWN_TAG = re.compile(r"<(?=@|/?think\b)", re.IGNORECASE)  # for a mention, and for hidden "thinking"


def render(markdown: str) -> str:
    """What would not fit once rendered goes out as it was written."""
    text = disarmed(markdown, _without_tags)
    return text if _size(text) <= MAX_BYTES else encodable(markdown)


def split(markdown: str) -> list[str]:
    return split_markdown(
        markdown, MAX_PART, _size, rendered=lambda part: _size(disarmed(part, _without_tags))
    )


def _without_tags(words: str) -> str:
    return _OWN_TAG.sub("<\u200b", words)


def _size(text: str) -> int:
    return len(encodable(text).encode())


def title_of(markdown: str) -> str:
    """A text's first line as plain words, which is all that a card can show."""
    blocks = read_blocks(markdown.strip().partition("\n")[0][: 2 * MAX_SUBTITLE])
    words = encodable("".join(text_of(prose(block)) for block in blocks)) or "…"
    return words if len(words) <= MAX_TITLE else f"{words[: MAX_TITLE - 1]}…"


def button_card(question: str, title: str, buttons: Sequence[Button]) -> Json:
    """WeCom takes no `task_id` twice, not even at a retry. Each begins with the question's id."""
    return {
        "card_type": "button_interaction",
        "main_title": {"title": title},
        "button_list": [{"text": encodable(each.label), "style": 2, "key": each.command} for each in buttons],
        "task_id": f"{question}-{secrets.token_hex(4)}",
    }


def outcome_card(task_id: str, title: str, outcome: str) -> Json:
    """What replaces a card whose button was pressed. Such a card must lead somewhere when it is tapped."""
    return {
        "card_type": "text_notice",
        "main_title": {"title": title},
        "sub_title_text": outcome[:MAX_SUBTITLE],
        "card_action": {"type": 1, "url": "https://work.weixin.qq.com"},
        "task_id": task_id,
    }
