"""The HTTP server."""

from __future__ import annotations

import itertools
import json
import select
import threading
import time
from collections.abc import Iterator, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tests.fakes.model import gemini
from tests.fakes.model.replies import PLAIN, STREAM
from tests.fakes.model.requests import asks_for_title, is_chore, parse
from tests.fakes.model.script import MODEL, Api, Call, Fail, Json, Reply, Request, Say, Script, by_marker

_ROUTES: dict[str, Api] = {
    "/v1/responses": "responses",
    "/v1/messages": "messages",
    "/v1/chat/completions": "chat",
}

_ERROR_KINDS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


class _Cut(Exception):
    """End the connection without finishing the reply."""


class _Handler(BaseHTTPRequestHandler):
    """Answers one request, in a thread of its own."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or delayed ACKs add 40 ms to every measurement
    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._not_found()

    def do_POST(self) -> None:
        mock = self.server.mock
        self.close_connection = True  # also when a reply is cut before its headers
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if api := _ROUTES.get(self.path.partition("?")[0]):
            request = parse(api, headers, json.loads(raw))
        elif route := gemini.ROUTE.match(self.path):
            request = gemini.parse(route, headers, json.loads(raw))
        else:
            self._not_found()
            return
        try:
            self._reply(request, mock.reply_to(request))
        except ConnectionError:
            request.abandoned.set()
        except _Cut:
            pass

    def _reply(self, request: Request, reply: Reply) -> None:
        if isinstance(reply, Fail):
            kind = reply.kind or _ERROR_KINDS.get(reply.status, "api_error")
            error = {"type": kind, "code": kind, "message": reply.message or f"scripted {reply.status}"}
            self._json(reply.status, {"type": "error", "error": error}, reply.headers)
            return
        model = request.body.get("model", MODEL)
        content = reply if isinstance(reply, Call) else self._pace(reply)
        if request.api in PLAIN and not request.body.get("stream"):
            whole = content if isinstance(content, Call) else "".join(content)
            self._json(200, PLAIN[request.api](model, whole))
            return
        framing = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self._head(200, framing | self.server.mock.headers)
        for frame in itertools.chain(STREAM[request.api](model, content), [""]):
            data = frame.encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _pace(self, say: Say) -> Iterator[str]:
        for index, chunk in enumerate([say.chunks] if isinstance(say.chunks, str) else say.chunks):
            if index:
                self._wait(say.delay)
            yield chunk
        if say.end == "hang":
            self._wait(float("inf"))
        if say.end == "drop":
            raise _Cut

    def _wait(self, seconds: float) -> None:
        """Sleep, but notice at once when the client leaves, and soon when the mock closes."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self.server.closing.is_set():
                raise _Cut
            # One request per connection, so the only thing left to read is its end.
            if select.select([self.connection], [], [], min(left, 0.05))[0]:
                raise ConnectionResetError

    def _not_found(self) -> None:
        self.server.mock.unknown_requests.append(f"{self.command} {self.path}")
        self._json(404, {"error": {"type": "not_found_error", "message": self.path}})

    def _head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status: int, body: Json, headers: Mapping[str, str] | None = None) -> None:
        data = json.dumps(body).encode()
        framing = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        self._head(status, {**framing, **(headers or {})})
        self.wfile.write(data)


class _Server(ThreadingHTTPServer):
    """The listener, on loopback."""

    request_queue_size = 128

    def __init__(self, mock: ModelMock, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.mock = mock
        self.closing = threading.Event()


class ModelMock:
    """The server, as a context manager. `script` runs in its threads and may block."""

    def __init__(self, script: Script | None = None, port: int = 0) -> None:
        self.script = script
        self.headers: dict[str, str] = {}  # added to each streamed reply
        self.requests: list[Request] = []
        self.unknown_requests: list[str] = []  # "METHOD /path" of everything answered with 404
        self.errors: list[Exception] = []  # raised by the script
        self._server = _Server(self, port)
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def reply_to(self, request: Request) -> Reply:
        if asks_for_title(request):  # it quotes the prompt, so it would pass for a second run of the task
            return Say("A scripted thread")
        if is_chore(request):
            return Say("Nothing to do.")
        self.requests.append(request)
        try:
            return (self.script and self.script(request)) or by_marker(request)
        except Exception as error:  # a 400 is shown by the agent; a reset would be retried
            self.errors.append(error)
            return Fail(400, f"script raised {error!r}")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._server.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()
