"""HTTP: the headers that every request needs, and the way to each method."""

import json
import re
import secrets
from base64 import b64decode
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

import trio

from tests.fakes.http_requests import BreakableServer
from tests.fakes.wechat.login import Login
from tests.fakes.wechat.methods import Methods
from tests.fakes.wechat.state import STALE_TOKEN, Call, Fault, Refusal, Violation, require

CDN = ("upload", "download")
LOGIN = ("get_bot_qrcode", "get_qrcode_status")
BY_GET = ("download", "get_qrcode_status")
PRODUCT = r"[\w.-]{1,32}/[\w.+-]{1,32}( \([ -'*-~]{1,64}\))?"
BOT_AGENT = re.compile(f"OpenClaw|{PRODUCT}( {PRODUCT})*", re.ASCII)


def check_headers(method, headers):
    if method in CDN or method in LOGIN:
        require("authorization" not in headers, "the token was sent where none is needed")
    if method == "upload":
        require(headers["content-type"] == "application/octet-stream", "not sent as plain bytes")
    if method in CDN:
        return
    require(headers["ilink-app-id"] == "bot", "iLink-App-Id is not `bot`")
    require(0 < int(headers["ilink-app-clientversion"]) < 2**24, "a bad iLink-App-ClientVersion")
    if method not in BY_GET:
        require(headers["content-type"].startswith("application/json"), "not sent as JSON")
        require(headers["authorizationtype"] == "ilink_bot_token", "a bad AuthorizationType")
        require(0 <= int(b64decode(headers["x-wechat-uin"], validate=True)) < 2**32, "a bad X-WECHAT-UIN")


def as_json(answer):
    # Policy: the type does not say that it is JSON, since Tencent's client never looks.
    return 200, [("content-type", "application/octet-stream")], json.dumps(answer).encode()


def as_failure(method, refusal):
    if refusal.status != 200 or method in CDN:
        return 400 if refusal.status == 200 else refusal.status, [("x-error-message", "refused")], b""
    return as_json({"errcode" if refusal.code == STALE_TOKEN else "ret": refusal.code, "errmsg": refusal.why})


class WeChat(Methods, Login, BreakableServer):
    """The whole fake WeChat, on one port."""

    def __post_init__(self):
        super().__post_init__()
        BreakableServer.__init__(self)

    @property
    def polling(self):
        """Whether a long poll is waiting that would be answered."""
        return self._poller in self._connections - self._silenced

    async def wait_online(self):
        await self.until(lambda: self.polling)

    def revoke(self):
        """Replace the bot, as a scan on another machine does. The next scan here gives the new id and token.

        Policy: the old bot's cursors and context tokens are of no use to the new one.
        """
        self.token = f"{secrets.token_hex(6)}@im.bot:{secrets.token_hex(17)}"
        self._allowances.clear()
        self.cut()

    def _on_close(self, connection):
        self._wake()

    async def _answer(self, connection, request, body):
        url = urlsplit(request.target.decode())
        method = url.path.rpartition("/c2c/")[2].removeprefix("/ilink/bot/")
        headers = {name.decode(): value.decode() for name, value in request.headers}
        self.calls.append(call := Call(method, dict(parse_qsl(url.query)), trio.current_time()))
        fault = Fault(method)
        try:
            try:
                require(url.path == ("/c2c/" if method in CDN else "/ilink/bot/") + method, "an unknown path")
                require(request.method == (b"GET" if method in BY_GET else b"POST"), "the wrong HTTP method")
                check_headers(method, headers)
                if method not in CDN + BY_GET:
                    call.params |= json.loads(body)
                if method not in CDN + LOGIN:
                    self._authenticate(headers, call.params["base_info"])
                fault = self._fault_for(method, call.params.get("msg", call.params).get("to_user_id"))
                if fault.refusal:
                    raise fault.refusal
                answer = await self._serve(connection, call, body, fault)
            except (ValueError, KeyError, TypeError) as error:
                raise Violation(f"an unreadable request: {error!r}") from None
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{method}: {refusal.why}")
            call.code = refusal.code if refusal.status == 200 else refusal.status
            answer = as_failure(method, refusal)
        self._wake()
        return None if fault.loses_answer else answer

    def _authenticate(self, headers, base_info):
        version = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)(/.+)?", base_info["channel_version"])
        require(version, "channel_version does not begin with the plugin's version")
        require(BOT_AGENT.fullmatch(base_info["bot_agent"]), "bot_agent is not Name/Version")
        if headers["authorization"] != f"Bearer {self.token}":
            raise Refusal(STALE_TOKEN, "session timeout")
        if tuple(map(int, version.groups()[:3])) < self.oldest_version:
            raise Refusal(-1, "channel version too low")  # Policy: the code and the words

    async def _serve(self, connection, call, body, fault):
        match call.method:
            case "download":
                return 200, [("content-type", "application/octet-stream")], self._download(call.params)
            case "upload":
                return 200, [("x-encrypted-param", self._upload(call.params, body))], b""
            case "getupdates":
                return as_json(await self._getupdates(call.params, connection))
            case "get_qrcode_status":
                return as_json(await self._get_qrcode_status(call.params))
            case "sendmessage":
                return as_json(self._sendmessage(call.params, fault.drops_message))
            case "get_bot_qrcode" | "getuploadurl" | "getconfig" | "sendtyping":
                return as_json(getattr(self, f"_{call.method}")(call.params))
            case "msg/notifystart" | "msg/notifystop":
                return as_json({"ret": 0})
        raise Violation("the fake has no such method", status=404)


@asynccontextmanager
async def open_wechat(**settings):
    """Serve a `WeChat` on a free port of 127.0.0.1 for the length of the block."""
    wechat = WeChat(**settings)
    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        wechat.url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        await nursery.start(trio.serve_listeners, wechat.serve, listeners)
        yield wechat
        nursery.cancel_scope.cancel()
