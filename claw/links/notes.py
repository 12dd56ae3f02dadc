"""A small table that a link keeps in one of its account's notes, so that it outlasts a restart."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import msgspec

from claw.core.link import Port
from claw.core.recent import Recent

Value = TypeVar("Value")


class NotedTable(Mapping[str, Value]):
    """At most `limit` entries, oldest first. Each change is saved at once. It must hold no message's text."""

    def __init__(self, port: Port, note: str, kind: type[Value], limit: int) -> None:
        self._port = port
        self._note = note
        self._entries = Recent[str, Value](limit)
        for key, value in msgspec.json.decode(port.recall(note) or "{}").items():
            self._entries[key] = msgspec.convert(value, kind)

    def put(self, key: str, value: Value) -> None:
        self._entries[key] = value
        self._save()

    def discard(self, key: str) -> None:
        if key in self._entries:
            del self._entries[key]
            self._save()

    def __getitem__(self, key: str) -> Value:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _save(self) -> None:
        self._port.remember(self._note, msgspec.json.encode(dict(self._entries)).decode())
