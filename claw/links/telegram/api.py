"""Calls to the Bot API. The token is in every URL, so no error quotes one, or the server's own words."""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec
import trio
from msgspec import Raw, Struct

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.links.telegram.wire import Stored
from claw.net import http
from claw.net.errors import NetError

TIMEOUT = 20.0
UPLOAD_TIMEOUT = 300.0
MAX_REPLY_BYTES = 16 * 2**20  # a hundred long messages and their quotes, with every character escaped
BAD_TOKEN = (
    "Telegram rejected the bot's token. Get the current one from @BotFather, "
    "and enter it with `claw channel add telegram`."
)
WEBHOOK = (
    "This bot has a webhook, so another program gets its messages. Give claw a bot of its own, "
    "or remove the webhook with the Bot API's deleteWebhook."
)

T = TypeVar("T")


class _Advice(Struct, frozen=True):
    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


class _Reply(Struct, frozen=True):
    ok: bool
    result: Raw = Raw(b"null")
    error_code: int = 0
    description: str = ""
    parameters: _Advice = _Advice()


class Refused(ClawError):
    """Telegram said no. Like a `NetError`'s, the text is a clause that is safe to log."""

    def __init__(self, code: int, description: str = "", advice: _Advice | None = None) -> None:
        super().__init__(f"Telegram answered with error {code}")
        self.code = code
        self.retry_after = advice.retry_after if advice else None
        self.moved_to = advice.migrate_to_chat_id if advice else None
        self._description = description.casefold().replace("_", " ")

    @property
    def is_bad_token(self) -> bool:
        return self.code in (401, 404)

    def says(self, *phrases: str) -> bool:
        return any(phrase in self._description for phrase in phrases)


class Api:
    """Every call raises `Refused` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel, timeout: float = TIMEOUT) -> None:
        self._timeout = timeout
        self._base = channel.api_url
        self._bot = "bot" + quote(channel.token, safe=":")
        self._client: httpx.AsyncClient | None = None
        self._clock: tuple[float, float] | None = None  # the server's time, and Trio's at that moment

    def now(self) -> float:
        """The server's time in whole seconds, as its dates are. Ours, if it sends no `Date` header."""
        if self._clock is None:
            return int(time.time())
        told, heard_at = self._clock
        return told + int(trio.current_time() - heard_at)

    @asynccontextmanager
    async def keeping_connections(self) -> AsyncIterator[None]:
        async with http.open_client(timeout=None) as self._client:
            try:
                yield
            finally:
                self._client = None

    async def call(
        self, method: str, fields: Mapping[str, object], result: type[T], *, timeout: float | None = None
    ) -> T:
        body, headers = msgspec.json.encode(fields), {"Content-Type": "application/json"}
        response = await self._post(method, headers=headers, body=body, timeout=timeout or self._timeout)
        return self._read(response, result)

    async def call_patiently(
        self, method: str, fields: Mapping[str, object], result: type[T], *, timeout: float | None = None
    ) -> T:
        """The same, but wait for as long as a rate limit asks."""
        while True:
            try:
                return await self.call(method, fields, result, timeout=timeout)
            except Refused as refusal:
                if refusal.retry_after is None:
                    raise
                await trio.sleep(max(refusal.retry_after, 1))

    async def upload(
        self, method: str, fields: Mapping[str, object], files: Mapping[str, http.Upload]
    ) -> None:
        form = {name: str(value) for name, value in fields.items()}
        self._read(await self._post(method, form=form, files=files, timeout=UPLOAD_TIMEOUT), object)

    @asynccontextmanager
    async def download(self, file_id: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """A `Download`. The address lasts only an hour, so it is asked for now."""
        try:
            path = (await self.call_patiently("getFile", {"file_id": file_id}, Stored)).file_path
        except Refused as refusal:
            if refusal.says("too big"):
                raise ClawError("Telegram gives bots no file over 20 MB") from None
            raise
        if path.startswith("/"):
            raise ClawError("the Bot API server serves no files; run it without --local")
        if not path or ".." in path.split("/"):
            raise ClawError("Telegram gave no address for it")
        url = f"{self._base}/file/{self._bot}/{quote(path)}"
        async with http.stream(url) as response:
            response.raise_for_status()
            yield response.aiter_raw()

    async def _post(self, method: str, **options: Any) -> http.Response:
        url = f"{self._base}/{self._bot}/{method}"
        return await http.request("POST", url, max_bytes=MAX_REPLY_BYTES, client=self._client, **options)

    def _read(self, response: http.Response, result: type[T]) -> T:
        if (date := response.date) is not None:
            self._clock = date, trio.current_time()
        try:
            reply = msgspec.json.decode(response.body, type=_Reply)
            if reply.ok:
                return msgspec.json.decode(reply.result, type=result)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            if response.status == httpx.codes.REQUEST_ENTITY_TOO_LARGE:  # from the web server in front
                raise Refused(response.status) from None
            raise NetError(f"the answer, with status {response.status}, is not the Bot API's") from None
        raise Refused(reply.error_code or response.status, reply.description, reply.parameters)
