"""A loopback proxy that speaks HTTP CONNECT and SOCKS5, and tunnels only to one loopback port."""

import base64
from contextlib import suppress

import trio


async def serve(nursery, handler):
    """Serve on a free loopback port, and return it. A client may hang up at any time."""

    async def tolerant(stream):
        with suppress(trio.BrokenResourceError):
            await handler(stream)

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    await nursery.start(trio.serve_listeners, tolerant, listeners)
    return listeners[0].socket.getsockname()[1]


class FakeProxy:
    """A proxy that speaks HTTP CONNECT and SOCKS."""

    def __init__(self, hosts, target_port, credentials):
        self.hosts, self.target_port, self.credentials = hosts, target_port, credentials.encode()
        self.asked = []

    async def handle(self, client):
        first = await client.receive_some()
        if not await (self._socks if first[:1] == b"\5" else self._connect)(client, first):
            return
        server = await trio.open_tcp_stream("127.0.0.1", self.target_port)
        async with server, trio.open_nursery() as nursery:
            nursery.start_soon(_pipe, client, server, nursery.cancel_scope)
            nursery.start_soon(_pipe, server, client, nursery.cancel_scope)

    def _knows(self, host, port):
        self.asked.append((host, port))
        return host in self.hosts

    async def _connect(self, client, head):
        host, port = head.split()[1].decode().rsplit(":", 1)
        status = 407
        if b"Basic %s\r\n" % base64.b64encode(self.credentials) in head:
            status = 200 if self._knows(host, int(port)) else 502
        await client.send_all(b"HTTP/1.1 %d %s\r\n\r\n" % (status, self.credentials))
        return status == 200

    async def _socks(self, client, greeting):
        if 2 not in greeting[2:]:
            await client.send_all(b"\5\xff")
            return False
        await client.send_all(b"\5\2")
        sign_in = await client.receive_some()
        end = 2 + sign_in[1]
        accepted = sign_in[2:end] + b":" + sign_in[end + 1 :] == self.credentials
        await client.send_all(b"\1\0" if accepted else b"\1\1")
        if not accepted:
            return False
        ask = await client.receive_some()
        host = ask[5:-2].decode() if ask[3] == 3 else ".".join(map(str, ask[4:-2]))
        known = self._knows(host, int.from_bytes(ask[-2:]))
        await client.send_all(bytes([5, 0 if known else 4, 0, 1]) + bytes(6))
        return known


async def _pipe(source, sink, scope):
    with suppress(trio.BrokenResourceError):
        async for chunk in source:
            await sink.send_all(chunk)
    scope.cancel()
