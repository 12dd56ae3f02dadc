"""A bounded mapping that forgets its oldest entry."""

from collections.abc import Iterator, MutableMapping
from typing import TypeVar

MAX_RECENT = 1024  # well above the open questions and the running turns

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(MutableMapping[Key, Value]):
    """A dict of at most `limit` entries, oldest first. Setting a key makes it the newest."""

    def __init__(self, limit: int = MAX_RECENT) -> None:
        self._limit = limit
        self._values: dict[Key, Value] = {}

    def __setitem__(self, key: Key, value: Value) -> None:
        self._values.pop(key, None)
        self.update_in_place(key, value)

    def update_in_place(self, key: Key, value: Value) -> None:
        """Set a key, which keeps its place in the order if it is there already."""
        self._values[key] = value
        if len(self._values) > self._limit:
            del self._values[next(iter(self._values))]

    def __getitem__(self, key: Key) -> Value:
        return self._values[key]

    def __delitem__(self, key: Key) -> None:
        del self._values[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
