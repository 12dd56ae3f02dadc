"""What the bot sends: whether Slack takes it, what a reader sees of it, and whom it notifies.

A stock CommonMark parser stands in for the one behind Slack's `markdown` block.
"""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from tests.fakes.slack.state import Violation

MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
MAX_BLOCKS = 50  # counted after each `markdown` block has become several others
MAX_MARKDOWN = 12_000  # characters, over the whole message
MAX_BLOCK_TEXT = 13_200  # characters in all blocks; not documented, but measured by users
MENTION = re.compile(r"<(?:@([UW]\w+)|!(channel|here|everyone|group)|!subteam\^(\w+))(?:\|[^>]*)?>")
BARE_MENTION = re.compile(r"(?<![\w<])@(channel|here|everyone)\b")
CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
RICH_PARTS = {"rich_text_section", "rich_text_preformatted", "rich_text_quote"}


@dataclass
class Shown:
    """One state of a message of the bot's. Code in its `text` has no marks around it."""

    text: str = ""
    buttons: dict = field(default_factory=dict)  # label -> the element, with its block's id
    code: list = field(default_factory=list)  # its code blocks
    links: list = field(default_factory=list)  # their targets
    pinged: list = field(default_factory=list)
    blocks: list = field(default_factory=list)  # as Slack stores them


def require(holds, why):
    if not holds:
        raise Violation("invalid_blocks", why)


def unescape(text):
    return re.sub("|".join(ENTITIES), lambda found: ENTITIES[found[0]], text)


def show(text, blocks, *, links_names=False):
    """Raises `Violation`. Beside blocks, `text` is only for notifications, but its mentions count."""
    shown = Shown()
    shown.text = read_mrkdwn(text, shown, links_names)
    if not blocks:
        return shown
    require(
        isinstance(blocks, list) and all(isinstance(each, dict) for each in blocks), "not a list of objects"
    )
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    require(
        len(set(ids)) == len(ids) and all(0 < len(each) <= 255 for each in ids), "a bad or repeated block_id"
    )
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > MAX_MARKDOWN:
        raise Violation("msg_too_long", "too much Markdown")
    shown.text = "\n\n".join(filter(None, (read_block(block, shown) for block in blocks)))
    require(len(shown.blocks) <= MAX_BLOCKS, f"no more than {MAX_BLOCKS} items allowed")
    if len(shown.text.replace("\n", "")) > MAX_BLOCK_TEXT:  # most line breaks here stand between blocks
        raise Violation("msg_blocks_too_long", "too much text in the blocks")
    return shown


def read_block(block, shown):
    if block["type"] == "markdown":
        require(block["text"].strip(), "an empty markdown block")
        return read_markdown(block["text"], shown)
    block = {"block_id": f"auto{len(shown.blocks)}"} | block
    shown.blocks.append(block)
    match block["type"]:
        case "section":
            return read_text_object(block["text"], 3000, shown)
        case "header":
            require(block["text"]["type"] == "plain_text", "a header takes plain text")
            return read_text_object(block["text"], 150, shown)
        case "context":
            require(1 <= len(block["elements"]) <= 10, "a context takes 1 to 10 elements")
            return " ".join(read_text_object(each, 3000, shown) for each in block["elements"])
        case "rich_text":
            require(block["elements"], "an empty rich_text block")
            return "\n".join(read_rich_part(part, shown).removesuffix("\n") for part in block["elements"])
        case "table":
            require(sum(each["type"] == "table" for each in shown.blocks) == 1, "only_one_table_allowed")
            require(len(block["rows"]) <= 100 and max(map(len, block["rows"])) <= 20, "too large a table")
            return "\n".join(" | ".join(read_cell(cell, shown) for cell in row) for row in block["rows"])
        case "actions":
            read_buttons(block, shown)
        case other:
            require(other == "divider", f"unsupported type: {other}")
    return ""


def read_cell(cell, shown):
    if cell["type"] == "raw_text":
        require(cell["text"], "an empty cell")
        return cell["text"]
    return "".join(read_rich_part(part, shown) for part in cell["elements"])


