"""Taking the bot's name out of a message, where apps write a mention as plain words."""

import re


def without_mention(text: str, exact: str, name: str, label: str = "") -> str:
    """The text without the bot's mentions, or the very same text if it has none.

    `exact` is a pattern for what can only be a mention, such as the bot's id. Its `name` is one at the start,
    after "@" or before a colon. `label` is the words of a mention that the service has marked as such. In
    mid-sentence they are left, since the sentence may need them.
    """
    forms = [exact]
    if label := re.escape(label.strip()):  # the sender chose it, and a blank one would match at every space
        forms += [rf"\A\s*+@?{label}(?![a-z0-9])", rf"(?<=\s)@?{label}\s*+\Z"]
    if name := re.escape(name):
        forms += [rf"\A\s*+@{name}(?![a-z0-9_:.-])", rf"\A\s*+{name}(?=[:：])"]
    rest, count = re.subn(rf"(?:{'|'.join(forms)})[:：,，]?[^\S\n]*+", "", text, flags=re.IGNORECASE)
    return rest.strip() if count else text
