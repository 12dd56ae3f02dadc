"""The queue of ephemeral items: typing indicators, read receipts and previews. None of them is stored."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ended, Ephemeral, Progress, Settled, Slice, Typing
from claw.core.recent import Recent
from claw.core.supervision import Wakeup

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

    def add(self, chat: ChatKey, item: Queued) -> bool:
        """False for the preview of a message that has ended."""
        if (key := _key(chat, item)) in self._ended:
            return False
        self._entries.setdefault(key, _Entry()).latest = item
        return True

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


class CurrentPreviews:
    """Which task each chat's preview is of. A chat runs one at a time, so a new one replaces the last.

    With `repeat_every`, a private chat's latest preview is shown again whenever no newer one has come.
    """

    def __init__(self, repeat_every: float | None) -> None:
        self._repeat_every = repeat_every
        self._tasks = Recent[ChatKey, MessageRef]()
        self._repeats = Recent[ChatKey, tuple[float, Progress]]()  # each with when it is due, soonest first
        self._added = Wakeup()

    def note(self, chat: ChatKey, progress: Progress) -> None:
        self._tasks[chat] = progress.ref
        if self._repeat_every and chat.kind == "private":
            self._repeats[chat] = trio.current_time() + self._repeat_every, progress
            self._added.ring()

    def stop_repeating(self, chat: ChatKey, ref: MessageRef) -> bool:
        """False if the chat's preview is another task's."""
        if is_current := chat in self._tasks and self._tasks[chat].id == ref.id:
            self._repeats.pop(chat, None)
        return is_current

    def end(self, chat: ChatKey, ref: MessageRef) -> None:
        if self.stop_repeating(chat, ref):
            del self._tasks[chat]

    async def keep_repeating(self, show: Callable[[ChatKey, Progress], None]) -> NoReturn:
        while True:
            while not self._repeats:
                await self._added.wait()
            chat, (due, progress) = next(iter(self._repeats.items()))
            if due <= trio.current_time():
                del self._repeats[chat]
                show(chat, progress)
            await trio.sleep_until(due)


def _key(chat: ChatKey, item: Queued) -> _Key:
    if isinstance(item, Settled):
        return _Key(chat, Settled, item.id)
    return _Key(chat, type(item), None if isinstance(item, Typing) else item.ref.id)
