"""Reading a message's content as a person sees it, and the faults that Feishu finds in a card."""

import re
from html import unescape

from markdown_it import MarkdownIt

MAX_TABLES = 5
# Policy: Feishu names these two kinds, but not its patterns.
PERSONAL_DATA = {
    "EMAIL_ADDRESS": re.compile(r"[\w.%+-]@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2}"),
    "PHONE_NUMBER": re.compile(r"(?<!\d)(86)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}(?!\d)"),
}


def elements(node, *tags):
    """Every element with one of these tags, however deep, in order."""
    if isinstance(node, dict) and node.get("tag") in tags:
        yield node
    elif isinstance(node, dict | list) and not (isinstance(node, dict) and node.get("tag") == "button"):
        for child in node.values() if isinstance(node, dict) else node:
            yield from elements(child, *tags)


def words(content):
    if "text" in content:
        return content["text"]
    found = elements(content, "markdown", "plain_text", "md", "text", "code_block")
    return "\n".join(element.get("content", element.get("text", "")) for element in found)


def buttons(content):
    return {
        button["text"]["content"]: behavior["value"]
        for button in elements(content, "button")
        for behavior in button.get("behaviors", ())
        if behavior["type"] == "callback"
    }


def personal_data(content):
    """The kind of personal data that the audit finds, if any. Policy: it reads the buttons too."""
    text = unescape("\n".join([words(content), *buttons(content)]))
    return next((kind for kind, pattern in PERSONAL_DATA.items() if pattern.search(text)), "")


def card_fault(card):
    if card.get("schema") != "2.0" or not isinstance(card.get("body", {}).get("elements"), list):
        return "not a card of schema 2.0"
    if any(elements(card, "action", "note")):
        return "schema 2.0 has no action or note element"
    parser = MarkdownIt().enable("table")
    tokens = [token for each in elements(card, "markdown") for token in parser.parse(each["content"])]
    if sum(token.type == "table_open" for token in tokens) + len(list(elements(card, "table"))) > MAX_TABLES:
        return "ErrCode: 11310; ErrMsg: card table number over limit"
    images = [child for token in tokens for child in token.children or () if child.type == "image"]
    if any(not image.attrs["src"].startswith("img_") for image in images):
        return "the card contains an invalid image key"
    return ""
