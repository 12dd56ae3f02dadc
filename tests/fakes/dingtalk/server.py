"""HTTP: the routes, and the checks of token, permission, quota and rate that come before each call."""

import json
import math
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import h11
import trio

from tests.fakes.dingtalk.cards import Cards
from tests.fakes.dingtalk.scan import Scanning
from tests.fakes.dingtalk.state import (
    CARD_PERMISSION,
    SEND_PERMISSION,
    STREAM_PERMISSION,
    Call,
    Refusal,
    Violation,
    covers,
    require,
)
from tests.fakes.http_requests import read_request, serve_requests
from tests.fakes.telegram.server import form_parts

TOKEN_HEADER = "x-acs-dingtalk-access-token"
CALLS_PER_SECOND = 20  # for each API
WEBHOOK_TOO_FAST, API_TOO_FAST = 130101, "Forbidden.AccessDenied.QpsLimitForAppkeyAndApi"


class Route(NamedTuple):
    """One address of the API. Only one that needs a permission takes a token in its header."""

    method: str
    permission: str | None = None


ROUTES = {
    "POST /v1.0/oauth2/accessToken": Route("token"),
    "POST /v1.0/gateway/connections/open": Route("open"),
    "POST /robot/sendBySession": Route("webhook"),
    "POST /v1.0/robot/oToMessages/batchSend": Route("direct", SEND_PERMISSION),
    "POST /v1.0/robot/groupMessages/send": Route("group", SEND_PERMISSION),
    "POST /v1.0/robot/otoMessages/batchRecall": Route("recall", SEND_PERMISSION),
    "POST /v1.0/robot/groupMessages/recall": Route("recall", SEND_PERMISSION),
    "POST /v1.0/robot/emotion/reply": Route("emotion", SEND_PERMISSION),
    "POST /v1.0/robot/emotion/recall": Route("emotion_recall", SEND_PERMISSION),
    "POST /v1.0/robot/messageFiles/download": Route("download_url", SEND_PERMISSION),
    "GET /ddmedia/file": Route("download"),
    "POST /media/upload": Route("upload"),
    "POST /v1.0/card/instances": Route("card_create", CARD_PERMISSION),
    "POST /v1.0/card/instances/deliver": Route("card_deliver", CARD_PERMISSION),
    "POST /v1.0/card/instances/createAndDeliver": Route("card_send", CARD_PERMISSION),
    "PUT /v1.0/card/instances": Route("card_update", CARD_PERMISSION),
    "PUT /v1.0/card/streaming": Route("card_stream", STREAM_PERMISSION),
    "POST /app/registration/init": Route("scan_init"),
    "POST /app/registration/begin": Route("scan_begin"),
    "POST /app/registration/poll": Route("scan_poll"),
}


def parameters(method, media_type, query, body):
    if method == "download":
        return query
    if method == "upload":
        return query | dict(form_parts(media_type, body))
    require(media_type.startswith("application/json"), "Missingbody", "the body must be JSON")
    return query | json.loads(body) | ({"size": len(body)} if method == "webhook" else {})


def too_fast(method):
    codes = {"webhook": WEBHOOK_TOO_FAST, "upload": 90018}
    return Refusal(codes.get(method, API_TOO_FAST), "too fast")


