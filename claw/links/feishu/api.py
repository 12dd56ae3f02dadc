"""Feishu's HTTP API: its calls, the tenant token that they need, and what its error codes mean."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec
import trio
from msgspec import Struct

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.link import SendLater, SendRefused, SendScreened, SendTooLong
from claw.core.log import Public, log
from claw.links.feishu.content import NOT_A_FILE
from claw.links.sender import ChatApiError
from claw.links.session import HttpSession
from claw.links.tokens import AccessToken
from claw.net.errors import NetError
from claw.net.http import Response, Upload, stream

MESSAGES = "/im/v1/messages"
TIMEOUT = 10.0  # seconds
MAX_REPLY_BYTES = 2**20  # a reply repeats the message, which holds 150 KB at most
USUAL_WAIT = 1.0  # seconds, when a rate limit names none
MAX_WAIT = 3600.0
QUOTA_WAIT = 300.0  # seconds between a chat's tries while the monthly quota is used up

QUOTA_ADVICE = (
    "The organisation has used up its monthly quota of Feishu API calls (code 99991403). claw keeps its "
    "replies, and sends them when the quota is renewed on the 1st, or when an admin upgrades the plan. "
    'To use fewer calls, set "previews": false for this account in the config file.'
)

BAD_CREDENTIALS = frozenset({10003, 10005, 10014, 10015, 20002})
STALE_TOKEN = frozenset({99991661, 99991663, 99991664, 99991668})
THROTTLED = frozenset({99991400, 230020})
OUT_OF_QUOTA = 99991403
TOO_LONG = 230025
SCREENED = frozenset({230022, 230028})  # sensitive words, or personal data where the organisation audits
BAD_CONTENT = frozenset({230099, 230001, 11310, 230054})  # the last: this chat takes no cards
GONE = frozenset({230011, 230110})  # the message was recalled, or deleted
# A message that takes no reply. It was recalled or deleted, or its topic was; it is hidden from the bot, of
# the wrong type, or about to destroy itself; or it cannot have a topic.
NO_REPLY = GONE | frozenset({230019, 230050, 230054, 230111, 230071, 230072})
# The bot is not in the chat; the user is out of the app's reach, has left, is unknown, is of another
# organisation, or has stopped the bot; the chat is encrypted or dissolved.
_UNREACHABLE = frozenset({230002, 230013, 230029, 230034, 230038, 230053, 230075, 232009})
_FORBIDDEN = frozenset({230027, 99991672, 230031})  # no permission, or too old to update
_BAD_FILE = frozenset({234001, 234006, 234010, 234011})
_FINAL = _UNREACHABLE | _FORBIDDEN | _BAD_FILE | SCREENED | BAD_CONTENT | NO_REPLY
_NOT_SERVED = frozenset({234003, 234043})  # the message has no such file, or is of a type that gives none
_STILL_SENDING = 230049  # an earlier try with this uuid

T = TypeVar("T")


class _Outcome(Struct):
    """The code in every answer, which is 0 for success."""

    code: int


class _Token(Struct):
    """A tenant token, and the seconds for which it lasts."""

    tenant_access_token: str
    expire: float


class ApiError(ChatApiError):
    """An error that Feishu answered with. It may come under any HTTP status, 200 included.

    Its text leaves out Feishu's own message, which may quote the request.
    """

    def __init__(self, status: int, code: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"Feishu answered with {f'code {code}' if code else f'status {status}'}")
        self.status = status
        self.code = code
        self.retry_after = _retry_after(status, code, headers)

    @property
    def is_outage(self) -> bool:
        """Whether Feishu is failing or busy, whatever the request."""
        return self.status == 429 or self.status >= 500

    @property
    def is_temporary(self) -> bool:
        """The outbox retries an unknown code too, but where there is a fallback, that goes first."""
        if self.code in _FINAL or self.code == TOO_LONG:
            return False
        hopeful = self.code in STALE_TOKEN or self.code in (0, _STILL_SENDING)
        return hopeful or self.retry_after is not None or self.is_outage

    def for_outbox(self) -> SendLater | SendRefused:
        if self.code == TOO_LONG:
            return SendTooLong(self.code)
        if self.code in _FINAL:
            return SendScreened(self.code) if self.code in SCREENED else SendRefused(self.code)
        # The outbox gives an unknown code a number of tries, and an outage, which has none, any number.
        is_unexplained = self.is_outage and self.retry_after is None
        return SendLater(0 if is_unexplained else self.code or self.status, after=self.retry_after)


class NoToken(ApiError):
    """A failure to get a token. That is not the request's fault, so whatever was to be sent is kept."""

    @property
    def is_temporary(self) -> bool:
        return True

    def for_outbox(self) -> SendLater:
        return SendLater(after=self.retry_after)


