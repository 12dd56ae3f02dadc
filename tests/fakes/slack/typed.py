"""What Slack's own client makes of typed text: a `rich_text` block, and the same in mrkdwn."""

import html
import re
import unicodedata

from tests.fakes.slack.state import CHANNELS, NAMES

USERS = {name: user for user, name in NAMES.items()}
CHANNEL_IDS = {name: channel for channel, (_, name) in CHANNELS.items()}
STYLES = {"`": "code", "*": "bold", "_": "italic", "~": "strike"}
EMOJI_NAMES = {"😀": "grinning", "👍": "+1", "🙂": "slightly_smiling_face"}
INLINE = re.compile(
    rf"""`(?P<code>[^`\n]+)`
    | (?<![^\s(]) (?P<mark>[*_~]) (?P<styled>[^\s*_~] (?:[^\n*_~]*[^\s*_~])?) (?P=mark) (?![^\s.,!?)])
    | \[(?P<label>[^]\n]+)\] \((?P<target>https?://[^\s)]+)\)
    | (?P<url>https?://[!#-;=?-~]*[\w/])
    | (?P<email>[\w.+-]+@[\w-]+(?:\.[\w-]+)+)
    | (?<![\w/.-]) (?P<domain>[A-Za-z0-9-]+\.(?:com|org|io|py|md|sh|rs)) \b  # to Slack, main.py is a host
    | @(?P<user>{"|".join(USERS)})\b
    | @(?P<broadcast>channel|here|everyone)\b
    | \#(?P<channel>{"|".join(CHANNEL_IDS)})\b
    | (?P<emoji>[\U0001f300-\U0001faff])""",
    re.VERBOSE | re.ASCII,
)
BLOCK = re.compile(
    r"```\n?(?P<code>(?s:.+?))\n?```\n?|(?P<quote>(?:^> .*\n?)+)|(?P<bullet>(?:^[-*] .*\n?)+)"
    r"|(?P<ordered>^1\. .*\n?(?:^\d+\. .*\n?)*)",
    re.MULTILINE,
)


def compose(typed):
    """A message's `text` and `blocks`."""
    parts, end = [], 0
    for found in BLOCK.finditer(typed):
        parts += [section(typed[end : found.start()])] * (found.start() > end)
        parts.append(block_part(found.lastgroup, found[found.lastgroup]))
        end = found.end()
    parts += [section(typed[end:])] * (len(typed) > end)
    if not parts:
        return {"text": ""}
    text = "".join(map(part_as_mrkdwn, parts)).removesuffix("\n")
    return {"text": text, "blocks": [{"type": "rich_text", "block_id": "Ab1+c", "elements": parts}]}


def block_part(kind, source):
    if kind == "code":
        return {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": source}], "border": 0}
    lines = [line.partition(" ")[2] for line in source.splitlines()]
    if kind == "quote":
        return section("\n".join(lines)) | {"type": "rich_text_quote"}
    return {"type": "rich_text_list", "style": kind, "indent": 0, "elements": list(map(section, lines))}


def section(source):
    elements, end = [], 0
    for found in INLINE.finditer(source):
        elements += [{"type": "text", "text": source[end : found.start()]}, element(found)]
        end = found.end()
    elements.append({"type": "text", "text": source[end:]})
    return {"type": "rich_text_section", "elements": [each for each in elements if each.get("text") != ""]}


def element(found):
    value = found[found.lastgroup]
    match found.lastgroup:
        case "code" | "styled":
            return {"type": "text", "text": value, "style": {STYLES[found[0][0]]: True}}
        case "target":
            return {"type": "link", "url": value, "text": found["label"]}
        case "url":
            return {"type": "link", "url": value}
        case "email":
            return {"type": "link", "url": f"mailto:{value}", "text": value}
        case "domain":
            return {"type": "link", "url": f"http://{value}", "text": value}
        case "user":
            return {"type": "user", "user_id": USERS[value]}
        case "broadcast":
            return {"type": "broadcast", "range": value}
        case "channel":
            return {"type": "channel", "channel_id": CHANNEL_IDS[value]}
    name = EMOJI_NAMES.get(value) or unicodedata.name(value, "emoji").lower().replace(" ", "_")
    return {"type": "emoji", "name": name, "unicode": f"{ord(value):x}"}


def part_as_mrkdwn(part):
    if part["type"] == "rich_text_list":
        marker = "•" if part["style"] == "bullet" else "{}."
        items = enumerate(map(part_as_mrkdwn, part["elements"]), 1)
        return "".join(f"{marker.format(number)} {item}\n" for number, item in items)
    text = "".join(map(element_as_mrkdwn, part["elements"]))
    if part["type"] == "rich_text_quote":
        return "".join(f"&gt; {line}\n" for line in text.split("\n"))
    return f"```{text}```\n" if part["type"] == "rich_text_preformatted" else text


def element_as_mrkdwn(element):
    text = html.escape(element.get("text", ""), quote=False)
    match element:
        case {"type": "link", "url": url}:
            return f"<{html.escape(url, quote=False)}{'|' * bool(text)}{text}>"
        case {"user_id": user}:
            return f"<@{user}>"
        case {"range": everyone}:
            return f"<!{everyone}>"
        case {"channel_id": channel}:
            return f"<#{channel}|{CHANNELS[channel][1]}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    mark = "".join(mark for mark, style in STYLES.items() if style in element.get("style", ()))
    return f"{mark}{text}{mark}"
