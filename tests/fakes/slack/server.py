"""HTTP: the Web API's conventions, and the addresses of files."""

import json
import math
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

import h11
import trio

from tests.fakes.http_requests import read_request, serve_requests
from tests.fakes.slack.methods import METHODS, Methods
from tests.fakes.slack.state import Call, Refusal, Violation
from tests.fakes.telegram.server import form_parts

# In a form, every other parameter is a string.
AS_JSON = {"blocks", "files", "limit", "length"}
FLAGS = {"inclusive", "mrkdwn", "link_names", "unfurl_links", "unfurl_media", "return_im"}
FLAGS |= {"include_locale", "exclude_archived"}
TRUTH = {"1": True, "true": True, "0": False, "false": False}
# The other methods do not read a JSON body.
TAKE_JSON = ("apps.", "auth.", "chat.", "reactions.", "conversations.open", "files.completeUploadExternal")
SIGN_IN_PAGE = (
    200,
    {"content-type": "text/html; charset=utf-8"},
    b"<!DOCTYPE html><title>Slack</title>Sign in",
)


def parameters(method, media_type, query, body):
    if media_type.startswith("application/json") and body:
        if not method.startswith(TAKE_JSON):
            raise Violation("invalid_arguments", "this method takes no JSON body")
        params = json.loads(body)
    else:
        params = dict(parse_qsl(f"{query}&{body.decode()}", keep_blank_values=True, errors="strict"))
    for name, value in params.items():
        if isinstance(value, str) and name in AS_JSON | FLAGS:
            params[name] = json.loads(value) if name in AS_JSON else TRUTH[value]
    return {name: value for name, value in params.items() if value is not None}


class Slack(Methods):
    """The whole fake Slack, on one port."""

    def revoke(self):
        """Replace both tokens, as the app's owner can."""
        self.app_token += "new"
        self.bot_token += "new"
        self.cut()

    async def _serve(self, stream):
        await serve_requests(stream, self._exchange, lambda: self.reachable)

    async def _exchange(self, stream, wire):
        request, body = await read_request(stream, wire)
        if request is None:
            return False
        if request.target.startswith(b"/link/"):
            await self._serve_socket(stream, request)
            return False
        answer = await self._answer(request, body) if self.reachable else None
        self._wake()
        if answer is None:
            return False
        status, headers, content = answer
        headers = [*headers.items(), ("content-length", str(len(content)))]
        events = h11.Response(status_code=status, headers=headers), h11.Data(content), h11.EndOfMessage()
        await stream.send_all(b"".join(map(wire.send, events)))
        return wire.our_state is h11.DONE

    async def _answer(self, request, body):
        url = urlsplit(request.target.decode())
        headers = {name.decode(): value.decode() for name, value in request.headers}
        token = headers.get("authorization", "").removeprefix("Bearer ")
        media_type = headers.get("content-type", "")
        match url.path.split("/")[1:]:
            case ["api", method]:
                return await self._call(method, token, media_type, url.query, body)
            case ["files-pri", team_and_id, *_]:
                return self._download(team_and_id.partition("-")[2], token)
            case ["upload", "v1", file_id] if request.method == b"POST":
                return self._upload(self.files[file_id], media_type, body)
        self.violations.append(f"a request for {url.path}")
        return 404, {}, b""

    def _download(self, file_id, token):
        self.calls.append(Call("download", {"file": file_id}, trio.current_time(), ""))
        if fault := self._fault_for("download", None):
            return fault.refusal and (fault.refusal.status, fault.refusal.headers, b"")
        if token != self.bot_token or "files:read" not in self.scopes:
            return SIGN_IN_PAGE
        file = self.files[file_id]
        media_type = self._describe(file)["mimetype"]
        return 200, {"content-type": media_type, "content-disposition": "attachment"}, file.content

    def _upload(self, file, media_type, body):
        self.calls.append(Call("upload", {"file": file.id}, trio.current_time(), ""))
        if fault := self._fault_for("upload", None):
            return fault.refusal and (fault.refusal.status, fault.refusal.headers, b"")
        if media_type.startswith("multipart/"):
            [body] = [part.content for _, part in form_parts(media_type, body) if not isinstance(part, str)]
        if len(body) != file.size:
            self.violations.append("upload: its length is not the one that was announced")
        file.content = body
        return 200, {"content-type": "text/plain"}, f"OK - {len(body)}".encode()

    async def _call(self, method, token, media_type, query, body):
        self.calls.append(call := Call(method, {}, trio.current_time()))
        status, headers, fault = 200, {"content-type": "application/json; charset=utf-8"}, None
        try:
            try:
                call.params = parameters(method, media_type, query, body)
                self._authenticate(method, token or call.params.get("token"), query)
                call.params.pop("token", None)
                is_bots = method != "apps.connections.open"
                headers["x-oauth-scopes"] = ",".join(sorted(self.scopes)) if is_bots else "connections:write"
                self._wake()
                await self.until(lambda: method not in self.held_methods, math.inf)
                fault = self._fault_for(method, call.params.get("channel") or call.params.get("channel_id"))
                if fault and fault.refusal:
                    raise fault.refusal
                self._admit(method)
                reply = {"ok": True, **getattr(self, "_" + method.replace(".", "_"))(**call.params)}
            except (ValueError, KeyError, TypeError) as error:
                raise Violation("invalid_arguments", f"unreadable parameters: {error!r}") from None
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{method}: {refusal.why}")
            status, reply, headers = refusal.status, refusal.reply, headers | refusal.headers
        call.error = reply.get("error", "")
        return None if fault and not fault.refusal else (status, headers, json.dumps(reply).encode())

    def _authenticate(self, method, token, query):
        if method not in METHODS:
            raise Violation("unknown_method", "the fake has no such method")
        if not token or "token" in dict(parse_qsl(query)):
            raise Violation("not_authed", "no token, or one in the address")
        if token not in (self.app_token, self.bot_token):
            raise Refusal("invalid_auth")
        if (token == self.app_token) != (method == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")


@asynccontextmanager
async def open_slack(**settings):
    """Serve a `Slack` on a free port of 127.0.0.1 for the length of the block."""
    slack = Slack(**settings)
    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        slack.url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        await nursery.start(trio.serve_listeners, slack._serve, listeners)
        nursery.start_soon(slack._retry_envelopes)
        yield slack
        nursery.cancel_scope.cancel()