class Api:
    """One app's client for the Open API. Every call raises `ApiError` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel) -> None:
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=TIMEOUT)
        self.is_out_of_quota = False  # from a call that was refused for that, until one succeeds
        self._channel = channel
        self._base = f"{channel.api_url}/open-apis"
        self._token = AccessToken(self._new_token, _is_stale_token)

    async def call(
        self, method: str, path: str, body: object = None, *, reply: type[T], under: str = "data"
    ) -> T:
        """`under` names the field of the answer that holds the `reply`."""
        url = self._base + path
        return await self._authorized(
            lambda bearer: self.session.request(method, url, body, headers=bearer), reply, under
        )

    async def upload(self, path: str, form: Mapping[str, str], files: Mapping[str, Upload]) -> dict[str, Any]:
        url = self._base + path
        return await self._authorized(
            lambda bearer: self.session.upload(url, form, files, headers=bearer), dict[str, Any], "data"
        )

    async def find_endpoint(self, reply: type[T]) -> T:
        """Ask for the address of a socket. This call takes the credentials themselves, not a token."""
        body = {"AppID": self._channel.app_id, "AppSecret": self._channel.app_secret}
        url = f"{self._channel.api_url}/callback/ws/endpoint"
        return _read(await self.session.request("POST", url, body), reply, "data")

    @asynccontextmanager
    async def download(self, handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """A `Download`. It tries once more after a stale token or a rate limit."""
        if handle == NOT_A_FILE:
            raise ClawError("it is a folder, or has no content; send each file by itself")
        for is_last_try in (False, True):
            token = await self._token.get()
            async with stream(f"{self._base}{MESSAGES}/{handle}", headers=_bearer(token)) as response:
                if _is_a_file(response):
                    yield response.aiter_raw()
                    return
                body = await anext(response.aiter_raw(MAX_REPLY_BYTES), b"")
            error = ApiError(response.status_code, _code_in(body) or 0, response.headers)
            if error.code == OUT_OF_QUOTA:
                self._note_quota(is_out=True)
                raise ClawError("the monthly quota of Feishu API calls is used up")
            if error.code in _NOT_SERVED:
                raise ClawError(f"Feishu does not give it out (code {error.code}); send the file by itself")
            if is_last_try or not (self._token.drop_if_stale(token, error) or error.retry_after):
                raise error
            await trio.sleep(error.retry_after or 0)

    async def _authorized(
        self, send: Callable[[dict[str, str]], Awaitable[Response]], reply: type[T], under: str
    ) -> T:
        """Make a call that needs the token. Only these count against the monthly quota."""

        async def request(token: str) -> T:
            return _read(await send(_bearer(token)), reply, under)

        try:
            answer = await self._token.use(request)
        except ApiError as error:
            if error.code == OUT_OF_QUOTA:
                self._note_quota(is_out=True)
            raise
        self._note_quota(is_out=False)
        return answer

    def _note_quota(self, *, is_out: bool) -> None:
        if is_out and not self.is_out_of_quota:
            log.error("monthly quota used up", account=self._channel.account, reason=Public(QUOTA_ADVICE))
        elif self.is_out_of_quota and not is_out:
            log.info("monthly quota renewed", account=self._channel.account)
        self.is_out_of_quota = is_out

    async def _new_token(self) -> tuple[str, float]:
        body = {"app_id": self._channel.app_id, "app_secret": self._channel.app_secret}
        url = f"{self._base}/auth/v3/tenant_access_token/internal"
        response = await self.session.request("POST", url, body)
        try:
            token = _read(response, _Token, "")
        except ApiError as error:
            raise NoToken(error.status, error.code, response.headers) from None
        return token.tenant_access_token, token.expire


def message_path(message_id: str) -> str:
    return f"{MESSAGES}/{quote(message_id, safe='')}"


def _is_stale_token(error: ChatApiError) -> bool:
    return isinstance(error, ApiError) and error.code in STALE_TOKEN


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def _is_a_file(response: httpx.Response) -> bool:
    """An error may come under 200 too. A JSON file differs from one by being an attachment."""
    is_json = response.headers.get("content-type", "").startswith("application/json")
    return response.status_code == httpx.codes.OK and (
        not is_json or "content-disposition" in response.headers
    )


def _code_in(body: bytes) -> int | None:
    try:
        return msgspec.json.decode(body, type=_Outcome).code
    except (ValueError, RecursionError):
        return None


def _read(response: Response, reply: type[T], under: str) -> T:
    code = _code_in(response.body)
    if code or response.status != httpx.codes.OK:
        raise ApiError(response.status, code or 0, response.headers)
    if code is not None:
        with suppress(ValueError, RecursionError):
            answer = msgspec.json.decode(response.body)
            return msgspec.convert((answer.get(under) or {}) if under else answer, reply)
    raise NetError("the answer was not one of Feishu's")


def _retry_after(status: int, code: int, headers: Mapping[str, str]) -> float | None:
    """How long a limit asks us to wait. None for another error, and for a 429 that gives no hint."""
    if code == OUT_OF_QUOTA:
        return QUOTA_WAIT
    if status != 429 and code not in THROTTLED:
        return None
    with suppress(ValueError):
        if 0 < (seconds := float(headers.get("x-ogw-ratelimit-reset", ""))) < math.inf:
            return min(seconds, MAX_WAIT)
    return USUAL_WAIT if code in THROTTLED else None
