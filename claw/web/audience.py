"""The open pages, and the events that keep them in step."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import trio

MAX_LISTENERS = 64
MAX_BEHIND = 16_000_000  # characters; a page further behind is dropped, and catches up by reconnecting


def encode_event(kind: str, **fields: object) -> str:
    return msgspec.json.encode({"type": kind, **fields}).decode()


class Listener:
    def __init__(self) -> None:
        self.scope = trio.CancelScope()
        self._behind = 0
        self._send, self._receive = trio.open_memory_channel[str](4096)

    def offer(self, event: str) -> None:
        if self._behind > MAX_BEHIND:
            self.scope.cancel()
            return
        try:
            self._send.send_nowait(event)
            self._behind += len(event)
        except trio.WouldBlock:
            self.scope.cancel()

    async def next_event(self) -> str:
        event = await self._receive.receive()
        self._behind -= len(event)
        return event


class Audience:
    def __init__(self) -> None:
        self._listeners: set[Listener] = set()

    @property
    def full(self) -> bool:
        return len(self._listeners) >= MAX_LISTENERS

    @contextmanager
    def join(self) -> Iterator[Listener]:
        """The block is cancelled if the listener falls too far behind."""
        self._listeners.add(listener := Listener())
        try:
            with listener.scope:
                yield listener
        finally:
            self._listeners.remove(listener)

    def tell(self, kind: str, **fields: object) -> None:
        event = encode_event(kind, **fields)
        for listener in self._listeners:
            listener.offer(event)
