"""Taking our own "@name" out of a group message.

The message says who is mentioned, but not where or by what name: the sender's app may show a nickname.
"""

import re
from collections.abc import Iterable, Sequence

_AT = r"(?<![A-Za-z0-9_.])[@＠]"  # not the one in an e-mail address
_GAP = r"[^\S\n]*"
# Apps end a mention with U+2005 so that the name may hold spaces. Without it, a name is one word.
_ANY_MENTION = re.compile(rf"{_AT}(?:[^@＠\n\u2005]{{1,64}}\u2005|[^\s@＠]{{1,64}}(?!\S)){_GAP}")


def remove_name(text: str, names: Iterable[str]) -> str | None:
    """None if the text mentions none of `names`."""
    for name in sorted((name for name in names if name.strip()), key=len, reverse=True):
        spelling = r"\s+".join(map(re.escape, name.split()))
        pattern = rf"{_AT}{spelling}(?![A-Za-z0-9_-]|[^@＠\n\u2005]{{1,32}}\u2005)[,:，：]?{_GAP}"
        rest, count = re.subn(pattern, "", text, flags=re.IGNORECASE)
        if count:
            return rest.strip()
    return None


def remove_mention(text: str, names: Iterable[str], *, own_id: str, mentioned: Sequence[object]) -> str:
    """`names` are those we are known to go by, and `mentioned` the ids that the message lists."""
    if (rest := remove_name(text, names)) is not None:
        return rest
    found = list(_ANY_MENTION.finditer(text))
    if len(found) == len(mentioned):
        ours = found[mentioned.index(own_id)]
    elif found and not text[: found[0].start()].strip():
        ours = found[0]
    else:
        return text.strip()
    # If nothing would be left, the "name" may have been the whole request, written with no space.
    return (text[: ours.start()] + text[ours.end() :]).strip() or text.strip()
