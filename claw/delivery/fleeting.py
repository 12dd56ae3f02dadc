"""The line of items that are sent only when there is rate to spare."""

from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Fleeting, Progress, Slice, Typing

MAX_FLEETING = 256  # past this the oldest is dropped
MAX_ENDED = 256  # messages whose end is remembered; a late preview trails its end by moments


@dataclass
class _Place:
    chat: ChatKey
    waiting: deque[Fleeting] = field(default_factory=lambda: deque(maxlen=1))
    rest: deque[Slice] = field(default_factory=deque)  # of the item that is partly sent


class FleetingLine:
    """The latest of a kind wins, but one that is partly sent is finished first, or none might ever be."""

    def __init__(self) -> None:
        self._places: dict[Hashable, _Place] = {}
        self._ended: deque[Hashable] = deque(maxlen=MAX_ENDED)

    def __bool__(self) -> bool:
        return bool(self._places)

    def add(self, chat: ChatKey, item: Fleeting) -> None:
        if (slot := _slot(chat, item)) in self._ended:
            return
        self._places.setdefault(slot, _Place(chat)).waiting.append(item)
        if len(self._places) > MAX_FLEETING:
            del self._places[next(iter(self._places))]

    def drop(self, chat: ChatKey, item: Fleeting) -> None:
        self._places.pop(_slot(chat, item), None)

    def end_previews(self, chat: ChatKey, ref: MessageRef) -> None:
        """Drop what is unsent of this message's previews, and any that come later."""
        self.drop(chat, Progress(ref))
        self._ended.append(_slot(chat, Progress(ref)))

    @contextmanager
    def next_up(self) -> Iterator[tuple[ChatKey, Fleeting | Slice, deque[Slice]]]:
        """One message to send, and where to put the slices that remain. Its place then goes to the back."""
        slot, place = next(iter(self._places.items()))
        try:
            yield place.chat, place.rest.popleft() if place.rest else place.waiting.pop(), place.rest
        except BaseException:
            place.rest.clear()  # useless without the one that failed
            raise
        finally:
            if self._places.get(slot) is place:
                del self._places[slot]
                if place.rest or place.waiting:
                    self._places[slot] = place


def _slot(chat: ChatKey, item: Fleeting) -> Hashable:
    """Items with the same slot replace each other. Each message has a receipt and a preview of its own."""
    return chat, type(item), None if isinstance(item, Typing) else item.ref.id
