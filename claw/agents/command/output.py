"""What a command prints, as plain text of a bounded size."""

import codecs
import io
import re

MAX_OUTPUT = 100_000  # characters kept of each stream
MAX_ESCAPE = 4096  # an unfinished sequence is not held back for longer

_ESCAPE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                       # colours and cursor movements
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )  # titles and links
    | \x1b [ -/]* [0-~]
    | [\x00-\x08\x0b-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")


def plain(text: str) -> str:
    """Without anything that a terminal would act on, except tabs and line feeds."""
    return _ESCAPE.sub("", text)


class Output:
    def __init__(self) -> None:
        utf8 = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._decoder = io.IncrementalNewlineDecoder(utf8, translate=True)
        self._held = ""
        self._kept = ""
        self._length = 0

    def take(self, data: bytes) -> str:
        """The text that `data` adds. Empty `data` marks the end."""
        text, self._held = self._held + self._decoder.decode(data, final=not data), ""
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - MAX_ESCAPE)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        text = plain(text)
        self._kept = (self._kept + text)[-MAX_OUTPUT:]
        self._length += len(text)
        return text

    def end(self, limit: int = MAX_OUTPUT) -> str:
        """The last `limit` characters, trimmed, after a note of how many came before them."""
        text = self._kept[-limit:]
        if dropped := self._length - len(text):
            return f"[… {dropped} characters omitted / 已省略 {dropped} 个字符]\n{text.rstrip()}"
        return text.strip()
