"""The text and files in a message's `content`, which is JSON in a string.

Whatever a message holds leaves a trace. A file that cannot be fetched is still listed, so that it is refused
in words, and an element of an unknown kind is named in the text.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.files import Attachment
from claw.delivery.markdown import code_block
from claw.links.feishu.styles import Run, with_marks

# These keep reading to some 20 ms at worst. Past one, a message is unreadable, and its sender is told so.
MAX_CONTENT = 256_000  # characters; Feishu's own limit is 150 KB
MAX_ELEMENTS = 10_000  # of a post, in each of its forms; a pasted log takes two for each line
MAX_LISTED_FILES = 200  # a prompt takes far fewer

NOT_A_FILE = "none"  # the handle of a folder, or of a file that has no key

_FILE_KINDS = ("image", "file", "audio", "media")  # the last is a video
_COMMAND = re.compile(r"[\s\ufeff\u200b]*+[/／]\s*+\w++[.。!！]?(?!\S)")  # but not a path
_MARKED_COMMAND = re.compile(r"\s*+(\*{1,3}+|`)([/／][^*`\n]++)\1\s*+")  # all of a post's Markdown
_MENTION = re.compile(r"@_(?:user_\d+|all)")
# In a post's Markdown.
_MENTION_TAG = re.compile(r'<at user_id="([^"<>]*)">([^<>]*)</at>')
_IMAGE = re.compile(r"!\[[^\[\]\n]*\]\((img_[\w-]+)\)")


class ParsedContent(Struct, frozen=True):
    """What claw can read of a message."""

    text: str = ""
    attachments: tuple[Attachment, ...] = ()


class _Node(Struct):
    """An element of a post, or one of its files. A plain text, image or file has the same fields."""

    tag: str | None = None
    text: str | None = None
    style: list[str] | None = None
    href: str | None = None
    language: str | None = None
    user_id: str | None = None
    user_name: str | None = None
    emoji_type: str | None = None
    image_key: str | None = None
    file_key: str | None = None
    file_name: str | None = None
    is_folder: bool | None = None
    speech_to_text: str | None = None


_Row = list[_Node]


class _Post(Struct):
    """A rich-text message: elements in an older form, a newer one or both, and the files sent with it."""

    title: str | None = None
    content: list[_Row | _Node] | None = None
    content_v2: list[_Row | _Node] | None = None
    files: list[_Node] | None = None


def read_content(kind: str, content: str, message_id: str, names: Mapping[str, str]) -> ParsedContent | None:
    """None if claw cannot read it. `names` says what to write for each mention, by its key or its open id."""
    if len(content) > MAX_CONTENT:
        return None
    try:
        value = msgspec.json.decode(content, type=dict[str, Any])
        if kind == "post":
            return _read_post(value, message_id, names)
        node = msgspec.convert(value, _Node)
    except (ValueError, RecursionError):
        return None
    if kind == "text" and node.text is not None:
        return ParsedContent(_named(node.text, names).strip())
    if kind not in _FILE_KINDS or not (node.image_key or node.file_key):
        return None
    file = _attachment(replace(node, tag=kind), message_id)
    if kind == "audio":
        file = replace(file, is_voice=True, transcript=(node.speech_to_text or "").strip())
    return ParsedContent(attachments=(file,))


def unreadable(kind: str | None) -> str:
    """The trace of a message or an element that claw cannot read."""
    return f"[{kind or 'element'}, which claw cannot read]"


def read_card(content: str) -> ParsedContent | None:
    """A card's texts. Cards come in several forms, which all keep them under the same names."""
    if len(content) > MAX_CONTENT:
        return None
    try:
        unread: list[tuple[str, object]] = [("", msgspec.json.decode(content))]
    except (ValueError, RecursionError):
        return None
    texts = []
    for _ in range(MAX_ELEMENTS):
        match unread.pop():
            case "title" | "text" | "content", str(text):
                texts.append(text)
            case _, {"tag": "a", "text": str(text), "href": str(href)}:
                texts.append(_link(text, href))
            case _, {"tag": "img"}:
                texts.append(unreadable("a card's picture"))
            case name, list(elements) if name != "config":
                unread += (("", element) for element in reversed(elements[:MAX_ELEMENTS]))
            case name, dict(fields) if name != "config" and fields.get("tag") != "button":
                unread += reversed(fields.items())
        if not unread:
            return ParsedContent("\n".join(texts).strip())
    return None


