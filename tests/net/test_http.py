"""Requests, uploads and downloads."""

import io
import traceback
from contextlib import asynccontextmanager
from email import message_from_bytes

import h11
import pytest
import trio

from claw.net import http
from claw.net.errors import NetError
from tests.fakes.rongcloud import open_mock

TOKEN = "123:hush"


@asynccontextmanager
async def open_server(reply):
    """`reply` gets the stream, and the request's headers and body."""

    async def serve(stream):
        connection, headers, body = h11.Connection(h11.SERVER), {}, b""
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                connection.receive_data(await stream.receive_some())
            elif isinstance(event, h11.Request):
                headers = dict(event.headers)
            else:
                body += event.data
        await reply(stream, headers, body)

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, serve, listeners)
        yield f"://127.0.0.1:{listeners[0].socket.getsockname()[1]}/bot{TOKEN}"
        nursery.cancel_scope.cancel()


async def test_a_long_poll_leaves_its_client_free_for_an_upload():
    uploaded, parts = trio.Event(), {}

    async def reply(stream, headers, body):
        if body:
            mail = message_from_bytes(b"Content-Type: " + headers[b"content-type"] + b"\r\n\r\n" + body)
            for part in mail.get_payload():
                parts[part.get_param("name", header="content-disposition")] = part.get_payload(decode=True)
            uploaded.set()
        await uploaded.wait()
        await stream.send_all(b"HTTP/1.1 429 No\r\nX-Reset: 7\r\nContent-Length: 0\r\n\r\n")

    async with open_server(reply) as url, http.open_client() as client, trio.open_nursery() as nursery:
        nursery.start_soon(lambda: http.request("GET", f"http{url}", client=client, timeout=45))
        files = {"document": ("a.bin", io.BytesIO(bytes(200_000)), "application/octet-stream")}
        response = await http.request("POST", f"http{url}", form={"say": "你好"}, files=files, client=client)
    assert (response.status, response.headers["x-reset"]) == (429, "7")
    assert parts == {"say": "你好".encode(), "document": bytes(200_000)}


async def test_a_download_comes_piece_by_piece_and_a_cut_does_not_show_the_url():
    read, pieces = trio.Event(), []

    async def reply(stream, *_):
        await stream.send_all(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nfirst")
        await read.wait()

    async with open_server(reply) as url:
        with pytest.raises(NetError) as failure:
            async with http.stream(f"http{url}") as response:
                async for piece in response.aiter_raw():
                    pieces.append(piece)
                    read.set()
    assert pieces == [b"first"]
    assert TOKEN not in "".join(traceback.format_exception(failure.value))


async def test_a_reply_is_capped():
    async with open_mock(files={"big": bytes(101)}) as mock:
        url = f"{mock.navi_url}/files/big"
        assert (await http.request("GET", url, max_bytes=101)).body == bytes(101)
        with pytest.raises(NetError, match="larger than 100"):
            await http.request("GET", url, max_bytes=100)
