"""A table that forgets its oldest entry, for what a link remembers of its messages."""

from typing import Generic, TypeVar

MAX_RECENT = 1024  # well above the open approvals and the running turns

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    def __init__(self, limit: int = MAX_RECENT) -> None:
        self._limit = limit
        self._values: dict[Key, Value] = {}

    def put(self, key: Key, value: Value) -> None:
        self.forget(key)
        self._values[key] = value
        if len(self._values) > self._limit:
            del self._values[next(iter(self._values))]

    def get(self, key: Key) -> Value | None:
        return self._values.get(key)

    def forget(self, key: Key) -> None:
        self._values.pop(key, None)
