"""A link's bounded memory of the messages that it may edit later."""

from typing import Generic, TypeVar

MAX_RECENT = 1024  # well above the open approvals and the running turns; past it the oldest is forgotten

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    def __init__(self) -> None:
        self._values: dict[Key, Value] = {}

    def put(self, key: Key, value: Value) -> None:
        self.forget(key)
        self._values[key] = value
        if len(self._values) > MAX_RECENT:
            del self._values[next(iter(self._values))]

    def get(self, key: Key) -> Value | None:
        return self._values.get(key)

    def forget(self, key: Key) -> None:
        self._values.pop(key, None)


class Questions(Recent[str, Value]):
    """From a question's id to the message that shows it. Forget one only once its `Settled` is confirmed."""
