"""An access token that a link gets with its app's credentials, and must renew every hour or two."""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from claw.links.sender import ChatApiError

RENEW_AHEAD = 600  # seconds before a token ends

T = TypeVar("T")
Fetch = Callable[[], Awaitable[tuple[str, float]]]  # returns a new token, and the seconds that it lasts


class AccessToken:
    """One app's token, fetched when it is first needed. Calls that overlap share one renewal."""

    def __init__(self, fetch: Fetch, is_stale: Callable[[ChatApiError], bool]) -> None:
        """`is_stale` tells whether an error means that the token has ended."""
        self._is_stale = is_stale
        self._fetch = fetch
        self._token, self._renew_at = "", 0.0  # by the wall clock, which runs on while a laptop sleeps
        self._renewing = trio.Lock()

    async def get(self) -> str:
        async with self._renewing:
            if not self._token or time.time() >= self._renew_at:
                self._token, lifetime = await self._fetch()
                self._renew_at = time.time() + lifetime - RENEW_AHEAD
            return self._token

    async def use(self, call: Callable[[str], Awaitable[T]]) -> T:
        """A token can end early, so a call that is refused for it gets one more try, with a new one."""
        token = await self.get()
        try:
            return await call(token)
        except ChatApiError as error:
            if not self.drop_if_stale(token, error):
                raise
        return await call(await self.get())

    def drop_if_stale(self, token: str, error: ChatApiError) -> bool:
        """Whether the error means that this token has ended. If so, `get` will not give it again."""
        if self._is_stale(error) and token == self._token:  # or another call has renewed it already
            self._token = ""
        return self._is_stale(error)
