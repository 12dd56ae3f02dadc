"""HTTP: the API's authentication, rate limits and faults, and the host of attachments."""

import json
import re
import time
from contextlib import asynccontextmanager, suppress
from email.utils import formatdate
from functools import partial
from urllib.parse import parse_qsl, unquote, urlsplit

import h11
import trio

from tests.fakes.discord.api import ROUTES, Api
from tests.fakes.discord.bodies import read_body
from tests.fakes.discord.state import MIB, Call, Refusal, Violation, too_fast
from tests.fakes.http_requests import read_request

GLOBAL_LIMIT = 50  # calls a second


class Discord(Api):
    """The whole fake Discord."""

    def __post_init__(self):
        super().__post_init__()
        self._buckets = {}  # (route, channel) -> the calls that are left, and when it fills again

    async def _serve_http(self, answer, stream):
        wire = h11.Connection(h11.SERVER)
        with suppress(trio.BrokenResourceError, h11.RemoteProtocolError):
            while True:
                request, body = await read_request(stream, wire)
                if request is None:
                    return
                headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
                url = urlsplit(request.target.decode())
                reply = self.reachable and await answer(request.method.decode(), url, headers, body)
                self._wake()
                if not reply:
                    return
                status, headers, content = reply
                length = [] if status == 204 else [("content-length", str(len(content)))]
                response = h11.Response(status_code=status, headers=[*headers.items(), *length])
                await stream.send_all(
                    b"".join(map(wire.send, (response, h11.Data(content), h11.EndOfMessage())))
                )
                if wire.our_state is not h11.DONE:
                    return
                wire.start_next_cycle()

    async def _answer_download(self, method, url, headers, body):
        self.calls.append(call := Call("download", None, {}, trio.current_time(), 404))
        if "authorization" in headers:
            self.violations.append("download: the token was sent to the host of attachments")
        if fault := self._fault_for(call):
            call.status = fault.refusal and fault.refusal.status
            return fault.refusal and (call.status, {}, b"")
        for message in self.messages.values():
            holder = message.forwarded or message
            for file in () if message.deleted else holder.files:
                if self.attachment_json(holder, file)["url"] == self.files_url + url.geturl():
                    call.status = 200
                    return 200, {"content-type": "application/octet-stream"}, file.content
        return 404, {"content-type": "text/plain"}, b"This content is no longer available."

    async def _answer_api(self, method, url, headers, body):
        line = f"{method} {url.path}"
        matches = (
            (name, re.fullmatch(each.replace(" ", " /api/v10"), line)) for name, each in ROUTES.items()
        )
        route, found = next((match for match in matches if match[1]), (line, None))
        ids = {name: unquote(value) for name, value in found.groupdict().items()} if found else {}
        self.calls.append(
            call := Call(route, ids.get("channel"), dict(parse_qsl(url.query)), trio.current_time())
        )
        extra, fault = {"via": "1.1 google", "date": formatdate(usegmt=True)}, None
        try:
            self._admit(call, headers, len(body))
            try:
                params, files = read_body(headers.get("content-type", ""), body) if body else ({}, [])
                call.params |= params
                self._wake()
                while route in self.held_routes:
                    await self._changed.wait()
                if (fault := self._fault_for(call)) and fault.refusal:
                    raise fault.refusal
                self._spend(call, extra)
                result = getattr(self, f"_on_{route}")(call, **ids, **({"files": files} if files else {}))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise Violation(f"an unreadable request: {error!r}") from None
            call.status = 204 if result is None else 200
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{route}: {refusal.why}")
            call.status, result, extra = refusal.status, refusal.body, extra | refusal.headers
        if fault and not fault.refusal:
            return None
        if call.status == 204:
            return 204, extra, b""
        if call.status >= 502:  # from the proxy in front of the API
            return call.status, {"content-type": "text/html"}, b"<html>Bad gateway</html>"
        return call.status, extra | {"content-type": "application/json"}, json.dumps(result).encode()

    def _admit(self, call, headers, size):
        if call.route == "callback":
            return  # its address is its key, and discord.py sends it without the bot's headers
        if not re.match(r"DiscordBot \(\S+,? \S+\)", headers.get("user-agent", "")):
            raise Violation("the User-Agent must be DiscordBot (url, version)", 403, 40333)
        if call.route not in ROUTES:
            raise Violation("404: Not Found", 404, 0)
        if headers.get("authorization") != f"Bot {self.token}":
            raise Refusal(401, 0, "401: Unauthorized")
        if size > 25 * MIB:
            raise Refusal(413, 40005, "Request entity too large")

    def _spend(self, call, headers):
        """Count a call against its limits, and put what is left in the headers."""
        if not self.rate_limit or call.route == "callback":
            return
        now, (limit, period) = trio.current_time(), self.rate_limit
        if len(self.calls) > GLOBAL_LIMIT and now - self.calls[-GLOBAL_LIMIT - 1].at < 1:
            raise too_fast(1.0, "global")
        left, fills = self._buckets.get((call.route, call.channel), (0, now))
        if now >= fills:
            left, fills = limit, now + period
        self._buckets[call.route, call.channel] = max(left - 1, 0), fills
        wait = int((fills - now) * 1000 + 1) / 1000
        headers |= {
            "x-ratelimit-bucket": call.route.encode().hex(),  # the same in every channel
            "x-ratelimit-limit": str(limit),
            "x-ratelimit-remaining": str(max(left - 1, 0)),
            "x-ratelimit-reset": f"{time.time() + wait:.3f}",
            "x-ratelimit-reset-after": str(wait),
        }
        if not left:
            raise too_fast(wait, "user")


@asynccontextmanager
async def open_discord(**settings):
    """Serve a `Discord` on free ports of 127.0.0.1 for the length of the block. See `State` for settings."""
    discord = Discord(**settings)
    async with trio.open_nursery() as nursery:

        async def listen(scheme, handler):
            [listener] = await nursery.start(partial(trio.serve_tcp, handler, 0, host="127.0.0.1"))
            return f"{scheme}://127.0.0.1:{listener.socket.getsockname()[1]}"

        discord.url = await listen("http", partial(discord._serve_http, discord._answer_api))
        discord.files_url = await listen("http", partial(discord._serve_http, discord._answer_download))
        discord.gateway_url = await listen("ws", discord._serve_gateway)
        discord.resume_url = await listen("ws", partial(discord._serve_gateway, is_for_resuming=True))
        yield discord
        nursery.cancel_scope.cancel()
