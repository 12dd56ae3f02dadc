"""HTTPS and WSS through real sockets, to a made-up name that only the proxy knows."""

import ssl

import h11
import pytest
import trio
import trustme
from trio_websocket import ConnectionClosed, wrap_server_stream

from claw.net import http
from claw.net.connect import tls_context
from claw.net.errors import NetError
from claw.net.websocket import open_websocket
from tests.fakes.proxy import FakeProxy, serve

NAME = "chat.claw.test"


async def echo_http(stream):
    server, body = h11.Connection(h11.SERVER), bytearray()
    while not isinstance(event := server.next_event(), h11.ConnectionClosed):
        if event is h11.NEED_DATA:
            server.receive_data(await stream.receive_some())
        elif isinstance(event, h11.Data):
            body += event.data
        elif isinstance(event, h11.EndOfMessage):
            for reply in (h11.Response(status_code=200, headers=[]), h11.Data(body), h11.EndOfMessage()):
                await stream.send_all(server.send(reply))
            server.start_next_cycle()
            body.clear()


async def echo_websocket(stream):
    await stream.do_handshake()
    try:
        async with trio.open_nursery() as nursery:
            socket = await (await wrap_server_stream(nursery, stream)).accept()
            await socket.send_message(await socket.get_message())
    except* ConnectionClosed:
        pass


async def by_http(host, timeout=10):
    return (await http.request("POST", f"https://{host}/", body=b"hello", timeout=timeout)).body


async def by_websocket(host, timeout=10):
    async with open_websocket(f"wss://{host}/", max_bytes=9, timeout=timeout) as socket:
        await socket.send(b"hello")
        return await socket.receive()


@pytest.fixture
async def start(nursery, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(NAME, "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    tls_context.cache_clear()

    async def start(echo, scheme="http://", credentials="me:secret@"):
        def handle(stream):
            return echo(trio.SSLStream(stream, context, server_side=True, https_compatible=True))

        proxy = FakeProxy({NAME, "other.test", "192.0.2.7"}, await serve(nursery, handle), "me:secret")
        monkeypatch.setenv(
            "ALL_PROXY", f"{scheme}{credentials}127.0.0.1:{await serve(nursery, proxy.handle)}"
        )
        return proxy

    yield start
    tls_context.cache_clear()


both = pytest.mark.parametrize(("echo", "call"), [(echo_http, by_http), (echo_websocket, by_websocket)])


@both
@pytest.mark.parametrize("scheme", ["", "http://", "socks://", "socks5://", "socks5h://"])
async def test_tls_through_a_proxy(start, echo, call, scheme):
    proxy = await start(echo, scheme)
    assert await call(NAME) == b"hello"
    assert await call(f"127.0.0.1:{proxy.target_port}") == b"hello"
    assert proxy.asked == [(NAME, 443)]
    with pytest.raises(NetError, match=r"certificate is not trusted.*ALL_PROXY"):
        await call("other.test")
    with pytest.raises(NetError, match="ALL_PROXY did not connect") as error:
        await call("unknown.test")
    assert "secret" not in str(error.value)


@both
@pytest.mark.parametrize("scheme", ["http://", "socks5://"])
@pytest.mark.parametrize("credentials", ["", "me@", "me:secret2@"])
async def test_a_refused_sign_in(start, echo, call, scheme, credentials):
    await start(echo, scheme, credentials)
    with pytest.raises(NetError, match="ALL_PROXY refused the sign-in") as error:
        await call(NAME)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("call", [by_http, by_websocket])
async def test_a_dead_or_silent_proxy_is_named(start, monkeypatch, call):
    with trio.socket.socket() as proxy:
        await proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"127.0.0.1:{proxy.getsockname()[1]}")
        with pytest.raises(NetError, match=r"https_proxy cannot be reached.*refused"):
            await call(NAME)
        proxy.listen()
        with pytest.raises(NetError, match=r"answer.*https_proxy"):
            await call(NAME, timeout=0.05)


async def test_a_client_streams_over_one_connection_to_a_given_address(start):
    async def upload():
        for _ in range(64):
            yield bytes(65536)

    proxy, url = await start(echo_http), f"https://{NAME}/"
    async with http.open_client(addresses={NAME: "192.0.2.7"}) as client:
        async with client.stream("POST", url, content=upload()) as response:
            assert sum([len(chunk) async for chunk in response.aiter_raw()]) == 64 * 65536
        assert (await http.request("POST", url, body=b"again", client=client)).body == b"again"
    assert proxy.asked == [("192.0.2.7", 443)]
