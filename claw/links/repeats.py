"""Not sending a message twice, on a service that drops no repeats but lets the bot read its own messages."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from claw.core.link import Port, SendRefused
from claw.links.notes import NotedTable
from claw.links.sender import ChatApiError

MAX_UNCONFIRMED = 64  # past this the oldest is forgotten, and may show twice
CLOCK_MARGIN = 2  # seconds by which a message may seem older than its send


class UnconfirmedSends:
    """The keys of the sends that may have arrived without a confirmation. They outlast a crash."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._first_tried: NotedTable[int] | None = None

    def keep_in(self, port: Port) -> None:
        """Each connection calls this."""
        self._first_tried = NotedTable(port, "unconfirmed", int, MAX_UNCONFIRMED)

    async def once(
        self, key: str, send: Callable[[], Awaitable[str]], find: Callable[[int], Awaitable[str]]
    ) -> str:
        """Send a message unless an earlier try has arrived, and return its id.

        `find` gives the id of the bot's message that carries the key and is newer than a Unix time, if any.
        """
        if not key or self._first_tried is None:
            return await send()
        message = ""
        if key in self._first_tried:
            with suppress(ChatApiError):  # a repeat is better than an answer that never comes
                message = await find(self._first_tried[key] - CLOCK_MARGIN)
        else:
            self._first_tried.put(key, int(self._now()))
        try:
            message = message or await send()
        except (SendRefused, ChatApiError) as error:
            may_have_arrived = isinstance(error, ChatApiError) and error.is_temporary and error.wait is None
            if not may_have_arrived:
                self._first_tried.discard(key)
            raise
        self._first_tried.discard(key)
        return message
