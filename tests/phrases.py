"""Recognising the bot's phrases, so that no test depends on their wording."""

import re
from string import Formatter


def pattern(phrase, language="en", **values):
    """A regular expression for the phrase. A placeholder matches its given value, or else anything."""
    parts = []
    for literal, name, _, _ in Formatter().parse(phrase.english if language == "en" else phrase.chinese):
        parts.append(re.escape(literal))
        if name is not None:
            parts.append(re.escape(str(values[name])) if name in values else "(?s:.*?)")
    return "".join(parts)


def says(text, phrase, language="en", **values):
    """Whether the phrase is somewhere in the text."""
    return re.search(pattern(phrase, language, **values), text) is not None
