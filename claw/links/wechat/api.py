"""WeChat's bot API: the form of every request, and what its errors mean."""

import base64
import math
import secrets
from http import HTTPStatus

import msgspec

from claw import __version__
from claw.config.channels import Channel
from claw.core.link import SendHeld, SendLater, SendRefused
from claw.core.surrogates import SurrogateMender
from claw.links.rest import Json, field
from claw.links.scanning import is_trusted
from claw.links.sender import ChatApiError
from claw.links.session import HttpSession, url_encoded
from claw.links.wechat.kind import WECHAT, WeChatOptions
from claw.net.errors import NetError
from claw.net.http import Response
from claw.texts import Phrase
from claw.texts import wechat as say

TIMEOUT = 20.0  # seconds
CONNECT_TIMEOUT = 10.0  # shorter, so that a send is known to have failed before it began
MAX_REPLY_BYTES = 8 * 2**20
DOMAINS = ("weixin.qq.com", "wechat.com")
BLOCKED, STALE_TOKEN = -2, -14

_CDN = "https://novac2c.cdn.weixin.qq.com"


class ApiError(ChatApiError):
    """A refusal. Its `code` is WeChat's own, or else the HTTP status."""

    def __init__(self, code: int, reason: str = "") -> None:
        super().__init__(f"WeChat answered with error {code}")
        self.code = code
        self.is_about_version = "version" in reason.lower()  # no code is documented for that

    @property
    def is_bad_token(self) -> bool:
        return self.code in (STALE_TOKEN, HTTPStatus.UNAUTHORIZED)

    def explained(self, account: str) -> Phrase:
        """What it means for the account's connection, and what to do."""
        if self.is_bad_token:
            return say.STALE_TOKEN
        why = say.UNAVAILABLE if self.code in range(500, 600) else say.REFUSED
        return why.filled(code=self.code, account=account.replace(":", "."))

    def for_outbox(self) -> SendLater | SendRefused:
        # A send is also called stale when only the chat's context token is, which a new message mends.
        if self.code == BLOCKED or self.is_bad_token:
            return SendHeld(self.code)
        if self.code == HTTPStatus.TOO_MANY_REQUESTS:
            return SendLater(is_unsent=True)
        if self.code in range(500, 600):  # a gateway may have given up on a server that went on to send
            return SendLater(is_unsent=self.code == HTTPStatus.SERVICE_UNAVAILABLE)
        return SendLater(self.code, is_unsent=True)


class Api:
    """One account's client. Its calls raise `ApiError` or `NetError`."""

    def __init__(self, channel: Channel) -> None:
        assert isinstance(channel.options, WeChatOptions)
        self.options = channel.options
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=TIMEOUT)
        self._channel = channel
        # A scan may give an account another of Tencent's hosts. Any other server stands in for them all.
        is_tencents = is_trusted(channel.api_url, WECHAT.channel("", {}), DOMAINS)
        self.scan_server = WECHAT.default_url if is_tencents else channel.api_url
        self.cdn = f"{_CDN if is_tencents else channel.api_url}/c2c"

    def trusts(self, url: str) -> bool:
        """Whether an address that WeChat has named may be followed."""
        return is_trusted(url, self._channel, DOMAINS)

    async def call(self, method: str, body: Json, *, timeout: float | None = None) -> Json:
        """A call with the bot's token."""
        about = {
            "channel_version": f"{self.options.client_version}/claw-{__version__}",
            "bot_agent": f"claw/{__version__}",
        }
        token = {"Authorization": f"Bearer {self._channel.token}"}
        return await self._post(self._channel.api_url, method, body | {"base_info": about}, token, timeout)

    async def new_qr_code(self) -> Json:
        """It names no token that claw holds. WeChat would answer a scan with "already bound", and no more."""
        return await self._post(self.scan_server, "get_bot_qrcode?bot_type=3", {"local_token_list": []}, {})

    async def qr_code_status(self, server: str, code: str, digits: str) -> Json:
        """The server holds it until there is news, so the caller bounds the time."""
        url = f"{server}/ilink/bot/get_qrcode_status?{url_encoded({'qrcode': code, 'verify_code': digits})}"
        return _read(await self.session.send("GET", url, headers=self._app_headers(), timeout=math.inf))

    async def _post(
        self, server: str, method: str, body: Json, headers: dict[str, str], timeout: float | None = None
    ) -> Json:
        usual = {
            "Content-Type": "application/json",
            "AuthorizationType": "ilink_bot_token",
            "X-WECHAT-UIN": base64.b64encode(b"%d" % secrets.randbits(32)).decode(),
        }
        response = await self.session.send(
            "POST",
            f"{server}/ilink/bot/{method}",
            headers=usual | self._app_headers() | headers,
            body=msgspec.json.encode(body),
            timeout=timeout or TIMEOUT,
            connect_timeout=CONNECT_TIMEOUT,
        )
        return _read(response)

    def _app_headers(self) -> dict[str, str]:
        packed = bytes(int(part) % 256 for part in self.options.client_version.split("."))
        return {"iLink-App-Id": "bot", "iLink-App-ClientVersion": str(int.from_bytes(packed))}


def _read(response: Response) -> Json:
    if response.status != HTTPStatus.OK:
        raise ApiError(response.status)
    try:
        # Half a character in one message must not make the whole answer unreadable, at every poll.
        body = response.body.decode(errors="replace").encode()
        answer = msgspec.json.decode(SurrogateMender().mend(body), type=Json)
    except (ValueError, RecursionError):
        raise NetError("the answer is not WeChat's") from None
    codes = [field(answer, name, kind=int) for name in ("errcode", "ret")]
    if any(codes):
        code = STALE_TOKEN if STALE_TOKEN in codes else codes[1] or codes[0]
        raise ApiError(code, field(answer, "errmsg", kind=str))
    return answer
