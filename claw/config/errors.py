"""Errors in settings that can be told in either language. `str` gives the English, for the terminal."""

from claw.core.errors import ClawError, ConfigError
from claw.texts.phrase import Language, Phrase


class WordedError(ClawError):
    """An expected failure that keeps its phrase."""

    def __init__(self, phrase: Phrase, /, **values: object) -> None:
        self._phrase = phrase
        self._values = values
        super().__init__(self.text("en"))

    def text(self, language: Language) -> str:
        return self._phrase.text(language, **self._values)


class WordedConfigError(WordedError, ConfigError):
    """A wrong setting or file, with its phrase."""


def reason_of(error: ClawError, language: Language) -> str:
    """The error's text, in English if it has no other."""
    return error.text(language) if isinstance(error, WordedError) else str(error)
