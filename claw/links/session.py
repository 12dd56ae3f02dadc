"""What every link to an HTTP API needs: one client for the life of a connection, and the server's clock."""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx
import msgspec

from claw.core.link import LinkDown
from claw.net import http
from claw.net.errors import NetError

UPLOAD_TIMEOUT = 300.0  # seconds
_JSON = {"Content-Type": "application/json; charset=utf-8"}


class HttpSession:
    """Requests to one service. Any status is a response, and all else raises `NetError` in bounded time.

    It works outside `connection` too, as for a check of the credentials: each request then connects anew.
    """

    def __init__(self, *, max_reply_bytes: int, timeout: float) -> None:
        self._max_reply_bytes = max_reply_bytes
        self._timeout = timeout
        self._client: httpx.AsyncClient | None = None
        self._server_ahead = 0.0  # seconds, of our wall clock, which runs on while a laptop sleeps

    def now(self) -> float:
        """Unix seconds by the server's clock, so that a wrong clock here cannot make a message too old.

        Until a response has had a `Date` header, this is our own time.
        """
        return time.time() + self._server_ahead

    @asynccontextmanager
    async def connection(self, trouble: str) -> AsyncIterator[None]:
        """For the body of `Link.serve`: inside, requests share their sockets.

        A `NetError` leaves the block as a `LinkDown` whose text begins with `trouble`.
        """
        try:
            async with http.open_client(timeout=None) as self._client:
                try:
                    yield
                finally:
                    self._client = None
        except NetError as error:
            raise LinkDown(f"{trouble}: {error}.") from None

    async def request(
        self,
        method: str,
        url: str,
        json: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> http.Response:
        """Make a request whose body is `json`, or that has no body if that is None."""
        body = None if json is None else msgspec.json.encode(json)
        headers = {**_JSON, **(headers or {})}
        return await self._send(method, url, headers=headers, body=body, timeout=timeout or self._timeout)

    async def upload(
        self,
        url: str,
        form: Mapping[str, str],
        files: Mapping[str, http.Upload],
        *,
        headers: Mapping[str, str] | None = None,
    ) -> http.Response:
        """Post a multipart form."""
        return await self._send("POST", url, headers=headers, form=form, files=files, timeout=UPLOAD_TIMEOUT)

    async def _send(self, method: str, url: str, **options: Any) -> http.Response:
        limit = self._max_reply_bytes
        response = await http.request(method, url, max_bytes=limit, client=self._client, **options)
        if (date := response.date) is not None:
            self._server_ahead = date - time.time()
        return response
