"""The fake's HTTP requests and its long poll."""

import json
import math
from contextlib import asynccontextmanager
from email import policy
from email.parser import BytesParser
from itertools import accumulate
from urllib.parse import parse_qsl, unquote, urlsplit

import trio

from tests.fakes.http_requests import BreakableServer
from tests.fakes.telegram.methods import Methods, check_parameters
from tests.fakes.telegram.state import Call, Refusal, Upload, Violation

# In a form, every other parameter is JSON.
STRINGS = {"text", "caption", "action", "file_id", "callback_query_id", "document", "photo", "language_code"}


def form_parts(media_type, body):
    boundary = b"\r\n--" + media_type.partition("boundary=")[2].strip('"').encode()
    for part in (b"\r\n" + body).split(boundary)[1:-1]:
        head, _, content = part.lstrip().partition(b"\r\n\r\n")
        head = BytesParser(policy=policy.HTTP).parsebytes(head)
        name = head.get_filename()
        value = content.decode() if name is None else Upload(name, content)
        yield head.get_param("name", header="content-disposition"), value


def parameters(media_type, query, body):
    if media_type.startswith("application/json"):
        params = {name: value for name, value in json.loads(body).items() if value is not None}
    else:
        is_multipart = media_type.startswith("multipart/")
        params = dict(form_parts(media_type, body) if is_multipart else parse_qsl(body.decode() or query))
        for name, value in list(params.items()):
            if name in ("document", "photo") and isinstance(value, str) and value.startswith("attach://"):
                params[name] = params.pop(value.removeprefix("attach://"))
            elif name not in STRINGS and isinstance(value, str):
                params[name] = json.loads(value)
    return params | {n: int(params[n]) for n in ("chat_id", "message_id", "message_thread_id") if n in params}


class Telegram(Methods, BreakableServer):
    """The whole fake Telegram: its HTTP server and long polls."""

    def __post_init__(self):
        super().__post_init__()
        BreakableServer.__init__(self)
        self._poller, self._poll_waits = None, False
        self._allowed = ()
        self._last_poll = 0, -math.inf  # its offset, and when it began

    @property
    def polling(self):
        """Whether a long poll is waiting that would be answered."""
        return self._poll_waits and self._poller in self._connections - self._silenced

    def _on_close(self, connection):
        self._wake()

    async def _answer(self, connection, request, body):
        answer = await self._reply(connection, request, body)
        self._wake()
        return answer

    async def _reply(self, connection, request, body):
        url = urlsplit(request.target.decode())
        path = unquote(url.path)
        if (file_id := path.removeprefix(f"/file/bot{self.token}/files/")) in self.files:
            return 200, [("content-type", "application/octet-stream")], self.files[file_id]
        bot, _, method = path[1:].partition("/")
        self.calls.append(call := Call(method if bot != "file" else "download", {}, trio.current_time()))
        fault = None
        try:
            if not bot.startswith("bot"):
                raise Refusal(404, "Not Found")
            if bot != f"bot{self.token}":
                raise Refusal(401, "Unauthorized")
            try:
                media_type = dict(request.headers).get(b"content-type", b"").decode()
                call.params = parameters(media_type, url.query, body)
                if method in self.unknown_methods:
                    raise Refusal(404, "Not Found: method not found")
                check_parameters(method, call.params)
                if method in self.held_methods:
                    self._wake()
                while method in self.held_methods:
                    await self._changed.wait()
                if (fault := self._fault_for(method, call.params.get("chat_id"))) and fault.refusal:
                    raise fault.refusal
                call.status, reply = 200, {"ok": True, "result": await self._carry_out(connection, call)}
            except (ValueError, KeyError, TypeError) as error:
                raise Violation(f"unreadable parameters: {error!r}") from None
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{method}: {refusal.reply['description']}")
            call.status, reply = refusal.status, refusal.reply
        if fault and not fault.refusal:
            if method == "sendMessage" and call.status == 200:
                self.sent[-1].confirmed = False
            return None
        return call.status, [("content-type", "application/json")], json.dumps(reply).encode()

    async def _carry_out(self, connection, call):
        if call.method == "getUpdates":
            return await self._poll(connection, **call.params)
        if "chat_id" in call.params:
            self._admit(call.method, call.params["chat_id"])
        return getattr(self, f"_{call.method}")(**call.params)

    async def _poll(self, connection, offset=0, limit=100, timeout=0, allowed_updates=None):
        if not 1 <= limit <= 100:
            raise Violation("the limit is out of range")
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        if allowed_updates is not None:
            self._allowed = allowed_updates
        limit, timeout = self._slow_a_repeat(offset, limit, timeout)
        if offset < 0:
            self.pending[:] = self.pending[offset:]
        self.pending[:] = [
            update
            for update in self.pending
            if update["update_id"] >= offset and (not self._allowed or update.keys() & set(self._allowed))
        ]
        self._poller, self._poll_waits = connection, timeout > 0
        self._wake()
        try:
            with trio.move_on_after(min(timeout, self.longest_poll)):
                while not (self.pending or self._again) and self._poller is connection:
                    await self._changed.wait()
            if self._poller is not connection:
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
        finally:
            if self._poller is connection:
                self._poller = None
        if connection in self._silenced:
            return []
        again, self._again = self._again, []
        batch = (again + self.pending)[:limit]
        sizes = accumulate(len(json.dumps(update)) for update in batch)
        return batch[: sum(size < self.batch_bytes for size in sizes)]

    def _slow_a_repeat(self, offset, limit, timeout):
        """The server's guard against a client that fails to advance its offset. No offset counts as 0."""
        (last, began), now = self._last_poll, trio.current_time()
        self._last_poll = offset, now
        gap = now - began if offset == last else math.inf
        return 1 if gap < 0.5 else limit, max(timeout, 3) if gap < 3 else timeout


@asynccontextmanager
async def open_telegram(**settings):
    """Serve a `Telegram` on a free port of 127.0.0.1 for the length of the block."""
    telegram = Telegram(**settings)
    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        telegram.url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        await nursery.start(trio.serve_listeners, telegram.serve, listeners)
        yield telegram
        nursery.cancel_scope.cancel()
