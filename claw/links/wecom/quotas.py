"""Counting the messages to each chat, since WeCom allows only so many in a minute and in an hour.

The outbox's gaps can keep such a limit only by slowing every send, and cannot know that an item took several
messages. Counting here lets a quiet chat go fast.
"""

from collections import deque
from collections.abc import Mapping

import trio

from claw.core.keys import ChatKey
from claw.core.recent import Recent

MARGIN = 1.0  # seconds added to each period, since the network may bunch up what we spaced out
SPARE_SHARE = 2 / 3  # of each limit, past which previews stop, and leave the rest to answers


class ChatQuotas:
    """A sliding window for each of the service's limits. It forgets all at a restart."""

    def __init__(self, limits: Mapping[float, int]) -> None:
        """`limits` has the number of messages for each period, in seconds."""
        self._limits = limits
        self._sent_at = Recent[ChatKey, deque[float]]()

    def count(self, chat: ChatKey) -> None:
        times = self._sent_at.get(chat) or deque(maxlen=max(self._limits.values()))
        times.append(trio.current_time())
        self._sent_at[chat] = times

    def wait_for(self, chat: ChatKey, messages: int) -> float:
        """The seconds until so many more messages fit. 0 if they do now."""
        return max(self._wait(chat, period, limit - messages) for period, limit in self._limits.items())

    def has_spare(self, chat: ChatKey) -> bool:
        limits = self._limits.items()
        return not any(self._wait(chat, period, int(limit * SPARE_SHARE)) for period, limit in limits)

    def _wait(self, chat: ChatKey, period: float, at_most: int) -> float:
        """The seconds until the latest period holds `at_most` messages."""
        times, at_most = self._sent_at.get(chat, deque()), max(at_most, 0)
        if len(times) <= at_most:
            return 0
        return max(times[-at_most - 1] + period + MARGIN - trio.current_time(), 0)
