"""Reading protobuf within bounds.

The library takes a number of any length, in quadratic time, and any count of fields. It also reads an empty
list in a number's place as None. So a record's outline is checked first.
"""

from functools import cache
from typing import TypeVar, get_args, get_type_hints

from pure_protobuf.message import BaseMessage

MAX_OUTLINE = 32 * 1024  # bytes of a record that are not in its strings; a message in a page takes 3 or 4
_VARINT, _FIXED_64, _LENGTH, _FIXED_32 = 0, 1, 2, 5
_WIDTHS = {_VARINT: 0, _FIXED_64: 8, _FIXED_32: 4}

_Record = TypeVar("_Record", bound=BaseMessage)


def read_record(kind: type[_Record], data: bytes) -> _Record:
    """Decode a record of untrusted bytes. Raises `ValueError`."""
    _check_outline(data, *_fields_of(kind))
    try:
        return kind.loads(data)
    except (TypeError, EOFError, OverflowError, MemoryError):  # the last two: an absurd length
        raise ValueError("a field is broken") from None


def _check_outline(data: bytes, numbers: frozenset[int], records: frozenset[int]) -> None:
    at = in_strings = 0
    while at < len(data):
        tag, at = _varint(data, at)
        field, wire_type = divmod(tag, 8)
        if wire_type == _LENGTH and field not in numbers:
            length, at = _varint(data, at)
            at += length
            in_strings += 0 if field in records else length
        elif wire_type in _WIDTHS:
            at = _varint(data, at)[1] if wire_type == _VARINT else at + _WIDTHS[wire_type]
        else:
            raise ValueError("a field is of the wrong type")
        if at - in_strings > MAX_OUTLINE:
            raise ValueError("there are too many fields")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The variable-length number at `at`: its value, and where it ends."""
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise ValueError("a number is cut short or too long")


@cache
def _fields_of(kind: type[BaseMessage]) -> tuple[frozenset[int], frozenset[int]]:
    """The fields that hold a number, and those that hold records."""
    numbers, records = set(), set()
    for hint in get_type_hints(kind, include_extras=True).values():
        match get_args(hint):
            case shape, field:
                held = (get_args(shape) or [shape])[0]  # of a list, or of an optional field
                if isinstance(held, type) and issubclass(held, BaseMessage):
                    records.add(field.number)
                elif held not in (str, bytes):
                    numbers.add(field.number)
    return frozenset(numbers), frozenset(records)
