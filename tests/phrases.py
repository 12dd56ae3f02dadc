"""Recognising the bot's phrases, so that no test depends on their wording."""

import re
from functools import lru_cache
from string import Formatter


def says(text, phrase, language="en", **values):
    """Whether the phrase is in the text. A placeholder matches its given value, or else anything."""
    return _pattern(phrase, language, **values).search(text) is not None


def placeholders(text, name, *phrases):
    """Each of the English phrases in the text, in order, with what stands for its placeholder `name`."""
    matches = ((match, phrase) for phrase in phrases for match in _pattern(phrase, "en").finditer(text))
    return [(phrase, match[name]) for match, phrase in sorted(matches, key=lambda found: found[0].end())]


@lru_cache(1024)
def _pattern(phrase, language, **values):
    """Markdown's marks are optional, since a link may have turned them into formatting."""
    template = (phrase.english if language == "en" else phrase.chinese).removeprefix("- ")
    parts, captured = [], set()
    for literal, name, _, _ in Formatter().parse(template):
        parts += [re.escape(each) + "?" * (each in "`*") for each in literal]
        if name in values:
            parts.append(f"`?{re.escape(str(values[name]))}`?")
        elif name is not None:
            anything = ".*" if template.endswith(f"{{{name}}}") else ".*?"
            parts.append(anything if name in captured else f"(?P<{name}>{anything})")
            captured.add(name)
    return re.compile("".join(parts))
