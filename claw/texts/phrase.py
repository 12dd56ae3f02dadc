"""The type that every text has."""

import re
from typing import Literal, NamedTuple

Language = Literal["en", "zh"]
HAN = re.compile(r"[\u3400-\u9fff]")  # a Chinese character


class Phrase(NamedTuple):
    """One thing to say, in both languages. Both take the same `{placeholders}`."""

    english: str
    chinese: str

    def text(self, language: Language, **values: object) -> str:
        return (self.chinese if language == "zh" else self.english).format(**values)
