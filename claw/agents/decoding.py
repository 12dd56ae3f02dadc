"""Reading an agent's JSON forgivingly, so that a flaw in one part does not lose the whole message."""

import json
import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

MAX_BAD_FIELDS = 16  # in one message; each costs another pass over it

_PLACE = re.compile(r" - at `\$(.*)`$")  # how msgspec says where a message is wrong: `$.items[0].text`
_STEP = re.compile(r"\.([^.\[]+)|\[(\d+)\]")


def decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Decode an object as if its fields of the wrong type were absent. It may still raise `UNREADABLE`.

    A list is kept whole or not at all, since a part of one could pass for all of it.
    """
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.DecodeError as error:
        if str(error).startswith("Object missing") and not _PLACE.search(str(error)):
            raise  # it is another kind of message, which is common
        try:
            message = json.loads(bytes(data), strict=False)  # this one takes a BOM, NaN and a bare tab
        except ValueError:
            raise error from None
    for _ in range(MAX_BAD_FIELDS):
        try:
            return msgspec.json.decode(msgspec.json.encode(message), type=shape)
        except msgspec.ValidationError as error:
            if not _drop_field(message, str(error)):
                raise
    return msgspec.json.decode(msgspec.json.encode(message), type=shape)


def _drop_field(message: Any, complaint: str) -> bool:
    """Delete the innermost field that the complaint names. False if it names none."""
    place = _PLACE.search(complaint)
    holder, name = None, ""
    for field, index in _STEP.findall(place[1].partition("[...]")[0] if place else ""):
        if field:
            holder, name = message, field
        message = message[field or int(index)]
    if holder is not None:
        del holder[name]
    return holder is not None


def scrape(broken: bytes | msgspec.Raw, pattern: str) -> str:
    """The pattern's first group in a message that cannot be decoded, or nothing."""
    found = re.search(pattern.encode(), bytes(broken))
    return found[1].decode(errors="replace") if found else ""
