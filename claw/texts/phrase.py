"""One thing to say, in both languages."""

from typing import Literal, NamedTuple

Language = Literal["en", "zh"]


class Phrase(NamedTuple):
    english: str
    chinese: str

    def text(self, language: Language, **values: object) -> str:
        return (self.chinese if language == "zh" else self.english).format(**values)
