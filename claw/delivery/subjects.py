"""Which message an item is about, for a link that puts each reply in the thread of its message."""

import math
from typing import NamedTuple

import trio
from msgspec.structs import replace

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Durable, File, Question, Text
from claw.core.recent import Recent

FOLLOWS_FOR = 10.0  # seconds after a message has ended, in which its menu or its list of changes may follow


class _Ended(NamedTuple):
    """A chat's latest message to end."""

    ref: MessageRef | None = None
    at: float = -math.inf  # Trio's time


class Subjects:
    """An item that names no message is about the one that has just ended, or else about the running task."""

    def __init__(self) -> None:
        self._running = Recent[ChatKey, MessageRef]()
        self._ended = Recent[ChatKey, _Ended]()

    def note_start(self, chat: ChatKey, task: MessageRef) -> None:
        self._running[chat] = task
        self._ended.pop(chat, None)

    def note_end(self, chat: ChatKey, message: MessageRef) -> None:
        if self._running.get(chat) == message:
            del self._running[chat]
        self._ended[chat] = _Ended(message, trio.current_time())

    def with_subject(self, chat: ChatKey, item: Durable) -> Durable:
        ended = self._ended.get(chat, _Ended())
        subject = ended.ref if trio.current_time() - ended.at < FOLLOWS_FOR else self._running.get(chat)
        match item:
            case Question(reply_to=None):
                return replace(item, reply_to=subject)
            case Text(reply_to=None, ends="", during="") | File(ends="", during="") if subject:
                return replace(item, during=subject.id)
        return item
