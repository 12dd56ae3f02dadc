"""Turning Slack's markup back into what a person typed. Nothing here does I/O."""

import re
from collections.abc import Iterator, Mapping
from html import unescape
from typing import Any

from claw.links.slack.wire import Card, Post

Names = Mapping[str, str]  # of users, by id
MENTION = re.compile(r"<@([A-Z0-9]+)(?:\|[^<>]*)?>")
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>|&(?:amp|lt|gt);|:[\w+'-]{1,60}:(?::skin-tone-\d:)?")
_CODE_POINTS = re.compile(r"1?[0-9a-f]{4}(-[1e]?[0-9a-f]{4})*")


def as_typed(text: str, names: Names, blocks: Any = None) -> str:
    """Undo the escapes, the automatic links and the emoji's names."""
    emoji = dict(_emoji(blocks))

    def undo(found: re.Match[str]) -> str:
        if not found[1]:
            return emoji.get(found[0]) or unescape(found[0])
        target, label = unescape(found[1]), unescape(found[2] or "")
        if target[0] in "@#":
            return target[0] + (label or names.get(target[1:]) or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        # Slack makes a link of whatever looks like an address, such as setup.py, even in code.
        is_automatic = label in ("", target, re.sub(r"^(https?://|mailto:|tel:)", "", target))
        return label or target if is_automatic else f"[{label}]({target})"

    return _MARKUP.sub(undo, text)


def words_of(post: Post, names: Names) -> str:
    """A message's own words, with any pasted table, which its `text` leaves out."""
    parts = _nodes([post.blocks, *(card.blocks for card in post.attachments if not card.author_name)])
    tables = (_flattened(part, names) for part in parts if part.get("type") == "table")
    return "\n\n".join([as_typed(post.text or "", names, post.blocks), *tables]).strip()


def shown_text(shown: Post | Card, names: Names) -> str:
    """The words of something quoted. Where an app wrote it, `text` may be a mere summary of the blocks."""
    blocks = [shown.blocks, shown.message_blocks] if isinstance(shown, Card) else shown.blocks
    return max(as_typed(shown.text or "", names, blocks), _flattened(blocks, names).strip(), key=len)


def _flattened(node: Any, names: Names) -> str:
    """The text in Block Kit's blocks, without its styles."""
    match node:
        case str():
            return node
        case list():
            return "".join(_flattened(each, names) for each in node)
        case {"type": "table", "rows": list(rows)}:
            cells = ([_flattened(c, names).strip() for c in row] for row in rows if isinstance(row, list))
            return "".join(f"| {' | '.join(row)} |\n" for row in cells)
        case {"type": "mrkdwn", "text": str(text)}:
            return as_typed(text, names) + "\n"
        case {"type": "user", "user_id": str(user)}:
            return f"@{names.get(user) or user}"
        case {"type": "text" | "link" | "emoji"}:
            return str(node.get("text") or node.get("url") or next(_emoji(node), ("", ""))[1])
        case {"type": str(kind)} if kind != "actions":
            inner = [node.get(key) for key in ("text", "elements", "fields")]
            return _flattened(inner, names).removesuffix("\n") + "\n"
        case dict():
            return _flattened([node.get("message"), node.get("blocks")], names)
    return ""


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        yield from _nodes(tree.get("elements"))
    elif isinstance(tree, list):
        for each in tree:
            yield from _nodes(each)


def _emoji(blocks: Any) -> Iterator[tuple[str, str]]:
    """Each emoji's name as `text` has it, and its characters, which only the blocks have."""
    for node in _nodes(blocks):
        if node.get("type") == "emoji" and _CODE_POINTS.fullmatch(points := str(node.get("unicode"))):
            tone = f":skin-tone-{node['skin_tone']}:" if node.get("skin_tone") else ""
            yield f":{node.get('name')}:{tone}", "".join(chr(int(each, 16)) for each in points.split("-"))
