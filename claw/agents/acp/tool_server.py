"""claw's tools as an MCP server for one ACP process, over HTTP on the loopback.

Anybody on this machine can connect, so each request must carry the server's secret. The agent gets that
through its pipe, and never in its arguments or environment.
"""

import secrets
import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import h11
import msgspec
import trio
from msgspec import Struct

from claw.agents.jsonlines import UNREADABLE
from claw.agents.tools import MCP_SERVER, mcp_entry, mcp_outcome, mcp_result
from claw.core.turns import Tool, ToolResult
from claw.system.sandbox.proxy import accept_all

MCP_VERSION = "2025-06-18"
MAX_BODY = 2**20  # bytes; a tool's arguments are a path or a few questions
READ_WAIT = 10.0  # seconds for a whole request
PROGRESS_EVERY = 10.0  # seconds; OpenCode gives up on a call after a minute without news

# Takes the key that `entry_for` was given, the tool's name and its arguments.
CallTool = Callable[[str, str, Mapping[str, object]], Awaitable[ToolResult]]


class _Params(Struct, frozen=True, rename="camel"):
    """The parameters of all the methods that are served."""

    name: str = ""
    arguments: dict[str, Any] | None = None
    request_id: int | str | None = None
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")


class _Message(Struct, frozen=True):
    """A request, or without an id a notification."""

    method: str = ""
    id: int | str | None = None
    params: _Params | None = None


class _Refused(Exception):
    """A request is answered with only this HTTP status."""

    def __init__(self, status: int) -> None:
        self.status = status


class ToolServer:
    """Serves on a listening socket, which stays the caller's. Each connection carries one request."""

    def __init__(self, listening: socket.socket, call: CallTool) -> None:
        self._listening = listening
        self._call = call
        self._secret = secrets.token_hex(32)
        self._listed: dict[str, dict[str, object]] = {}  # claw has only a few tools
        self._calls: dict[trio.CancelScope, tuple[str, object]] = {}  # the key and id of each that runs

    def entry_for(self, key: str, tools: Iterable[Tool]) -> dict[str, object]:
        """An entry for a session's `mcpServers`. From now on the server lists these tools too."""
        self._listed |= {tool.name: mcp_entry(tool) for tool in tools}
        header = {"name": "Authorization", "value": f"Bearer {self._secret}.{key}"}
        url = f"http://127.0.0.1:{self._listening.getsockname()[1]}/mcp"
        return {"type": "http", "name": MCP_SERVER, "url": url, "headers": [header]}

    async def serve(self) -> None:
        listener = trio.SocketListener(trio.socket.from_stdlib_socket(self._listening.dup()))
        await accept_all(listener, self._serve_connection)

    async def _serve_connection(self, client: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError, trio.TooSlowError, h11.ProtocolError):
            try:
                with trio.fail_after(READ_WAIT):
                    key, message = await self._read(client)
            except _Refused as refusal:
                await client.send_all(_head(refusal.status))
            else:
                await self._answer(client, key, message)

    async def _read(self, client: trio.SocketStream) -> tuple[str, _Message]:
        http, key, body = h11.Connection(h11.SERVER), "", bytearray()
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(await client.receive_some())
            elif isinstance(event, h11.Request):
                key = self._key_of(event)
            elif isinstance(event, h11.Data) and len(body) + len(event.data) <= MAX_BODY:
                body += event.data
            else:
                raise _Refused(400)
        try:
            return key, msgspec.json.decode(body, type=_Message)
        except UNREADABLE:
            raise _Refused(400) from None

    def _key_of(self, request: h11.Request) -> str:
        secret, _, key = dict(request.headers).get(b"authorization", b"").partition(b".")
        if not secrets.compare_digest(secret, f"Bearer {self._secret}".encode()):
            raise _Refused(403)  # 401 would send a client looking for a sign-in page
        if request.method != b"POST":
            raise _Refused(405)  # it offers no stream of its own messages
        return key.decode(errors="replace")

    async def _answer(self, client: trio.SocketStream, key: str, message: _Message) -> None:
        params = message.params or _Params()
        if message.id is None or not message.method:
            if message.method == "notifications/cancelled":
                for scope in [each for each, call in self._calls.items() if call == (key, params.request_id)]:
                    scope.cancel()
            await client.send_all(_head(202))
        elif message.method == "tools/call":
            await self._stream_call(client, key, message.id, params)
        else:
            body = _encode(id=message.id, **mcp_outcome(message.method, MCP_VERSION, self._listed.values()))
            await client.send_all(_head(200, "application/json", len(body)) + body)

    async def _stream_call(self, client: trio.SocketStream, key: str, id: object, params: _Params) -> None:
        """Run a call, and send signs of life until its result. It is cancelled if the client gives up."""
        outcome: ToolResult | None = None
        token, ended, calling = (params.meta or {}).get("progressToken"), trio.Event(), trio.CancelScope()

        async def call() -> None:
            nonlocal outcome
            self._calls[calling] = (key, id)
            try:
                with calling:
                    outcome = await self._call(key, params.name, params.arguments or {})
            finally:
                del self._calls[calling]
                ended.set()

        async def watch_client() -> None:
            with suppress(trio.BrokenResourceError):
                async for _ in client:
                    pass
            calling.cancel()

        await client.send_all(_head(200, "text/event-stream", None))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(call)
            nursery.start_soon(watch_client)
            with suppress(trio.BrokenResourceError):
                await _show_progress(client, token, ended)
            nursery.cancel_scope.cancel()
        if outcome:
            await client.send_all(_event(id=id, result=mcp_result(outcome)))


async def _show_progress(client: trio.SocketStream, token: object, ended: trio.Event) -> None:
    count = 0
    while True:
        with trio.move_on_after(PROGRESS_EVERY):
            return await ended.wait()
        count += 1
        news = _event(method="notifications/progress", params={"progressToken": token, "progress": count})
        await client.send_all(b": waiting\n\n" if token is None else news)


def _head(status: int, kind: str = "text/plain", length: int | None = 0) -> bytes:
    framing = "" if length is None else f"Content-Length: {length}\r\n"
    return f"HTTP/1.1 {status} \r\nContent-Type: {kind}\r\n{framing}Connection: close\r\n\r\n".encode()


def _encode(**members: object) -> bytes:
    return msgspec.json.encode({"jsonrpc": "2.0", **members})


def _event(**members: object) -> bytes:
    return b"event: message\ndata: %b\n\n" % _encode(**members)
