"""Calls to DingTalk's HTTP APIs: the access token, the errors, and files in both directions."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from claw.config.channels import Channel
from claw.core.link import SendLater, SendRefused, SendScreened, SendTooLong
from claw.links.dingtalk.kind import DINGTALK
from claw.links.rest import Json, field
from claw.links.scanning import is_trusted, scan_server
from claw.links.sender import ChatApiError, patiently
from claw.links.session import HttpSession, download, url_encoded
from claw.links.tokens import AccessToken
from claw.net.errors import NetError
from claw.net.http import Response, Upload

TIMEOUT = 20.0  # seconds
THROTTLE_WAIT = 5.0  # seconds; DingTalk names no wait
MAX_REPLY_BYTES = 256 * 1024
DOMAINS = ("dingtalk.com",)
_FILE_DOMAINS = (*DOMAINS, "aliyuncs.com", "alicdn.com")

# The newer API names its errors. The older one, which has the webhooks and uploads, numbers them.
_BAD_CREDENTIALS = re.compile("(?i)invalid.?Client.*|authFailed")
_STALE_TOKEN = re.compile("InvalidAuthentication|40001|40014|42001")
_TOO_FAST = re.compile(r".*(QpsLimit.*|too\.?[fF]ast)|88|90002|90018|130101|410100|660026")
_OUT_OF_QUOTA = re.compile(r".*ApiCountLimit.*|20001|90020")
_TOO_LONG = re.compile(r".*[tT]ooLong|460101")
_SCREENED = re.compile(r".*forbidden\.content|43010[1-4]")


class ApiError(ChatApiError):
    """An error that DingTalk answered with. Its message is left out, since that may quote the request."""

    def __init__(self, code: str, status: int = HTTPStatus.OK) -> None:
        self.code = code if re.fullmatch(r"[\w.-]{1,80}", code, re.ASCII) else str(status)
        self.status = status
        self.lacks_permission = self.code.endswith("PermissionDenied")
        self.is_out_of_quota = bool(_OUT_OF_QUOTA.fullmatch(self.code))
        self.is_stale_token = status == HTTPStatus.UNAUTHORIZED or bool(_STALE_TOKEN.fullmatch(self.code))
        if self.is_out_of_quota:
            super().__init__("DingTalk's quota for this month is used up, and an admin can buy more")
        elif self.lacks_permission:
            super().__init__("DingTalk wants a permission for the app, which claw doctor names")
        else:
            super().__init__(f"DingTalk answered with the error {self.code}")

    @property
    def is_bad_token(self) -> bool:
        return bool(_BAD_CREDENTIALS.fullmatch(self.code))

    @property
    def is_blocked_route(self) -> bool:
        """Whether it is a refusal that names no fault of the message, which another way may yet take."""
        return type(self.for_outbox()) is SendRefused and not self.code.startswith("invalidParameter.msg")

    def for_outbox(self) -> SendLater | SendRefused:
        number = int(self.code) if self.code.isdecimal() else self.status
        if self.status == HTTPStatus.TOO_MANY_REQUESTS or _TOO_FAST.fullmatch(self.code):
            return SendLater(number, after=THROTTLE_WAIT, is_unsent=True)
        is_outage = self.status >= HTTPStatus.INTERNAL_SERVER_ERROR or self.code == "-1"
        if is_outage or self.is_bad_token or self.is_stale_token:
            return SendLater()  # with no code the item is kept for good: for a new secret, if need be
        if self.is_out_of_quota:  # by its own number, the user would be told to try a smaller file
            return SendRefused(HTTPStatus.FORBIDDEN)
        if _TOO_LONG.fullmatch(self.code):
            return SendTooLong(number)
        return SendScreened(number) if _SCREENED.fullmatch(self.code) else SendRefused(number)


def _read(response: Response) -> Json:
    """A response's JSON, or its error, which may come under status 200."""
    reply = response.json_or_none(Json)
    if reply is None and response.status != HTTPStatus.TOO_MANY_REQUESTS:
        raise NetError(f"the answer, with status {response.status}, is not DingTalk's")
    if reply is None or response.status != HTTPStatus.OK or reply.get("errcode") not in (None, 0, "0"):
        raise ApiError(str((reply or {}).get("errcode") or field(reply, "code", kind=str)), response.status)
    return reply


class Api:
    """One app's client. Every call raises `ApiError` or `NetError`, in bounded time."""

    def __init__(self, channel: Channel) -> None:
        self.session = HttpSession(max_reply_bytes=MAX_REPLY_BYTES, timeout=TIMEOUT)
        self.channel = channel
        self.older_url = scan_server(DINGTALK, channel, "https://oapi.dingtalk.com")
        self.robot_code = channel.app_id  # an older app's differs, as its first message tells
        self.obstacle: ApiError | None = None  # the missing permission or quota that the last robot call met
        self.token = AccessToken(self._new_token, lambda e: isinstance(e, ApiError) and e.is_stale_token)

    async def post(self, url: str, body: Json) -> Json:
        """A call that takes no token."""
        return _read(await self.session.request("POST", url, body))

    async def call(self, method: str, path: str, **body: object) -> Json:
        async def request(token: str) -> Json:
            url, headers = f"{self.channel.api_url}/v1.0/{path}", {"x-acs-dingtalk-access-token": token}
            return _read(await self.session.request(method, url, body, headers=headers))

        return await self.token.use(request)

    async def call_robot(self, path: str, **body: object) -> Json:
        """A call in the robot's name. All of these need the same permission, and share the month's quota."""
        try:
            reply = await self.call("POST", f"robot/{path}", robotCode=self.robot_code, **body)
        except ApiError as error:
            if error.lacks_permission or error.is_out_of_quota:
                self.obstacle = error
            raise
        self.obstacle = None
        return reply

    async def upload(self, kind: str, upload: Upload) -> str:
        """Return the file's media id."""

        async def request(token: str) -> Json:
            url = f"{self.older_url}/media/upload?{url_encoded({'access_token': token})}"
            return _read(await self.session.upload(url, {"type": kind}, {"media": upload}))

        return field(await self.token.use(request), "media_id", kind=str)

    @asynccontextmanager
    async def download(self, code: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """A `Download`. DingTalk often names a plain HTTP address, whose server also speaks HTTPS."""
        reply = await patiently(lambda: self.call_robot("messageFiles/download", downloadCode=code))
        given = field(reply, "downloadUrl", kind=str)
        forms = given, re.sub("^http:", "https:", given)
        if not (url := next((each for each in forms if is_trusted(each, self.channel, _FILE_DOMAINS)), "")):
            raise NetError("it is not stored at DingTalk")
        async with download(url, {}) as chunks:
            yield chunks

    async def _new_token(self) -> tuple[str, float]:
        credentials = {"appKey": self.channel.app_id, "appSecret": self.channel.app_secret}
        reply = await self.post(f"{self.channel.api_url}/v1.0/oauth2/accessToken", credentials)
        return field(reply, "accessToken", kind=str), field(reply, "expireIn", kind=int)
