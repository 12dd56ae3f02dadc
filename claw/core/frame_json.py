"""The JSON of a discussion's frame, read alike whether it came whole or in chunks."""

import json
from typing import NoReturn


def decode_frame(text: str) -> object:
    """Unlike msgspec, it takes the escaped half of an emoji that a sender's cut can leave.

    Raises `ValueError` or `RecursionError`.
    """
    return json.loads(text, parse_constant=_refuse)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
