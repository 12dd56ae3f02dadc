"""Feishu's HTTP API, and the tenant token that it wants. Calls raise `ApiError` or `NetError`."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import httpx
import msgspec
import trio
from msgspec import Struct

from claw.config.channels import Channel
from claw.links.feishu.codes import STALE_TOKEN, ApiError, NoToken
from claw.net.errors import NetError
from claw.net.http import Response, Upload, open_client, request, stream

RENEW_EARLY = 600.0  # seconds
MAX_REPLY_BYTES = 2**20  # a reply repeats the message, which holds 150 KB at most
UPLOAD_TIMEOUT = 300.0
MESSAGES = "/im/v1/messages"
_JSON = {"Content-Type": "application/json; charset=utf-8"}

T = TypeVar("T")


class _Outcome(Struct):
    code: int


class _Token(Struct):
    tenant_access_token: str
    expire: float


class Api:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._base = f"{channel.api_url}/open-apis"
        self._client: httpx.AsyncClient | None = None
        self._token = ""
        self._renew_at = 0.0  # by the wall clock, which runs on while a laptop sleeps
        self._renewing = trio.Lock()
        self._clock_lag = 0.0

    def now(self) -> float:
        """Unix seconds by Feishu's clock."""
        return time.time() + self._clock_lag

    @asynccontextmanager
    async def keeping_connections(self) -> AsyncIterator[None]:
        async with open_client(timeout=None) as self._client:
            try:
                yield
            finally:
                self._client = None

    async def call(
        self, method: str, path: str, body: object = None, *, reply: type[T], under: str = "data"
    ) -> T:
        """`under` names the field of the answer that holds the `reply`."""
        content = None if body is None else msgspec.json.encode(body)
        return await self._authorized(
            lambda bearer: self._request(method, self._base + path, headers=bearer | _JSON, body=content),
            reply,
            under,
        )

    async def upload(self, path: str, form: Mapping[str, str], files: Mapping[str, Upload]) -> dict[str, Any]:
        return await self._authorized(
            lambda bearer: self._request(
                "POST", self._base + path, headers=bearer, form=form, files=files, timeout=UPLOAD_TIMEOUT
            ),
            dict[str, Any],
            "data",
        )

    async def find_endpoint(self, reply: type[T]) -> T:
        body = msgspec.json.encode({"AppID": self._channel.app_id, "AppSecret": self._channel.app_secret})
        url = f"{self._channel.api_url}/callback/ws/endpoint"
        return _read(await self._request("POST", url, headers=_JSON, body=body), reply, "data")

    @asynccontextmanager
    async def download(self, handle: str) -> AsyncIterator[AsyncIterator[bytes]]:
        for is_last_try in (False, True):
            token = await self._fresh_token()
            async with stream(f"{self._base}{MESSAGES}/{handle}", headers=_bearer(token)) as response:
                if _is_a_file(response):
                    yield response.aiter_raw()
                    return
                body = await anext(response.aiter_raw(MAX_REPLY_BYTES), b"")
            error = ApiError(response.status_code, _code_in(body) or 0, response.headers)
            if is_last_try or not (self._drop_if_stale(token, error) or error.after):
                raise error
            await trio.sleep(error.after or 0)

    async def _authorized(
        self, send: Callable[[dict[str, str]], Awaitable[Response]], reply: type[T], under: str
    ) -> T:
        token = await self._fresh_token()
        try:
            return _read(await send(_bearer(token)), reply, under)
        except ApiError as error:
            if not self._drop_if_stale(token, error):
                raise
        return _read(await send(_bearer(await self._fresh_token())), reply, under)

    def _drop_if_stale(self, token: str, error: ApiError) -> bool:
        if error.code in STALE_TOKEN and token == self._token:  # or another call has renewed it already
            self._renew_at = 0.0
        return error.code in STALE_TOKEN

    async def _fresh_token(self) -> str:
        async with self._renewing:
            if time.time() >= self._renew_at:
                await self._renew()
            return self._token

    async def _renew(self) -> None:
        body = msgspec.json.encode({"app_id": self._channel.app_id, "app_secret": self._channel.app_secret})
        url = f"{self._base}/auth/v3/tenant_access_token/internal"
        response = await self._request("POST", url, headers=_JSON, body=body)
        try:
            token = _read(response, _Token, "")
        except ApiError as error:
            raise NoToken(error.status, error.code, response.headers) from None
        self._token = token.tenant_access_token
        self._renew_at = time.time() + max(token.expire - RENEW_EARLY, 0)

    async def _request(self, method: str, url: str, **options: Any) -> Response:
        response = await request(method, url, max_bytes=MAX_REPLY_BYTES, client=self._client, **options)
        if (date := response.date) is not None:
            self._clock_lag = date - time.time()
        return response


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