def read_buttons(block, shown):
    elements = block["elements"]
    ids = [each["action_id"] for each in elements if "action_id" in each]
    require(1 <= len(elements) <= 25, "an actions block takes 1 to 25 elements")
    require(
        len(set(ids)) == len(ids) and all(len(each) <= 255 for each in ids), "a bad or repeated action_id"
    )
    for button in elements:
        require((button["type"], button["text"]["type"]) == ("button", "plain_text"), "not a plain button")
        require(1 <= len(button.get("value", "-")) <= 2000, "a value takes 1 to 2000 characters")
        require(button.get("style", "primary") in ("primary", "danger"), "no such style")
        label = read_text_object(button["text"], 75, shown)
        shown.buttons[label] = {"action_id": "auto", "block_id": block["block_id"]} | button


def read_text_object(text, limit, shown):
    require(1 <= len(text["text"]) <= limit, f"a text takes 1 to {limit} characters")
    if text["type"] == "plain_text":
        return unescape(text["text"])
    require(text["type"] == "mrkdwn", "no such type of text")
    return read_mrkdwn(text["text"], shown, not text.get("verbatim"))


def read_mrkdwn(text, shown, links_names):
    """Here a mention counts even in code, and whatever is in angle brackets is taken for a link."""
    shown.pinged += map("".join, MENTION.findall(text))
    shown.pinged += BARE_MENTION.findall(text) * links_names
    return unescape(re.sub(r"<(?:[^<>|]*\|)?([^<>]*)>", r"\1", text))


def read_rich_part(part, shown):
    require(part["elements"], f"an empty {part['type']}")
    if part["type"] == "rich_text_list":
        require(part["style"] in ("bullet", "ordered") and 0 <= part.get("indent", 0) <= 8, "a bad list")
        require(
            all(each["type"] == "rich_text_section" for each in part["elements"]), "a list takes sections"
        )
        marker = "•" if part["style"] == "bullet" else "{}."
        items = enumerate(part["elements"], part.get("offset", 0) + 1)
        return "\n".join(f"{marker.format(number)} {read_rich_part(item, shown)}" for number, item in items)
    require(part["type"] in RICH_PARTS, f"unsupported type: {part['type']}")
    text = "".join(read_rich_element(each, shown) for each in part["elements"])
    shown.code += [text] * (part["type"] == "rich_text_preformatted")
    return text


def read_rich_element(element, shown):
    style = element.get("style", {})
    require(style.keys() <= {"bold", "italic", "strike", "code", "underline"}, "no such style")
    match element:
        case {"type": "text", "text": str(text)} if text:
            return text
        case {"type": "link", "url": str(url)} if 0 < len(url) <= 3000 and element.get("text") != "":
            shown.links.append(url)
            return element.get("text", url)
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"user_id": whom} | {"usergroup_id": whom} | {"type": "broadcast", "range": whom}:
            shown.pinged.append(whom)
            return f"@{whom}"
    raise Violation("invalid_blocks", f"an empty or unknown {element['type']} element")


def read_markdown(source, shown):
    """Slack stores the block as headers, dividers, tables, and a `rich_text` block for each run between."""
    texts, kind = [], None
    for token in MARKDOWN.parse(source):
        if token.level == 0 and token.nesting >= 0:
            before = kind
            kind = {"heading_open": "header", "hr": "divider", "table_open": "table"}.get(
                token.type, "rich_text"
            )
            if kind != "rich_text" or before != kind:
                shown.blocks.append({"type": kind, "block_id": f"auto{len(shown.blocks)}"})
        if token.type in ("fence", "code_block"):
            shown.code.append(text := token.content.removesuffix("\n"))
            store(shown.blocks[-1], "rich_text_preformatted", text)
            texts.append(f"{token.info}\n{text}" if " " in token.info else text)
        elif token.type == "inline":
            # Policy: a mention counts everywhere but in code, even after a backslash.
            shown.pinged += map("".join, MENTION.findall(CODE_SPAN.sub(" ", token.content)))
            texts.append(text := read_inline(token, shown))
            store(shown.blocks[-1], "rich_text_section", text)
    return "\n\n".join(texts)


def read_inline(token, shown):
    text = ""
    for child in token.children or ():
        shown.links += [child.attrs[name] for name in ("href", "src") if name in child.attrs]
        text += "\n" if child.type.endswith("break") else child.content
    return text


def store(block, part, text):
    """Policy: what is stored has the words, without their styles. A table has one cell a row."""
    if block["type"] == "header":
        block["text"] = {"type": "plain_text", "text": text}
    elif block["type"] == "table":
        block.setdefault("rows", []).append([{"type": "raw_text", "text": text}])
    else:
        block.setdefault("elements", []).append({"type": part, "elements": [{"type": "text", "text": text}]})
