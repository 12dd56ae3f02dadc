"""The line of items that are sent only when there is rate to spare."""

from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ended, Ephemeral, Progress, Slice, Typing

MAX_FLEETING = 256  # past this the oldest is dropped
MAX_ENDED = 256  # messages whose end is remembered; a late preview trails its end by moments

Shown = Ephemeral | Ended  # an `Ended` that only removes a preview


@dataclass
class _Place:
    chat: ChatKey
    waiting: deque[Shown] = field(default_factory=lambda: deque(maxlen=1))
    rest: deque[Slice] = field(default_factory=deque)  # of the item that is partly sent


class FleetingLine:
    """The latest of a kind wins, but one that is partly sent is finished first, or none might ever be."""

    def __init__(self) -> None:
        self._places: dict[Hashable, _Place] = {}
        self._ended: deque[Hashable] = deque(maxlen=MAX_ENDED)

    def chats(self) -> list[ChatKey]:
        return [place.chat for place in self._places.values()]

    def has(self, chat: ChatKey) -> bool:
        return any(place.chat == chat for place in self._places.values())

    def add(self, chat: ChatKey, item: Shown) -> None:
        if (slot := _slot(chat, item)) in self._ended and not isinstance(item, Ended):
            return
        self._places.setdefault(slot, _Place(chat)).waiting.append(item)
        if len(self._places) > MAX_FLEETING:
            del self._places[next(iter(self._places))]

    def drop(self, chat: ChatKey, item: Ephemeral) -> None:
        self._places.pop(_slot(chat, item), None)

    def end_previews(self, chat: ChatKey, ref: MessageRef) -> None:
        """Drop what is unsent of this message's previews, and any that come later."""
        self.drop(chat, Progress(ref))
        self._ended.append(_slot(chat, Progress(ref)))

    @contextmanager
    def next_up(self, chat: ChatKey) -> Iterator[tuple[Shown | Slice, deque[Slice]]]:
        """One message to send, and where to put the slices that remain. Its place then goes to the back."""
        slot, place = next(entry for entry in self._places.items() if entry[1].chat == chat)
        try:
            yield place.rest.popleft() if place.rest else place.waiting.pop(), place.rest
        except BaseException:
            place.rest.clear()  # useless without the one that failed
            raise
        finally:
            if self._places.get(slot) is place:
                del self._places[slot]
                if place.rest or place.waiting:
                    self._places[slot] = place


def _slot(chat: ChatKey, item: Shown) -> Hashable:
    """Items with the same slot replace each other. Each message has a receipt and a preview of its own."""
    return chat, type(item), None if isinstance(item, Typing) else item.ref.id
