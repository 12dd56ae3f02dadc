"""The text and files in a message's `content`, which is JSON in a string."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from claw.core.files import Attachment
from claw.delivery.markdown import code_block

_MENTION = re.compile(r"@_(?:user_\d+|all)")
_MENTION_TAG = re.compile(r'<at user_id="([^"<>]*)">([^<>]*)</at>')  # in a post's Markdown


class ParsedContent(Struct, frozen=True):
    """What claw can read of a message."""

    text: str = ""
    attachments: tuple[Attachment, ...] = ()


class _Node(Struct):
    """An element of a post. The content of a plain text, image or file has the same fields."""

    tag: str = ""
    text: str = ""
    href: str = ""
    language: str = ""
    user_id: str = ""
    user_name: str = ""
    emoji_type: str = ""
    image_key: str = ""
    file_key: str = ""
    file_name: str = ""


class _Post(Struct):
    """A rich-text message, as rows of elements in an older form, a newer one, or both."""

    title: str | None = None
    content: list[list[_Node]] | None = None
    content_v2: list[list[_Node]] | None = None


def read_content(kind: str, content: str, message_id: str, names: Mapping[str, str]) -> ParsedContent | None:
    """None if claw cannot read it. `names` says what to write for each mention, by its key or its open id."""
    try:
        value = msgspec.json.decode(content, type=dict[str, Any])
        match kind:
            case "text":
                return ParsedContent(_named(msgspec.convert(value, _Node).text, names).strip())
            case "image" | "file":
                return ParsedContent(attachments=(_attachment(msgspec.convert(value, _Node), message_id),))
            case "post":
                return _read_post(value, message_id, names)
            case "interactive":
                return ParsedContent("\n".join(_texts_in(value)).strip())
    except (ValueError, RecursionError):
        pass
    return None


def _read_post(value: dict[str, Any], message_id: str, names: Mapping[str, str]) -> ParsedContent:
    if "content" not in value and "content_v2" not in value:
        value = next(iter(value.values()), {})  # under a locale
    post = msgspec.convert(value, _Post)
    rows = post.content_v2 or post.content or []
    lines = [post.title or "", *("".join(_written(node, names) for node in row) for row in rows)]
    # The newer form may hold its images inside Markdown, while the older one still lists them.
    nodes = (
        node for row in (*rows, *(post.content or ())) for node in row if node.image_key or node.file_key
    )
    return ParsedContent(
        "\n".join(lines).strip(), tuple(dict.fromkeys(_attachment(n, message_id) for n in nodes))
    )


def _written(node: _Node, names: Mapping[str, str]) -> str:
    match node.tag:
        case "a" if node.href and node.href != node.text:
            return f"[{node.text}]({node.href})"
        case "at":
            return names.get(node.user_id, f"@{node.user_name or 'all'}")
        case "emotion":
            return f"[{node.emoji_type}]"
        case "code_block":
            return code_block(node.text.removesuffix("\n"), node.language.lower())
        case "hr":
            return "---"
        case "md":
            text = _MENTION_TAG.sub(lambda tag: names.get(tag[1], f"@{tag[2] or 'all'}"), node.text)
            return _named(text, names)
    return node.text


def _named(text: str, names: Mapping[str, str]) -> str:
    known = {"@_all": "@all", **names}
    return _MENTION.sub(lambda key: known.get(key[0], key[0]), text)


def _attachment(node: _Node, message_id: str) -> Attachment:
    """An image or a file. Its handle is the end of its download's address."""
    kind, key = ("file", node.file_key) if node.file_key else ("image", node.image_key)
    if not key:
        raise ValueError("no key")
    handle = f"{quote(message_id, safe='')}/resources/{quote(key, safe='')}?type={kind}"
    return Attachment(node.file_name, handle=handle)


def _texts_in(card: object) -> Iterator[str]:
    """The texts of a card. Cards come in several forms, which all keep them under the same names."""
    if isinstance(card, list):
        for element in card:
            yield from _texts_in(element)
    elif isinstance(card, dict) and card.get("tag") != "button":
        for name, value in card.items():
            if name in ("title", "text", "content") and isinstance(value, str):
                yield value
            elif name != "config":
                yield from _texts_in(value)
