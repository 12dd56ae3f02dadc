"""Calls to the Bot API. The token is in every URL, so no error quotes one, or the server's own text."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import quote

import msgspec
import trio
from msgspec import Raw, Struct

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.files import FileRefused, Refusal
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.links.sender import ChatApiError
from claw.links.session import HttpSession
from claw.links.telegram.wire import FileInfo
from claw.net import http
from claw.net.errors import NetError

TIMEOUT = 20.0  # seconds
MAX_REPLY_BYTES = 16 * 2**20  # a hundred long messages and their quotes, with every character escaped

T = TypeVar("T")


class _Advice(Struct, frozen=True):
    """The API's `ResponseParameters`: what to do about an error."""

    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


class _Reply(Struct, frozen=True):
    """The envelope of every answer."""

    ok: bool
    result: Raw = Raw(b"null")
    error_code: int = 0
    description: str = ""
    parameters: _Advice = _Advice()


class ApiError(ChatApiError):
    """An error that Telegram answered with. Only its description tells many of them apart."""

    def __init__(self, code: int, description: str = "", advice: _Advice | None = None) -> None:
        super().__init__(f"Telegram answered with error {code}")
        self.code = code
        self.retry_after = advice.retry_after if advice else None
        self.moved_to = advice.migrate_to_chat_id if advice else None
        self._description = description.casefold().replace("_", " ")

    def says(self, *phrases: str) -> bool:
        return any(phrase in self._description for phrase in phrases)

    @property
    def is_bad_token(self) -> bool:
        return self.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)

    @property
    def is_unknown_method(self) -> bool:
        """An older server's answer to a newer call."""
        return self.code == HTTPStatus.NOT_FOUND and self.says("method not found")

    @property
    def blames_topic(self) -> bool:
        return self.says("thread not found", "topic closed", "topic deleted")

    @property
    def blames_content(self) -> bool:
        """Bad markup and bad pictures are described in many ways, so this names what else a 400 can mean."""
        elsewhere = self.moved_to or self.blames_topic or self.says("not modified", "not found")
        return self.code == HTTPStatus.BAD_REQUEST and not elsewhere

    def for_outbox(self) -> SendLater | SendRefused:
        if self.retry_after is not None:
            return SendLater(self.code, after=self.retry_after)
        is_outage = self.code == HTTPStatus.TOO_MANY_REQUESTS or self.code >= HTTPStatus.INTERNAL_SERVER_ERROR
        if is_outage or self.is_bad_token:
            return SendLater()  # with no code the item is kept for good: for a new token, if need be
        return SendTooLong(self.code) if self.says("too long") else SendRefused(self.code)


class Api:
    """One bot's client for the Bot API. Every call raises `ApiError` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel, timeout: float = TIMEOUT) -> None:
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=timeout)
        self._base = channel.api_url
        self._bot = "bot" + quote(channel.token, safe=":")

    def now(self) -> float:
        """The server's time in whole seconds, as its dates are."""
        return int(self.session.now())

    async def call(
        self, method: str, fields: Mapping[str, object], result: type[T], *, timeout: float | None = None
    ) -> T:
        response = await self.session.request("POST", self._url(method), fields, timeout=timeout)
        return read_reply(response, result)

    async def call_patiently(
        self, method: str, fields: Mapping[str, object], result: type[T], *, timeout: float | None = None
    ) -> T:
        """The same, but wait for as long as a rate limit asks."""
        while True:
            try:
                return await self.call(method, fields, result, timeout=timeout)
            except ApiError as error:
                if error.retry_after is None:
                    raise
                await trio.sleep(max(error.retry_after, 1))

    async def upload(
        self, method: str, fields: Mapping[str, object], files: Mapping[str, http.Upload]
    ) -> None:
        form = {name: str(value) for name, value in fields.items()}
        read_reply(await self.session.upload(self._url(method), form, files), object)

    @asynccontextmanager
    async def download(self, file_id: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """A `Download`. The address lasts only an hour, so it is asked for now."""
        try:
            path = (await self.call_patiently("getFile", {"file_id": file_id}, FileInfo)).file_path
        except ApiError as error:
            if error.says("too big"):
                raise FileRefused(Refusal.TOO_LARGE, detail="Telegram gives bots only 20 MB") from None
            raise
        if path.startswith("/"):
            raise ClawError("the Bot API server serves no files; run it without --local")
        if not path or ".." in path.split("/"):
            raise ClawError("Telegram gave no address for it")
        url = f"{self._base}/file/{self._bot}/{quote(path)}"
        async with http.stream(url) as response:
            response.raise_for_status()
            yield response.aiter_raw()

    def _url(self, method: str) -> str:
        return f"{self._base}/{self._bot}/{method}"


def read_reply(response: http.Response, result: type[T]) -> T:
    """The result in a response. Raises `ApiError`, or `NetError` if the response is not the Bot API's."""
    try:
        reply = msgspec.json.decode(response.body, type=_Reply)
        if reply.ok:
            return msgspec.json.decode(reply.result, type=result)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        if response.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:  # from the web server in front
            raise ApiError(response.status) from None
        raise NetError(f"the answer, with status {response.status}, is not the Bot API's") from None
    raise ApiError(reply.error_code or response.status, reply.description, reply.parameters)
