"""The type that every text has."""

import re
from typing import Literal, NamedTuple

Language = Literal["en", "zh"]
HAN = re.compile(r"[\u3400-\u9fff]")  # a Chinese character

# The slash of a command, or both of `//name`. It is neither inside a word nor the start of a path.
_COMMAND_SLASHES = re.compile(r"(?<![A-Za-z0-9_/.~}>:-])//?(?=[a-z{<])(?![\w-]*/|tmp\b)")


def with_command_prefix(command: str, prefix: str) -> str:
    """A `/command` with its argument, as people type it where commands begin with `prefix`."""
    rest = command.lstrip("/")
    return prefix * (len(command) - len(rest)) + rest


class Phrase(NamedTuple):
    """One thing to say, in both languages. Both take the same `{placeholders}`."""

    english: str
    chinese: str

    def text(self, language: Language, **values: object) -> str:
        return (self.chinese if language == "zh" else self.english).format(**values)

    def filled(self, **values: object) -> "Phrase":
        """Both texts with their placeholders filled in, for a reader whose language is not known yet."""
        return Phrase(self.text("en", **values), self.text("zh", **values))

    def with_prefix(self, prefix: str) -> "Phrase":
        """The same for another command prefix. The values that fill it in are left as they are."""
        if prefix == "/":
            return self
        return Phrase(*(_COMMAND_SLASHES.sub(lambda found: prefix * len(found[0]), each) for each in self))
