"""The values that frames are made of: ids, numbers and text, and how they are checked and written.

The coordinator is written in JavaScript, so text is measured and trimmed here as JavaScript does it.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

T = TypeVar("T")

MAX_DEPTH = 32  # of nested lists and objects

# What JavaScript's `trim` removes.
_SPACES = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
# Unicode's categories Cc and Cf.
_INVISIBLE = (
    "\x00-\x1f\x7f-\x9f\xad\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u2064\u2066-\u206f\ufeff\ufff9-\ufffb\U000110bd\U000110cd\U00013430-\U0001343f"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0001\U000e0020-\U000e007f"
)
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")  # each is two UTF-16 units long
NONBLANK = f"[^{_SPACES}]"

# No invisible character, and no space at either end.
Id = Annotated[str, Meta(max_length=128, pattern=rf"\A(?![{_SPACES}])[^{_INVISIBLE}]+(?<![{_SPACES}])\Z")]
# Names a model, as `provider/model`.
ModelRoute = Annotated[str, Meta(max_length=256, pattern=rf"\A[^/{_SPACES}]+/[^/{_SPACES}]+\Z")]
Count = Annotated[int, Meta(ge=0, le=2**53 - 1)]
Positive = Annotated[int, Meta(ge=1, le=2**53 - 1)]


class Invalid(Exception):
    """A value breaks the protocol. The message never quotes the value, so it may be logged."""


def log_tag(name: str) -> str:
    """A stand-in for an id in the log. Others choose these ids, and may build them from a node id."""
    return hashlib.blake2s(name.encode(errors="replace"), digest_size=4).hexdigest()


def trim(text: str) -> str:
    return text.strip(_SPACES)


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which UTF-8 cannot carry."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def normalized(value: object, depth: int = MAX_DEPTH) -> object:
    """A JSON value as JavaScript would write it: whole numbers as integers, and well-formed text."""
    if depth < 0:
        raise Invalid("nested too deeply")
    match value:
        case str():
            return well_formed(value)
        case float() if value.is_integer():
            return int(value)
        case Mapping():
            return {well_formed(key): normalized(item, depth - 1) for key, item in value.items()}
        case list() | tuple():
            return [normalized(item, depth - 1) for item in value]
    return value


def compact_json(value: object) -> bytes:
    """UTF-8 JSON with no spaces and no needless escapes."""
    return msgspec.json.encode(normalized(value))


def read(value: object, shape: type[T]) -> T:
    """Check a JSON value against a msgspec type whose `max_length`s count UTF-16 units, or raise Invalid."""
    encoded = compact_json(value)
    # msgspec counts code points, so it first sees a copy with two letters in place of each astral character.
    widened = _ASTRAL.sub("xx", encoded.decode())
    try:
        msgspec.json.decode(widened, type=shape)
        return msgspec.json.decode(encoded, type=shape)
    except msgspec.DecodeError:
        raise Invalid("a key or a value breaks the rules") from None  # msgspec's message quotes content


def conforms(value: object, shape: object) -> bool:
    """Whether `read` would take the value, as in `conforms(name, Id)`."""
    try:
        read(value, shape)  # type: ignore[arg-type]
    except Invalid:
        return False
    return True
