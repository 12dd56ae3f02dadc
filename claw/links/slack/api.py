"""Calls to Slack's Web API, and downloads."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from http import HTTPStatus

import msgspec
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.links.sender import ChatApiError, patiently
from claw.links.session import HttpSession, download, unless_sign_in_page
from claw.links.slack.wire import Post, Reply, position
from claw.net.errors import NetError
from claw.net.http import Response

TIMEOUT = 20.0  # seconds
PAGE, MAX_PAGES = 100, 50
MAX_REPLY_BYTES = 16 * 2**20  # a page of long messages
OPEN_SOCKET = "apps.connections.open"  # the one method that takes the app-level token

_BAD_TOKEN = re.compile(r"not_authed|invalid_auth|account_inactive|team_disabled|token_(revoked|expired)")
_OUTAGES = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_FILE_HOST = re.compile(r"https://files(-[a-z]+)?\.slack(-gov)?\.com/")


class ApiError(ChatApiError):
    """An error that Slack answered with, such as `channel_not_found`."""

    def __init__(self, name: str, response: Response) -> None:
        self.name = name if re.fullmatch(r"[a-z_]{1,60}", name) else "unknown"
        super().__init__(f"Slack answered with the error {self.name}")
        self._status = response.status
        self._wait = 30 if response.retry_after is None else response.retry_after

    @property
    def is_bad_token(self) -> bool:
        return bool(_BAD_TOKEN.fullmatch(self.name))

    def for_outbox(self) -> SendLater | SendRefused:
        if self._status == HTTPStatus.TOO_MANY_REQUESTS:
            return SendLater(self._status, after=self._wait)
        if self._status >= HTTPStatus.INTERNAL_SERVER_ERROR or self.name in _OUTAGES or self.is_bad_token:
            return SendLater()  # with no code the item is kept for good: for a new token, if need be
        return SendTooLong() if self.name.endswith("too_long") else SendRefused()


class Api:
    """One app's client. Every call raises `ApiError` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel) -> None:
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=TIMEOUT)
        self._channel = channel

    async def call(self, method: str, **fields: object) -> Reply:
        """The fields go as a form, since not every method takes JSON."""
        url = f"{self._channel.api_url}/api/{method}"
        token = self._channel.credential("app_token" if method == OPEN_SOCKET else "token")
        response = await self.session.post_form(url, fields, {"Authorization": f"Bearer {token}"})
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise ApiError("ratelimited", response)
        if (reply := response.json_or_none(Reply)) is None:
            raise NetError(f"the answer, with status {response.status}, is not Slack's")
        if not reply.ok:
            is_unfit = method == OPEN_SOCKET and reply.error in ("missing_scope", "not_allowed_token_type")
            raise ApiError("invalid_auth" if is_unfit else reply.error, response)
        return replace(reply, scopes=response.headers.get("x-oauth-scopes", ""))

    async def call_patiently(self, method: str, **fields: object) -> Reply:
        return await patiently(lambda: self.call(method, **fields))

    async def pages(self, method: str, **fields: object) -> AsyncGenerator[Reply]:
        for _ in range(MAX_PAGES):
            yield (page := await self.call_patiently(method, limit=PAGE, **fields))
            fields["cursor"] = page.response_metadata.get("next_cursor")
            if not fields["cursor"]:
                return

    async def posts(self, channel: str, thread: str = "", *, back_to: int = 0, **span: str) -> list[Post]:
        """A thread's messages, oldest first, or a channel's, newest first and as far as `back_to`."""
        method = "conversations.replies" if thread else "conversations.history"
        posts: list[Post] = []
        async with aclosing(self.pages(method, channel=channel, ts=thread, **span)) as pages:
            async for page in pages:
                for raw in page.messages:
                    with suppress(ValueError, RecursionError):
                        posts.append(replace(msgspec.json.decode(raw, type=Post), channel=channel))
                if posts and position(posts[-1].ts) <= back_to:
                    break
        return posts

    @asynccontextmanager
    async def download(self, file_id: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """A `Download`."""
        file = (await self.call_patiently("files.info", file=file_id)).file
        url = file.url_private_download
        if not (_FILE_HOST.match(url) or url.startswith(f"{self._channel.api_url}/")):
            raise NetError("it is not stored at Slack")  # as with a cloud drive; the token must not go there
        async with download(url, {"Authorization": f"Bearer {self._channel.token}"}) as chunks:
            yield unless_sign_in_page(chunks, file.size)
