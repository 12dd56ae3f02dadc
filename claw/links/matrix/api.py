"""Calls to a homeserver. No error quotes the server's own text, which may name people and rooms."""

import hashlib
import re
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.delivery.pacing import Allowance
from claw.links.matrix.events import AUTOMATED, Event, Json, field
from claw.links.sender import ChatApiError
from claw.links.session import UPLOAD_TIMEOUT, HttpSession, download
from claw.net import http
from claw.net.errors import NetError

MAX_REPLY_BYTES = 32 * 2**20  # a sync of 25 rooms, each full of the largest events

T = TypeVar("T")


class Timing(Struct, frozen=True):
    """How long requests may take, in seconds."""

    poll: float = 30.0  # the server holds a sync this long when nothing happens
    grace: float = 30.0  # past `poll`, after which the connection counts as dead
    call: float = 30.0


class ApiError(ChatApiError):
    """An error that the homeserver answered with."""

    def __init__(self, status: int, errcode: str = "", retry_after: float | None = None) -> None:
        self.status = status
        self.errcode = errcode if re.fullmatch("M_[A-Z_]{1,40}", errcode) else ""
        self.retry_after = retry_after
        super().__init__(f"The Matrix server answered with error {status} {self.errcode}".rstrip())

    @property
    def is_bad_token(self) -> bool:
        """A 401 from a proxy, or one for a locked account, can pass."""
        return self.errcode in ("M_UNKNOWN_TOKEN", "M_MISSING_TOKEN", "M_USER_DEACTIVATED")

    def for_outbox(self) -> SendLater | SendRefused:
        if self.status == HTTPStatus.TOO_MANY_REQUESTS:
            return SendLater(after=self.retry_after)
        if self.status >= HTTPStatus.INTERNAL_SERVER_ERROR or self.status == HTTPStatus.UNAUTHORIZED:
            return SendLater()  # with no code the item is kept for good: for a new token, if need be
        return (SendTooLong if self.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else SendRefused)(
            self.status
        )


def path(*parts: str, **query: object) -> str:
    """An address under the client API. Ids may hold any character, so each part is escaped."""
    return "/".join(quote(part, safe="") for part in parts) + (f"?{urlencode(query)}" if query else "")


class Api:
    """One account's client. Every call raises `ApiError` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel, timing: Timing | None = None) -> None:
        self.timing = timing or Timing()
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=self.timing.call)
        self.allowance = Allowance(burst=10, gap=5.0)  # Synapse's default limit on events
        self._base = f"{channel.api_url}/_matrix"
        self._headers = {"Authorization": f"Bearer {channel.token}"} if channel.token else {}

    def now(self) -> float:
        """The server's time. It tells only whole seconds, so ours is used wherever that agrees."""
        earliest = self.session.now()
        return min(max(time.time(), earliest), earliest + 1)

    async def get(self, address: str, result: type[T], **options: Any) -> T:
        """The options are those of `HttpSession.send`."""
        url = f"{self._base}/client/v3/{address}"
        return read_reply(await self.session.send("GET", url, headers=self._headers, **options), result)

    async def find(self, address: str, result: type[T], **options: Any) -> T | None:
        """Like `get`, but None if there is no such thing, or the bot may not see it."""
        try:
            return await self.get(address, result, **options)
        except ApiError as error:
            if error.is_temporary:
                raise
        return None

    async def find_event(self, room: str, event: str) -> Event | None:
        return await self.find(path("rooms", room, "event", event), Event) if event.startswith("$") else None

    async def call(self, method: str, address: str, body: Json) -> Json:
        url = f"{self._base}/client/v3/{address}"
        return read_reply(await self.session.request(method, url, body, headers=self._headers), Json)

    async def send(self, room: str, content: Json, *, key: str = "") -> str:
        """Send a message, and return its id. Without its empty mentions, a name in it would ping someone."""
        address = path("rooms", room, "send", "m.room.message")
        return await self.put_event(address, content | {"m.mentions": {}, AUTOMATED: True}, key=key)

    async def put_event(self, address: str, content: Json, *, key: str = "") -> str:
        """The server makes one event of all the requests that have the same address and key."""
        transaction = hashlib.sha256(f"{address} {key or secrets.token_hex()}".encode()).hexdigest()
        self.allowance.count()
        try:
            return field(await self.call("PUT", f"{address}/{transaction}", content), "event_id", kind=str)
        except ApiError as error:
            if error.status == HTTPStatus.TOO_MANY_REQUESTS:
                self.allowance.exhaust()
            raise

    async def upload(self, content: bytes, media_type: str) -> str:
        """Return the file's mxc:// address."""
        url, headers = f"{self._base}/media/v3/upload", {**self._headers, "Content-Type": media_type}
        response = await self.session.send("POST", url, headers=headers, body=content, timeout=UPLOAD_TIMEOUT)
        return field(read_reply(response, Json), "content_uri", kind=str)

    def download(self, mxc: str) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """A `Download`. A sender wrote the address, so it must not lead the token to another endpoint."""
        if not (found := re.fullmatch(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", mxc, re.ASCII)):
            raise ClawError("it is encrypted, or its address is not a Matrix one")
        return download(f"{self._base}/client/v1/media/download/{path(*found.groups())}", self._headers)


def read_reply(response: http.Response, result: type[T]) -> T:
    """The result in a response. Raises `ApiError`, or `NetError` if it does not come from a homeserver."""
    try:
        if response.status == HTTPStatus.OK:
            return msgspec.json.decode(response.body, type=result)
        body = msgspec.json.decode(response.body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        if response.status not in (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.TOO_MANY_REQUESTS):
            raise NetError(f"the answer, with status {response.status}, is not a Matrix server's") from None
        body = {}  # from the web server in front
    header = response.headers.get("retry-after", "")
    wait = field(body, "retry_after_ms", kind=int) / 1000 or (int(header) if header.isdecimal() else 0)
    raise ApiError(response.status, field(body, "errcode", kind=str), wait if wait > 0 else None)
