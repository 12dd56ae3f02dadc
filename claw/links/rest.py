"""A client for a JSON API that takes a bearer token, and whose HTTP statuses have their usual meanings."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
import trio

from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.core.surrogates import SurrogateMender
from claw.delivery.pacing import Allowance
from claw.links.sender import ChatApiError
from claw.links.session import HttpSession, download, url_encoded
from claw.net.errors import NetError
from claw.net.http import Response

PUBLIC_TIMEOUT = 10.0  # seconds
MAX_PUBLIC_BYTES = 64 * 1024
MAX_WAIT = 3600.0  # seconds; a service that asks for more is asked again after so long
# The web server in front of an API may answer with these too, in HTML.
_FROM_ANY_SERVER = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.TOO_MANY_REQUESTS)

Json = dict[str, Any]
T = TypeVar("T")


def field(value: object, *keys: str, kind: type[T]) -> T:
    """What nested objects hold under these keys, or an empty value if that is missing or of another type."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()


def as_object(value: object) -> Json:
    """A JSON object, decoded if it comes as text, as inside another. Empty for anything else."""
    if isinstance(value, str | bytes):
        with suppress(ValueError, RecursionError):
            raw = value.encode() if isinstance(value, str) else value
            value = msgspec.json.decode(SurrogateMender().mend(raw))
    return value if isinstance(value, dict) else {}


def path(*parts: str, query: Mapping[str, object] | None = None) -> str:
    """An address below an API's own, with each part escaped."""
    fields = url_encoded(query or {})
    return "/".join(quote(part, safe="") for part in parts) + (f"?{fields}" if fields else "")


async def fetch_public(url: str) -> object:
    """A small JSON document that needs no token, or None if it cannot be had. Redirects are followed."""
    body = b""
    with trio.move_on_after(PUBLIC_TIMEOUT), suppress(NetError, ValueError, RecursionError):
        async with download(url, {}) as chunks:
            async for chunk in chunks:
                body = (body + chunk)[:MAX_PUBLIC_BYTES]
        return msgspec.json.decode(body)
    return None


class StatusError(ChatApiError):
    """An error whose HTTP status says what to do. A subclass reads the service's own details in `body`."""

    service = "The server"

    def __init__(self, response: Response, body: object = None) -> None:
        super().__init__(f"{self.service} answered with error {response.status}")
        self.status = response.status
        self.body = body
        self._retry_after = response.retry_after or 0

    @property
    def retry_after(self) -> float:
        """The seconds that a rate limit asks for, or 0 if it does not say."""
        return self._retry_after

    def for_outbox(self) -> SendLater | SendRefused:
        if self.status == HTTPStatus.TOO_MANY_REQUESTS:
            return SendLater(after=min(self.retry_after, MAX_WAIT) if self.retry_after > 0 else None)
        if self.status == HTTPStatus.UNAUTHORIZED or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return SendLater()  # with no code the item is kept for good: for a new token, if need be
        is_too_long = self.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        return SendTooLong(self.status) if is_too_long else SendRefused(self.status)


class RestClient:
    """One account's client. Every call raises its `error` or `NetError`, in bounded time."""

    error = StatusError

    def __init__(self, session: HttpSession, url: str, token: str, allowance: Allowance) -> None:
        self.allowance = allowance  # for the calls that the service's rate limit counts
        self.session = session
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._url = url

    def now(self) -> float:
        """The server's time."""
        return self.session.exact_now()

    async def get(self, address: str, result: type[T], **options: Any) -> T:
        """The options are those of `HttpSession.send`."""
        response = await self.session.send("GET", f"{self._url}/{address}", headers=self.headers, **options)
        return self.read(response, result)

    async def find(self, address: str, result: type[T], **options: Any) -> T | None:
        """Like `get`, but None if there is no such thing, or the account may not see it."""
        try:
            return await self.get(address, result, **options)
        except StatusError as error:
            if error.is_temporary:
                raise
        return None

    async def call(self, method: str, address: str, body: Json) -> Json:
        response = await self.session.request(method, f"{self._url}/{address}", body, headers=self.headers)
        return self.read(response, Json)

    async def counted_call(self, method: str, address: str, body: Json) -> Json:
        """A `call` that keeps the estimate of the rate limit up to date."""
        self.allowance.count()
        try:
            return await self.call(method, address, body)
        except StatusError as error:
            if error.wait:
                self.allowance.exhaust()
            raise

    def read(self, response: Response, result: type[T]) -> T:
        """The result in a response, or the error."""
        try:
            if response.status == HTTPStatus.OK:
                # Half a character in one person's event must not make the whole answer unreadable.
                return msgspec.json.decode(SurrogateMender().mend(response.body), type=result)
            body = msgspec.json.decode(response.body)
        except (ValueError, RecursionError):
            if response.status not in _FROM_ANY_SERVER:
                raise NetError(f"the answer, with status {response.status}, is not the API's") from None
            body = None
        raise self.error(response, body)
