"""What every link to an HTTP API needs: a client for each connection, the server's clock, and downloads."""

import os
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NoReturn
from urllib.parse import urlencode

import httpx
import msgspec
import trio

from claw.core.errors import ClawError, ungrouped
from claw.core.link import LinkDown, LinkStopped
from claw.links.description import BadCredentials, BotUnfit
from claw.links.sender import ChatApiError, patiently
from claw.net import http
from claw.net.errors import NetError
from claw.texts import Phrase

UPLOAD_TIMEOUT = 300.0  # seconds
CHECK_TOKEN_EVERY = 300.0  # seconds
MAX_REDIRECTS = 3
_JSON = {"Content-Type": "application/json; charset=utf-8"}
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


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

    def exact_now(self) -> float:
        """The server tells only whole seconds, so this is our own time wherever that agrees with `now`."""
        earliest = self.now()
        return min(max(time.time(), earliest), earliest + 1)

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

    @asynccontextmanager
    async def serving(self, trouble: str, bad_token: Phrase) -> AsyncIterator[trio.Nursery]:
        """A `connection` with a nursery. An error that the service answers with ends it too.

        If that is about the bot's token, it leaves as `LinkStopped`, as `BotUnfit` does. Else as `LinkDown`.
        """
        try:
            async with self.connection(trouble):
                with ungrouped(ClawError):
                    async with trio.open_nursery() as nursery:
                        yield nursery
        except BotUnfit as error:
            raise LinkStopped(error.why.english, chinese=error.why.chinese) from None
        except ChatApiError as error:
            if error.is_bad_token:
                raise LinkStopped(bad_token.english, chinese=bad_token.chinese) from None
            raise LinkDown(f"{error}.") from None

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
        return await self.send(method, url, headers=headers, body=body, timeout=timeout or self._timeout)

    async def post_form(
        self, url: str, fields: Mapping[str, object], headers: Mapping[str, str]
    ) -> http.Response:
        """Post the fields as `url_encoded` writes them."""
        return await self.send("POST", url, headers={**_FORM, **headers}, body=url_encoded(fields).encode())

    async def upload(
        self,
        url: str,
        form: Mapping[str, str],
        files: Mapping[str, http.Upload],
        *,
        headers: Mapping[str, str] | None = None,
    ) -> http.Response:
        """Post a multipart form."""
        return await self.send("POST", url, headers=headers, form=form, files=files, timeout=UPLOAD_TIMEOUT)

    async def send(self, method: str, url: str, **options: Any) -> http.Response:
        """Make a request with any other body. The options are those of `claw.net.http.request`."""
        options.setdefault("timeout", self._timeout)
        options.setdefault("max_bytes", self._max_reply_bytes)
        response = await http.request(method, url, client=self._client, **options)
        if (date := response.date) is not None:
            self._server_ahead = date - time.time()
        return response


def url_encoded(fields: Mapping[str, object]) -> str:
    """A form or a query. Empty strings are left out, and what is no string goes as JSON."""
    return urlencode(
        {
            name: value if isinstance(value, str) else msgspec.json.encode(value)
            for name, value in fields.items()
            if value != ""
        }
    )


async def keep_checking_token(check: Callable[[], Awaitable[object]]) -> NoReturn:
    """For a service that closes no socket when a token is revoked, so that the bot would only fall silent."""
    while True:
        await trio.sleep(CHECK_TOKEN_EVERY)
        await patiently(check)


def size_of(upload: http.Upload) -> int:
    """In bytes, for a service that must be told first."""
    _, content, _ = upload
    return len(content) if isinstance(content, bytes) else os.fstat(content.fileno()).st_size


@asynccontextmanager
async def download(url: str, headers: Mapping[str, str]) -> AsyncIterator[AsyncIterator[bytes]]:
    """The body of a `Download`, for an address on the service's own server.

    A redirect is followed only over HTTPS or on that server, and the headers go to no other.
    """
    async with http.open_client() as client:
        own = address = httpx.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            is_own = (address.scheme, address.netloc) == (own.scheme, own.netloc)
            if not (is_own or address.scheme == "https"):
                break
            async with client.stream("GET", address, headers=headers if is_own else None) as response:
                if response.next_request is None:
                    response.raise_for_status()
                    yield response.aiter_raw()
                    return
                address = response.next_request.url
    raise NetError("the server redirects to an address that claw does not follow")


async def unless_sign_in_page(chunks: AsyncIterator[bytes], size: int | None) -> AsyncGenerator[bytes]:
    """A download's chunks, from a service that answers a bot without access with a web page and status 200.

    A file may itself be a web page, but then it has the `size` that the service has stated.
    """
    start, received = b"", 0
    async for chunk in chunks:
        start, received = (start + chunk[:64])[:64], received + len(chunk)
        yield chunk
    if _WEB_PAGE.match(start) and received != size:
        raise ClawError("a sign-in page came instead of the file; `claw doctor` checks the bot's permissions")


@contextmanager
def explaining_errors(service: str, bad_token: str) -> Iterator[None]:
    """For a check of a bot's credentials or settings: say what to do about an error."""
    try:
        yield
    except ChatApiError as error:
        if error.is_bad_token:
            raise BadCredentials(bad_token) from None
        raise ClawError(f"{error}. Try again later.") from None
    except NetError as error:
        raise ClawError(
            f"Cannot reach {service}: {error}. Check the network, HTTPS_PROXY and apiUrl."
        ) from None
