"""claw's MCP server, as a client on the loopback meets it."""

import json
import socket
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import pytest
import trio

from claw.agents.acp.tool_server import ToolServer
from claw.core.turns import ToolResult

CALL = {"id": 7, "method": "tools/call", "params": {"name": "wait"}}


class Client:
    """It reaches one server, whose only tool waits if it is called "wait"."""

    def __init__(self):
        self.calls, self.began, self.cancelled = [], trio.Event(), trio.Event()

    async def _call(self, key, name, arguments):
        self.calls.append((key, name))
        self.began.set()
        try:
            while name == "wait":
                await trio.sleep_forever()
        except trio.Cancelled:
            self.cancelled.set()
            raise
        return ToolResult("不行", ok=False)

    @asynccontextmanager
    async def serving(self):
        with socket.create_server(("127.0.0.1", 0)) as listening:
            server = ToolServer(listening, self._call)
            entry = server.entry_for("key", ())
            self.port, self.token = urlsplit(entry["url"]).port, entry["headers"][0]["value"]
            async with trio.open_nursery() as nursery:
                nursery.start_soon(server.serve)
                yield self
                nursery.cancel_scope.cancel()

    async def send(self, message, token=None):
        body = message if isinstance(message, str) else json.dumps(message)
        token = self.token if token is None else token
        head = f"POST /mcp HTTP/1.1\r\nHost: a\r\nAuthorization: {token}\r\nContent-Length: {len(body)}"
        stream = await trio.open_tcp_stream("127.0.0.1", self.port)
        await stream.send_all(f"{head}\r\n\r\n{body}".encode())
        return stream

    async def post(self, message, token=None):
        async with await self.send(message, token) as stream:
            return b"".join([chunk async for chunk in stream]).decode()


async def test_only_the_holder_of_the_secret_is_served():
    async with Client().serving() as client, Client().serving() as other:
        for token in ("", "Bearer .key", other.token):
            assert (await client.post(CALL, token)).startswith("HTTP/1.1 403")
        for broken in ("{", "[]", '{"id": 1, "method": "tools/call", "params": {"arguments": 1}}'):
            assert (await client.post(broken)).startswith("HTTP/1.1 400")
        assert not client.calls
        reply = await client.post(CALL | {"params": {"name": "send_file"}})
    assert client.calls == [("key", "send_file")]
    assert json.loads(reply.partition("data: ")[2])["result"] == {
        "content": [{"type": "text", "text": "不行"}],
        "isError": True,
    }


@pytest.mark.parametrize("hangs_up", [False, True])
async def test_a_call_ends_when_the_agent_gives_up_on_it(hangs_up):
    async with Client().serving() as client, await client.send(CALL) as stream:
        await client.began.wait()
        if hangs_up:
            await stream.aclose()
        else:
            await client.post({"method": "notifications/cancelled", "params": {"requestId": 7}})
        await client.cancelled.wait()
