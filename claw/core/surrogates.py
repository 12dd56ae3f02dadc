"""JSON that holds half a character, which msgspec refuses to read."""

import re
from contextlib import suppress

import msgspec

_HIGH = rb"\\u[dD][89abAB][0-9a-fA-F]{2}"  # the first half of a character
_LOW = rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ANY_HALF = re.compile(rb"\\u[dD]")
_LONE_HALF = re.compile(rb"%b(?!%b)|%b(?<!%b%b)" % (_HIGH, _LOW, _LOW, _HIGH, _LOW))
# The fields that come in pieces, and Claude Code's `result`, which must still equal the text that it repeats.
_STREAMED = rb'"(?:text|delta|content|arguments|result)": ?"'
_ENDS_IN_HALF = re.compile(rb'%b[^"]*+(?<=(%b))"' % (_STREAMED, _HIGH))
_STARTS_WITH_HALF = re.compile(rb"%b(?=%b)" % (_STREAMED, _LOW))


class SurrogateMender:
    r"""Mends the halves of characters, such as `\ud83d`, in one stream of JSON messages.

    JavaScript writes them where it has cut a text inside an emoji, and msgspec then refuses the message.
    A half that ends a piece of text waits for the piece that starts with the other. The rest become U+FFFD.
    """

    def __init__(self) -> None:
        self._held = b""

    def mend(self, message: bytes) -> bytes:
        if not _ANY_HALF.search(message):
            return message
        with suppress(msgspec.DecodeError, RecursionError):
            msgspec.json.decode(message, type=msgspec.Raw)
            return message  # it has only whole pairs, as Python writes each emoji
        # Spelt this way, each backslash starts an escape and each quotation mark starts or ends a string.
        message = message.replace(rb"\\", rb"\u005c").replace(rb"\"", rb"\u0022")
        if self._held and (piece := _STARTS_WITH_HALF.search(message)):
            message, self._held = message[: piece.end()] + self._held + message[piece.end() :], b""
        if piece := _ENDS_IN_HALF.search(message):
            message, self._held = message[: piece.start(1)] + message[piece.end(1) :], piece[1]
        return _LONE_HALF.sub("\N{REPLACEMENT CHARACTER}".encode(), message)
