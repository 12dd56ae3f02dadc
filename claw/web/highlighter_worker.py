"""The program that runs Pygments for `highlighter`. It imports nothing of claw's, to stay small.

It reads a line of JSON, `[language, code]`, and writes one back: the code as coloured HTML, an empty string
if it has no colours for it, or null if that took too long. For a `language` such as `file name.py`, the
answer is not HTML, but JSON that lists for each line the length and the class of its stretches.
"""

import json
import signal
import sys
from functools import cache
from typing import Any, NoReturn

from pygments import format as format_tokens
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import STANDARD_TYPES, Name, Operator, Punctuation, Text, Whitespace

MAX_SECONDS = 0.5  # of processor time for one block; the longest ordinary one takes a third of it
_UNCOLOURED = (Whitespace, Name, Operator, Punctuation)  # by the page, so they need no element of their own


class _TooSlow(BaseException):
    """Raised in the middle of a lexer, even inside a regular expression. No lexer may catch it."""


def _give_up(*_: object) -> NoReturn:
    raise _TooSlow


@cache  # the worker is replaced after a few languages
def _lexer_for_file(name: str) -> Any:
    return get_lexer_for_filename(name, stripnl=False)


def _stretches(tokens: list[tuple[Any, str]]) -> list[list[tuple[int, str]]]:
    lines: list[list[tuple[int, str]]] = [[]]
    for kind, text in tokens:
        name = next(STANDARD_TYPES[each] for each in reversed(kind.split()) if each in STANDARD_TYPES)
        for index, piece in enumerate(text.split("\n")):
            lines += [[]] if index else []
            if piece:
                length = lines[-1].pop()[0] if lines[-1] and lines[-1][-1][1] == name else 0
                lines[-1].append((length + len(piece), name))
    return lines[:-1]


def _coloured(language: str, code: str) -> str:
    _, is_file, name = language.partition("file ")  # no language of a code block has a space
    lexer = _lexer_for_file(name) if is_file else get_lexer_by_name(language, stripnl=False)
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        tokens = [(Text if kind in _UNCOLOURED else kind, text) for kind, text in lexer.get_tokens(code)]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    if "".join(text for _, text in tokens) != code:  # a few lexers drop or rewrite what they do not expect
        return ""
    if is_file:
        return json.dumps(_stretches(tokens))
    return str(format_tokens(tokens, HtmlFormatter(nowrap=True)))


def _answer(language: str, code: str) -> str | None:
    try:
        return _coloured(language, code)
    except _TooSlow:
        return None
    except Exception:  # an unknown language, or a bug in its lexer
        return ""


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, _give_up)
    for line in sys.stdin.buffer:
        print(json.dumps(_answer(*json.loads(line))), flush=True)
