"""How Discord's app shows a message's content. The API keeps the text as it came.

Discord documents no grammar. This follows the rules that libraries have taken from its app: at each place
the first rule that fits wins, and a rule sees nothing of what came before. So it is not CommonMark.
"""

import re

_ESCAPED = r"(?:\\.|[^\\])"
_INLINE = {
    "escape": r"\\([^0-9A-Za-z\s])",
    "pre": r"```(?:[\w+.#-]+?\n)?\n*([^\n].*?)\n*```",
    "code": r"(?P<ticks>`+)(.*?[^`])(?P=ticks)(?!`)",
    "mention": r"(<(?:@[!&]?|#|a?:\w+:|t:|/[\w -]+:)\d+(?::\w)?>)",
    "address": r"<(https?://[^ >]+)>|(https?://[^\s<]+[^<.,:;\"')\]\s])",
    "link": r"\[((?:\\.|[^\[\]\\])+)\]\(<?(?P<target>https?://[^\s<>]+?)>?\)",
    "bold": rf"\*\*({_ESCAPED}+?)\*\*(?!\*)",
    "underline": rf"__({_ESCAPED}+?)__(?!_)",
    "italic": r"_((?:__|\\.|[^\\_])+?)_(?!\w)|\*(?=\S)((?:\s*(?:\*\*|\\.|[^\s*\\]))+?)\*(?!\*)",
    "strikethrough": r"~~(.+?)~~(?!_)",
    "spoiler": r"\|\|(.+?)\|\|",
}
_LINE = {"heading": r" *#{1,3} +([^\n]+)", "small": r"-# +([^\n]+)"}
_RULES = {name: re.compile(pattern, re.DOTALL | re.ASCII) for name, pattern in (_LINE | _INLINE).items()}
_QUOTE = re.compile(r" *>>> (.*)|((?: *> [^\n]*(?:\n|\Z))+)", re.DOTALL)


def spans(content, styles=()):
    """The text in pieces, each with its styles, outermost first. A link's target is a piece of its own."""
    found, at = [], 0
    while at < len(content):
        starts_line = content[at - 1] == "\n" if at else styles in ((), ("quote",))
        if starts_line and "quote" not in styles and (quote := _QUOTE.match(content, at)):
            found += spans(quote[1] or re.sub("(?m)^ *> ", "", quote[0]), (*styles, "quote"))
            at = quote.end()
            continue
        rules = _RULES if starts_line else _INLINE
        name, match = next(((n, m) for n in rules if (m := _RULES[n].match(content, at))), ("", None))
        if match:
            found += _pieces(name, match, styles)
        else:
            found.append((styles, content[at]))
        at = match.end() if match else at + 1
    merged = []
    for style, text in found:
        is_same = merged and merged[-1][0] == style and "pre" not in style
        merged.append((style, merged.pop()[1] + text if is_same else text))
    return merged


def _pieces(name, match, styles):
    text = match[2] if name == "code" else match[1] or match[2]
    if name == "escape":
        return [(styles, text)]
    if name == "code":  # the space that keeps a backtick from the marks is dropped
        text = re.sub(r"^ (?= *`)|(?<=`)( *) $", lambda space: space[1] or "", text)
    if name in ("pre", "code", "mention", "address"):
        return [((*styles, name), text)]
    target = [((*styles, "target"), match["target"])] if name == "link" else []
    return spans(text, (*styles, name)) + target


def visible(content):
    """What a reader sees."""
    return "".join(text for styles, text in spans(content) if "target" not in styles).replace("\u200b", "")
