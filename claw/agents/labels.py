"""Showing a command without the shell that was started to run it, and a prompt without claw's notes.

This is for labels alone. An approval shows, and remembers, exactly what would run.
"""

import re

from claw.agents.reporting import MAX_TOOL_TEXT

_READ = 3 * MAX_TOOL_TEXT  # characters; quoting makes a command longer than its label
_MAX_SHELLS = 3  # one inside the other
_SHELL = re.compile(
    r"""\s* (?: (?:\S*/)? env \s+ )? (?:\S*/)? (?:ba|da|z|m?k|fi|a|t?c)?sh \s+
    (?: (?: --(?:login|norc|noprofile) | -[a-z]*o \s+ \w+ | -[abd-z]+ ) \s+ )*
    -[a-z]*c[a-z]* \s+ (?: (?:-l|--) \s+ )?""",
    re.VERBOSE,
)
# A piece of one word: in single quotes, in double quotes, escaped or bare. A cut one lacks its last quote.
_PIECE = re.compile(
    r"""'([^']*+)(?:'|$)|"((?:[^"\\]|\\.?)*+)(?:"|$)|\\(.?)|([^\s'"\\;&|<>()]++)""", re.DOTALL
)
_ESCAPED = re.compile(r"""\\([$`"\\])""")
# The heading of what claw adds to a prompt, such as a quote or a list of files: a sentence in brackets.
_NOTE = re.compile(r"(?:\A|\n\n)\[[A-Z][a-z]* [^\n]{10,1000}[.:]\]$", re.MULTILINE)


def own_words(prompt: str) -> str:
    """A prompt as a thread's title: without claw's notes, and all that follows them."""
    return _NOTE.split(prompt.strip(), maxsplit=1)[0].removeprefix("\N{WORD JOINER}")


def command_label(command: str) -> str:
    """`make test` for `/bin/bash -lc 'make test'`. A line that does more than start a shell stays whole."""
    command = command[:_READ]
    for _ in range(_MAX_SHELLS):
        shell = _SHELL.match(command)
        if not shell or not (script := _one_word(command[shell.end() :].rstrip()).strip()):
            break
        command = script
    return command[:MAX_TOOL_TEXT]


def _one_word(text: str) -> str:
    """The text without its quoting. Empty if a shell would read it as more than one word."""
    pieces, position = [], 0
    while position < len(text):
        if not (piece := _PIECE.match(text, position)):
            return ""
        pieces.append(_ESCAPED.sub(r"\1", piece[2]) if piece[2] else piece[1] or piece[3] or piece[4] or "")
        position = piece.end()
    return "".join(pieces)