class DingTalk(Cards, Scanning):
    """The whole fake DingTalk, on one port."""

    def revoke(self):
        """Replace the secret, as the app's owner can."""
        self.client_secret += "new"
        self.expire_tokens()
        self.cut()

    async def _serve(self, stream):
        await serve_requests(stream, self._exchange, lambda: self.reachable)

    async def _exchange(self, stream, wire):
        request, body = await read_request(stream, wire)
        if request is None or not self.reachable:
            return False
        url = urlsplit(request.target.decode())
        query = dict(parse_qsl(url.query))
        if url.path == "/connect":
            await self._serve_socket(stream, request)
            return False
        headers = {name.decode(): value.decode() for name, value in request.headers}
        answer = await self._answer(f"{request.method.decode()} {url.path}", headers, query, body)
        self._wake()
        if answer is None:
            return False
        status, reply = answer
        is_file = isinstance(reply, bytes)
        content = reply if is_file else json.dumps(reply, ensure_ascii=False).encode()
        media_type = "application/octet-stream" if is_file else "application/json;charset=utf-8"
        headers = [("content-type", media_type), ("content-length", str(len(content)))]
        events = h11.Response(status_code=status, headers=headers), h11.Data(content), h11.EndOfMessage()
        await stream.send_all(b"".join(map(wire.send, events)))
        return wire.our_state is h11.DONE

    async def _answer(self, address, headers, query, body):
        """The status and the reply, or None to close the connection without one."""
        if not (route := ROUTES.get(address)):
            self.violations.append(f"a request for {address}")
            return 404, {"code": "InvalidAction.NotFound", "message": "Specified api is not found"}
        self.calls.append(call := Call(route.method, {}, trio.current_time()))
        try:
            try:
                call.params = parameters(route.method, headers.get("content-type", ""), query, body)
                reply = await self._call(route, call, headers.get(TOKEN_HEADER))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise Violation("invalidParameter", f"unreadable parameters: {error!r}") from None
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{route.method}: {refusal.message}")
            call.error = refusal.code
            return refusal.status, refusal.reply
        call.error = ""
        return None if reply is None else (200, reply)

    async def _call(self, route, call, token):
        call.chat = self._chat_of(call.params)
        self._wake()
        await self.until(lambda: not any(covers(each, call.method) for each in self.held_methods), math.inf)
        if route.permission:
            self._admit_to_api(route, token)
        else:
            require(token is None, "invalidParameter", "the access token was sent where it is not needed")
        if call.method == "upload":
            self._admit_upload(call.params.pop("access_token"))
        fault = self._fault_for(call)
        if isinstance(fault, Refusal):
            raise fault
        if fault == "throttle" or self._is_too_fast(call):
            self.throttled += 1
            if fault and call.method == "direct":  # the limit for one person is told under HTTP 200
                return {"invalidStaffIdList": [], "flowControlledStaffIdList": [call.chat]}
            raise too_fast(call.method)
        reply = getattr(self, f"_{call.method}")(**call.params)
        return None if fault == "lose" else reply

    def _chat_of(self, params):
        if webhook := self.webhooks.get(params.get("session")):
            return webhook.chat
        named = params.get("openConversationId") or params.get("openSpaceId", "").split(".", 2)[-1]
        return named or next(iter(params.get("userIds", ())), None)

    def _has_expired(self, token):
        require(token in self.tokens, "InvalidAuthentication", "no access token, or one that is unknown")
        return self.tokens[token] <= trio.current_time()

    def _admit_to_api(self, route, token):
        if self._has_expired(token):
            raise Refusal("InvalidAuthentication", "不合法的access_token")  # under HTTP 400, not 401
        if route.permission not in self.permissions:
            raise Refusal(
                "Forbidden.AccessDenied.AccessTokenPermissionDenied",
                f"应用尚未开通所需的权限：[{route.permission}]",
                accessdenieddetail={"requiredScopes": [route.permission]},
            )
        if self.api_quota_used_up:
            raise Refusal("Forbidden.AccessDenied.ApiCountLimitForOrg", "企业本月的API调用量已超过限制")

    def _admit_upload(self, token):
        if self._has_expired(token):
            raise Refusal(40014, "不合法的access_token")
        if self.api_quota_used_up:
            raise Refusal(90020, "企业本月的API调用量已超过限制")

    def _is_too_fast(self, call):
        recent = [each for each in self.calls[-200:] if each.method == call.method and each.at > call.at - 1]
        return self.rate_limits and len(recent) > CALLS_PER_SECOND


@asynccontextmanager
async def open_dingtalk(**settings):
    """Serve a `DingTalk` on a free port of 127.0.0.1 for the length of the block."""
    dingtalk = DingTalk(**settings)
    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        dingtalk.url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        await nursery.start(trio.serve_listeners, dingtalk._serve, listeners)
        nursery.start_soon(dingtalk._retry_messages)
        yield dingtalk
        nursery.cancel_scope.cancel()