def _read_post(value: dict[str, Any], message_id: str, names: Mapping[str, str]) -> ParsedContent | None:
    post = outer = msgspec.convert(value, _Post)
    if not (outer.content or outer.content_v2):
        under_locale = next((each for each in value.values() if isinstance(each, dict)), None)
        post = msgspec.convert(under_locale, _Post) if under_locale else outer
    older, newer = _rows(post.content or ()), _rows(post.content_v2 or ())
    rows = newer or older
    # The newer form holds its images inside Markdown, while the older one lists them.
    embedded = (node for row in (*newer, *older) for node in row if node.image_key or node.file_key)
    files = [*embedded, *(() if older else _images_in(newer)), *(post.files or ())]
    if post is not outer:
        files += outer.files or ()
    if len(files) > MAX_LISTED_FILES or not (post.title or any(rows) or files):
        return None
    attachments = dict.fromkeys(_attachment(node, message_id) for node in files)
    return ParsedContent(_written_post(post.title or "", rows, names), tuple(attachments))


def _written_post(title: str, rows: Sequence[_Row], names: Mapping[str, str]) -> str:
    """A command that was copied from a page brings the page's styles along, so its line goes without them."""
    lines = [_written_row(row, names) for row in rows]
    first = next((number for number, line in enumerate(lines) if line.strip()), None)
    if first is not None and not title:
        plain = _written_row(rows[first], names, is_styled=False)
        if marked := _MARKED_COMMAND.fullmatch(plain):
            plain = marked[2]
        if _COMMAND.match(plain):
            lines[first] = plain
    return "\n".join([title, *lines]).strip()


def _rows(content: Sequence[_Row | _Node]) -> list[_Row]:
    """A post's lines. Some apps send a flat list of elements, which is then one line."""
    if sum(1 + len(each) if isinstance(each, list) else 1 for each in content[:MAX_ELEMENTS]) >= MAX_ELEMENTS:
        raise ValueError("too many elements")
    rows: list[_Row] = []
    flat: _Row = []
    for each in content:
        if isinstance(each, list):
            rows.append(each)
            flat = []
        else:
            if not flat:
                rows.append(flat)
            flat.append(each)
    return rows


def _images_in(rows: Sequence[_Row]) -> Iterator[_Node]:
    markdown = "\n".join(node.text or "" for row in rows for node in row if node.tag == "md")
    return (_Node(image_key=key) for key in _IMAGE.findall(markdown))


def _written_row(row: _Row, names: Mapping[str, str], *, is_styled: bool = True) -> str:
    """A code block or a rule gets lines of its own, even from a row that holds more."""
    lines: list[str] = []
    runs: list[Run] = []
    for node in row:
        if node.tag in ("code_block", "hr"):
            lines += [with_marks(runs), _written(node, names)]
            runs.clear()
        else:
            runs.append((_written(node, names), _styles(node) if is_styled else frozenset()))
    return "\n".join(filter(None, [*lines, with_marks(runs)]))


def _styles(node: _Node) -> frozenset[str]:
    return frozenset([*(node.style or ()), *(["code"] if node.tag == "code" else [])])


def _written(node: _Node, names: Mapping[str, str]) -> str:
    text = node.text or ""
    match node.tag:
        case "text" | "code" | "img" | "media" | "file":
            return text
        case "a":
            return _link(text, node.href or "")
        case "at":
            return names.get(node.user_id or "", f"@{node.user_name or 'all'}")
        case "emotion":
            return f"[{node.emoji_type}]"
        case "code_block":
            return code_block(text.removesuffix("\n"), (node.language or "").lower())
        case "hr":
            return "---"
        case "md":
            text = _MENTION_TAG.sub(lambda tag: names.get(tag[1], f"@{tag[2] or 'all'}"), text)
            return _named(text, names)
    return text or node.href or unreadable(node.tag)


def _link(text: str, href: str) -> str:
    """The app makes a link of whatever looks like an address, `main.py` included. That stays as typed."""
    is_automatic = href in ("", text, f"http://{text}", f"https://{text}", f"mailto:{text}")
    return text if is_automatic else f"[{text}]({href})"


def _named(text: str, names: Mapping[str, str]) -> str:
    return _MENTION.sub(lambda key: names.get(key[0], "@all" if key[0] == "@_all" else key[0]), text)


def _attachment(node: _Node, message_id: str) -> Attachment:
    """An image or a file. Its handle is the end of its download's address."""
    kind, key = ("file", node.file_key) if node.file_key else ("image", node.image_key)
    if node.is_folder or not key:
        return Attachment(node.file_name or "", handle=NOT_A_FILE)
    handle = f"{quote(message_id, safe='')}/resources/{quote(key, safe='')}?type={kind}"
    is_video = node.tag == "media" and kind == "file"  # one in a post has no name
    return Attachment(node.file_name or ("video.mp4" if is_video else ""), handle=handle)
