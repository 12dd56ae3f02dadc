"""The names of users and groups, for a service whose messages carry only their ids."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import islice

import trio

from claw.core.errors import ClawError
from claw.core.keys import ChatKey
from claw.core.recent import Recent
from claw.links.sender import ignoring_final_errors

MAX_AT_ONCE = 10  # lookups for one message; further people are shown by their ids


class KnownNames(Recent[str, str]):
    """Names by id, each asked for once. One that the service refuses to give is empty."""

    def __init__(self, look_up: Callable[[str], Awaitable[str]]) -> None:
        super().__init__()
        self._look_up = look_up

    async def learn(self, ids: Iterable[str]) -> None:
        """Look up those that are not known yet. It never fails, and the caller bounds the time."""
        async with trio.open_nursery() as nursery:
            for each in islice((each for each in dict.fromkeys(ids) if each not in self), MAX_AT_ONCE):
                nursery.start_soon(self._learn, each)

    async def name_of(self, one: str) -> str:
        await self.learn([one])
        return self.get(one, "")

    async def title_of(self, group: ChatKey) -> str:
        return await self.name_of(group.peer)

    async def _learn(self, one: str) -> None:
        name = ""
        with suppress(ClawError):  # after a temporary error, the next message asks again
            with ignoring_final_errors():
                name = await self._look_up(one)
            self[one] = name
