"""The queue of ephemeral items: typing indicators, read receipts and previews. None of them is stored."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ended, Ephemeral, Progress, Settled, Slice, Typing
from claw.core.recent import Recent

MAX_WAITING = 256  # items of one account; past this the oldest is dropped
MAX_ENDED = 256  # messages whose end is remembered; a late preview trails its end by moments

Queued = Ephemeral | Ended | Settled  # the last two only where they just tidy up an earlier message


class _Key(NamedTuple):
    """What items that replace each other have in common. Each message has its own receipt and preview."""

    chat: ChatKey
    kind: type
    message_id: str | None


@dataclass
class _Entry:
    """What waits under one key."""

    latest: Queued | None = None
    slices: deque[Slice] = field(default_factory=deque)  # what is left of an item that is partly sent


class EphemeralQueue:
    """The ephemeral items that one account has yet to send. The latest of a kind wins.

    An item that is partly sent is finished first, or a fast stream of previews might never show one.
    """

    def __init__(self) -> None:
        self._entries = Recent[_Key, _Entry](MAX_WAITING)
        self._ended = Recent[_Key, None](MAX_ENDED)

    def chats(self) -> list[ChatKey]:
        return [key.chat for key in self._entries]

    def has(self, chat: ChatKey) -> bool:
        return any(key.chat == chat for key in self._entries)

    def add(self, chat: ChatKey, item: Queued) -> None:
        if (key := _key(chat, item)) not in self._ended:
            self._entries.setdefault(key, _Entry()).latest = item

    def drop(self, chat: ChatKey, item: Ephemeral) -> None:
        self._entries.pop(_key(chat, item), None)

    def end_previews(self, chat: ChatKey, ref: MessageRef) -> None:
        """Drop what is unsent of this message's previews, and any that come later."""
        self.drop(chat, Progress(ref))
        self._ended[_key(chat, Progress(ref))] = None

    @contextmanager
    def take(self, chat: ChatKey) -> Iterator[tuple[Queued | Slice, deque[Slice]]]:
        """Give the chat's next message to send, and a place for the slices that it leaves.

        The chat must have one. Whatever remains under the same key then goes to the back of the queue.
        """
        key = next(key for key in self._entries if key.chat == chat)
        entry = self._entries[key]
        item: Queued | Slice
        if entry.slices:
            item = entry.slices.popleft()
        else:
            assert entry.latest is not None, "an empty entry is deleted"
            item, entry.latest = entry.latest, None
        try:
            yield item, entry.slices
        except BaseException:
            entry.slices.clear()  # useless without the one that failed
            raise
        finally:
            if self._entries.get(key) is entry:  # or it was dropped meanwhile
                del self._entries[key]
                if entry.slices or entry.latest is not None:
                    self._entries[key] = entry


def _key(chat: ChatKey, item: Queued) -> _Key:
    if isinstance(item, Settled):
        return _Key(chat, Settled, item.id)
    return _Key(chat, type(item), None if isinstance(item, Typing) else item.ref.id)
