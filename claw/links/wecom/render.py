"""Markdown and cards as WeCom takes them. It reads ordinary Markdown, so little has to change."""

import re
import secrets
from collections.abc import Sequence
from itertools import chain

from claw.core.outbound import Button
from claw.delivery.budget import spend
from claw.delivery.markdown import split_markdown
from claw.delivery.markdown_blocks import encodable, prose, read_blocks, text_of
from claw.delivery.markdown_parser import CHAT_PARSER, with_unix_lines
from claw.links.wecom.wire import Json

MAX_BYTES = 18_000  # of 20,480
MAX_BUTTONS, MAX_TITLE, MAX_SUBTITLE = 6, 26, 112  # on a card; the last two are characters

# What begins a mention, hidden "thinking", a colour, or a picture, which the app would load unasked.
_ACTIVE = re.compile(r"<(?=@|/?(?:think|font|img)\b)|!(?=\[)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]++`(?!`))")


def render(markdown: str) -> str:
    """Outside code, an invisible character disarms WeCom's own markup."""
    if not _ACTIVE.search(markdown := encodable(markdown)):
        return markdown
    tokens = chain.from_iterable(CHAT_PARSER.read_outline(markdown, list).blocks)
    code = {n for token in tokens if token.type == "fence" and token.map for n in range(*token.map)}
    lines = enumerate(with_unix_lines(markdown).split("\n"))
    return "\n".join(line if number in code else _disarmed(line) for number, line in lines)


def _disarmed(line: str) -> str:
    spend(1 + len(line) / 100)
    parts = enumerate(_CODE_SPAN.split(line))
    return "".join(part if index % 2 else _ACTIVE.sub("\\g<0>\u200b", part) for index, part in parts)


def split(markdown: str) -> list[str]:
    return split_markdown(markdown, MAX_BYTES, _most_bytes)


def _most_bytes(markdown: str) -> int:
    return len(encodable(markdown).encode()) + len("\u200b".encode()) * len(_ACTIVE.findall(markdown))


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
