"""What a reader sees of the bot's Markdown.

As in DingTalk, a single line break becomes a space, and a line's leading spaces vanish. Policy: a stock
CommonMark parser stands in for the rest, and an HTML tag is swallowed, since DingTalk reads some of them.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
TAP_LINK = "dtmd://dingtalkclient/sendMessage?content="  # a tap sends the rest as the person's own message


@dataclass
class Shown:
    """One state of a message of the bot's. Code in its `text` has no marks around it."""

    source: str = ""
    text: str = ""
    code: list = field(default_factory=list)  # its code blocks
    links: list = field(default_factory=list)  # their targets
    taps: dict = field(default_factory=dict)  # the label of each link that sends words -> the words
    images: list = field(default_factory=list)  # the addresses that the reader's app would fetch


def show_text(text):
    return Shown(text, text)


def show_markdown(source):
    shown, lines, prefix = Shown(source), [], ""
    for token in MARKDOWN.parse(source):
        match token.type:
            case "list_item_open":
                prefix += f"{token.info}. " if token.info else "• "
            case "inline":
                lines.append(prefix + read_line(token.children, shown))
                prefix = ""
            case "fence" | "code_block":
                shown.code.append(token.content.removesuffix("\n"))
                lines.append(shown.code[-1])
            case "html_block":
                lines.append(re.sub(r"<[^>]*>", "", token.content).strip())
    shown.text = "\n".join(lines)
    return shown


def read_line(tokens, shown):
    text, label_at = "", 0
    for token in tokens:
        if token.type == "link_open":
            label_at = len(text)
        elif token.type == "link_close" and shown.links[-1].startswith(TAP_LINK):
            shown.taps[text[label_at:]] = unquote(shown.links.pop().removeprefix(TAP_LINK))
        text += read_inline(token, shown)
    return text


def read_inline(token, shown):
    match token.type:
        case "text":
            return token.content.replace("\N{NO-BREAK SPACE}", " ").replace("\N{ZERO WIDTH SPACE}", "")
        case "code_inline":
            return token.content
        case "softbreak":
            return " "
        case "hardbreak":
            return "\n"
        case "html_inline" if re.fullmatch(r"<br\s*/?>", token.content):
            return "\n"
        case "link_open":
            shown.links.append(token.attrs["href"])
        case "image":
            shown.images.append(token.attrs["src"])
    return ""
