"""Calls to Discord's HTTP API, within its rate limits. No error quotes an address or the server's text."""

import re
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import TypeVar

import msgspec
import trio

from claw import __version__
from claw.config.channels import Channel
from claw.core.link import SendLater, SendRefused, SendScreened
from claw.core.recent import Recent
from claw.links.discord import wire
from claw.links.rate_limits import RateLimits, Route
from claw.links.sender import ChatApiError, ignoring_final_errors
from claw.links.session import HttpSession, download
from claw.net.errors import NetError
from claw.net.http import Response, Upload

TIMEOUT = 20.0  # seconds
PATIENCE = 6.0  # seconds that a call itself waits for a rate limit; it leaves a longer wait to its caller
MAX_REPLY_BYTES = 8 * 2**20  # a hundred long messages and their quotes
PER_SECOND = 45  # requests on all routes together; Discord takes 50
_AGENT = {"User-Agent": f"DiscordBot (claw, {__version__})"}  # any other form may be blocked
_TOO_MANY_EDITS, _THREAD_EXISTS, _MODERATED = 30046, 160004, 200000
_AS_STATUS = {40005: 413, 50013: 403}  # too large, and not permitted; claw has a notice for each status
_FROM_PROXY = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.TOO_MANY_REQUESTS)  # may come without JSON

T = TypeVar("T")
download_file = partial(download, headers=_AGENT)


class _Refusal(msgspec.Struct, frozen=True):
    """The body of an error."""

    message: str
    code: int = 0
    retry_after: float | None = None
    is_global: bool = msgspec.field(name="global", default=False)


class ApiError(ChatApiError):
    """An error that Discord answered with. Its own `code` says more than the status, where it gives one."""

    def __init__(self, status: int, code: int = 0, retry_after: float | None = None) -> None:
        super().__init__(f"Discord answered with error {code or status}")
        self.status = status
        self.code = code
        self.retry_after = retry_after

    @property
    def is_bad_token(self) -> bool:
        return self.status == HTTPStatus.UNAUTHORIZED

    def for_outbox(self) -> SendLater | SendRefused:
        if self.retry_after is not None:
            return SendLater(self.status, after=self.retry_after)
        if self.is_bad_token or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return SendLater()  # with no code the item is kept for good: for a new token, if need be
        if self.code == _MODERATED:
            return SendScreened(self.code)
        return SendRefused(_AS_STATUS.get(self.code, self.code or self.status))


class Api:
    """One bot's client. Every call raises `ApiError` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel) -> None:
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=TIMEOUT)
        self._url = f"{channel.api_url}/api/v10"
        self._headers = {**_AGENT, "Authorization": f"Bot {channel.token}"}
        self._limits = RateLimits(PER_SECOND)
        self._places = Recent[str, wire.Place]()
        self._roles = Recent[str, str]()  # the bot's own, by server

    async def call(
        self, method: str, path: str, result: type[T], body: object = None, file: Upload | None = None
    ) -> T:
        # Each channel and each server has limits of its own. Its id is the first in the path.
        route = Route(method + re.sub("[0-9]+", "", path), "".join(re.findall("[0-9]+", path)[:1]))
        deadline = trio.current_time() + PATIENCE
        while not (wait := await self._limits.take(route, deadline)):
            response = await self._request(method, self._url + path, body, file)
            self._limits.learn(route, response.headers)
            if response.status < HTTPStatus.MULTIPLE_CHOICES:
                return response.json(result)
            refusal = response.json_or_none(_Refusal)
            code = refusal.code if refusal else 0
            if not (refusal or response.status in _FROM_PROXY):
                raise NetError(f"the answer, with status {response.status}, is not Discord's")
            if response.status != HTTPStatus.TOO_MANY_REQUESTS or code == _TOO_MANY_EDITS:
                raise ApiError(response.status, code)
            # One that is not Discord's own comes from the firewall in front, which has shut out all routes.
            held = route if refusal and not refusal.is_global else None
            asked = refusal.retry_after if refusal else None
            self._limits.hold(held, response.retry_after if asked is None else asked)
        raise ApiError(HTTPStatus.TOO_MANY_REQUESTS.value, retry_after=wait)

    async def application(self) -> wire.Application:
        return await self.call("GET", "/oauth2/applications/@me", wire.Application)

    async def message(self, channel: str, message: str) -> wire.Post:
        return await self.call("GET", f"/channels/{channel}/messages/{message}", wire.Post)

    async def place(self, channel: str) -> wire.Place:
        if channel not in self._places:
            self._places[channel] = await self.call("GET", f"/channels/{channel}", wire.Place)
        return self._places[channel]

    async def role_of(self, bot: str, server: str) -> str:
        if server not in self._roles:
            with ignoring_final_errors():
                roles = await self.call("GET", f"/guilds/{server}/roles", list[wire.Role])
                self._roles[server] = next((each.id for each in roles if each.tags.get("bot_id") == bot), "")
        return self._roles.get(server, "")

    async def open_thread(self, channel: str, message: str, name: str) -> bool:
        """Whether the message now has a thread."""
        try:
            await self.call("POST", f"/channels/{channel}/messages/{message}/threads", object, {"name": name})
        except ApiError as error:
            return error.code == _THREAD_EXISTS
        return True

    async def open_private_chat(self, user: str) -> wire.Place:
        """The same channel each time. The user sees nothing of it until there is a message."""
        return await self.call("POST", "/users/@me/channels", wire.Place, {"recipient_id": user})

    async def answer_press(self, press: wire.Press) -> None:
        """The app shows an error unless this comes within 3 s, so it waits for no rate limit."""
        url = f"{self._url}/interactions/{press.id}/{press.token}/callback"
        with suppress(NetError):
            await self.session.request("POST", url, {"type": 6}, headers=_AGENT)

    async def _request(self, method: str, url: str, body: object, file: Upload | None) -> Response:
        if file:
            form = {"payload_json": msgspec.json.encode(body).decode()}
            return await self.session.upload(url, form, {"files[0]": file}, headers=self._headers)
        if body is None:  # Discord refuses an empty body that claims to be JSON
            return await self.session.send(method, url, headers=self._headers)
        return await self.session.request(method, url, body, headers=self._headers)
