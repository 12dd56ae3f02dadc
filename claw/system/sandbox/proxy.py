"""A sandbox's only way out, where it has a network of its own: an HTTP proxy that lets some hosts through.

It judges a connection by the host that is asked for, and does not look at what is then sent.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import h11
import trio

from claw.core.access import lists_host
from claw.net.connect import open_tcp
from claw.net.errors import NetError

PROXY_PORT = 31280  # on the sandbox's own loopback
OWN_ADDRESS = "127.0.0.80"  # for an agent that talks to itself, even where 127.0.0.1 goes to the proxy
MAX_CONNECTIONS = 256  # of one port; a further one waits
CONNECT_WAIT = 30.0  # seconds to read a request's head, and to reach its host
LINGER = 2.0  # seconds to read on after an answer, which closing on unread bytes would lose
REFUSAL = "claw's sandbox blocked {host}. Tell the user, who can add it to allowHosts."

_FOR_THE_PROXY = (b"connection", b"host", b"keep-alive", b"proxy-authorization", b"proxy-connection")
_CLOSE = (b"Connection", b"close")  # since a client's next request may be for another host
_HOST = re.compile(r"[a-z0-9_.:-]{1,254}")  # a refused one is shown to the user
_BROKEN = (trio.BrokenResourceError, trio.ClosedResourceError)


def proxy_variables(hosts: Sequence[str]) -> dict[str, str]:
    """The variables that send a sandbox's programs to the proxy.

    Loopback is the sandbox's own, so that its tests can serve there, unless that name is listed.
    """
    address = f"http://127.0.0.1:{PROXY_PORT}"
    names = ("localhost", "127.0.0.1", "::1", OWN_ADDRESS)
    direct = ",".join(name for name in names if not lists_host(hosts, name))
    variables = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), address) | {"NO_PROXY": direct}
    return (
        variables | {name.lower(): value for name, value in variables.items()} | {"NODE_USE_ENV_PROXY": "1"}
    )


class Proxy:
    """Serves one sandbox. `environ` may name a further proxy, which it then goes through."""

    def __init__(
        self, hosts: Sequence[str], environ: Mapping[str, str], on_blocked: Callable[[str], None]
    ) -> None:
        self._hosts = hosts
        self._environ = environ
        self._on_blocked = on_blocked

    async def serve(self, client: trio.SocketStream) -> None:
        """Answer one connection, which asks for a tunnel or makes one plain request."""
        http, server = h11.Connection(h11.SERVER), None
        try:
            with trio.fail_after(CONNECT_WAIT):
                request = await _read_head(client, http)
                host, port = _destination(request)
                if not lists_host(self._hosts, host):
                    self._on_blocked(host)
                    await _refuse(client, 403, REFUSAL.format(host=host))
                    return
                is_tunnel = request.method == b"CONNECT"
                server = await open_tcp(host, port, secure=is_tunnel, environ=self._environ)
            if is_tunnel:
                await client.send_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await server.send_all(http.trailing_data[0])
                await _join(client, server)
            else:
                await _exchange(_for_the_server(request), client, http, server)
        except (h11.ProtocolError, ValueError):
            await _refuse(client, 400, "This is claw's sandbox proxy, which takes HTTP and CONNECT.")
        except (NetError, trio.TooSlowError) as error:
            await _refuse(client, 502, f"claw's sandbox proxy could not connect: {str(error) or 'timed out'}")
        except _BROKEN:
            pass
        finally:
            if server:
                await trio.aclose_forcefully(server)


async def forward(port: int, client: trio.SocketStream, host: str = "localhost") -> None:
    """Join a connection to the same port on this machine's loopback."""
    with suppress(OSError):
        async with await trio.open_tcp_stream(host, port) as server:
            await _join(client, server)


async def accept_all(
    listener: trio.SocketListener, serve: Callable[[trio.SocketStream], Awaitable[None]]
) -> None:
    """Serve the connections to one of a sandbox's ports, until cancelled."""
    room = trio.Semaphore(MAX_CONNECTIONS)

    async def serve_and_close(client: trio.SocketStream) -> None:
        try:
            async with client:
                await serve(client)
        finally:
            room.release()

    async with listener, trio.open_nursery() as nursery:
        while True:
            await room.acquire()
            try:
                nursery.start_soon(serve_and_close, await listener.accept())
            except OSError:  # claw is out of descriptors, until some connections end
                room.release()
                await trio.sleep(0.1)


async def _next_event(stream: trio.SocketStream, http: h11.Connection) -> h11.Event:
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(await stream.receive_some())
    assert isinstance(event, h11.Event)  # nothing is read after a message's end, where h11 would pause
    return event


async def _read_head(client: trio.SocketStream, http: h11.Connection) -> h11.Request:
    event = await _next_event(client, http)
    if not isinstance(event, h11.Request):
        raise trio.BrokenResourceError
    return event


def _destination(request: h11.Request) -> tuple[str, int]:
    """Raises `ValueError`."""
    target = request.target.decode("ascii")
    parts = urlsplit(f"http://{target}" if request.method == b"CONNECT" else target)
    if parts.scheme != "http" or not parts.hostname or not _HOST.fullmatch(parts.hostname):
        raise ValueError("no host")
    return parts.hostname, parts.port or 80


def _for_the_server(request: h11.Request) -> h11.Request:
    """The head as a server wants it."""
    parts = urlsplit(request.target)
    target = (parts.path or b"/") + (b"?" + parts.query if parts.query else b"")
    headers = [(b"Host", parts.netloc.rpartition(b"@")[2]), *_passed_on(request)]
    return h11.Request(method=request.method, target=target, headers=headers)


def _passed_on(head: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    return [*(pair for pair in head.headers.raw_items() if pair[0].lower() not in _FOR_THE_PROXY), _CLOSE]


async def _exchange(
    request: h11.Request, client: trio.SocketStream, with_client: h11.Connection, server: trio.SocketStream
) -> None:
    """Carry one request and its answer, which may begin before the request's body has ended."""
    with_server = h11.Connection(h11.CLIENT)
    await server.send_all(with_server.send(request))

    async def carry_body() -> None:
        with suppress(h11.ProtocolError, *_BROKEN):
            while with_client.their_state is h11.SEND_BODY:
                data = with_server.send(await _next_event(client, with_client))
                with suppress(*_BROKEN):  # the server may have answered without reading it all
                    await server.send_all(data or b"")
            async for _ in client:  # a further request goes nowhere
                pass
            return
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(carry_body)
        with suppress(h11.ProtocolError, *_BROKEN):
            while with_client.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
                if isinstance(event := await _next_event(server, with_server), h11.Response):
                    status, headers = event.status_code, _passed_on(event)
                    event = h11.Response(status_code=status, reason=event.reason, headers=headers)
                await client.send_all(with_client.send(event) or b"")
        with suppress(*_BROKEN):
            await client.send_eof()
        nursery.cancel_scope.relative_deadline = LINGER


async def _refuse(client: trio.SocketStream, status: int, why: str) -> None:
    body = f"{why}\n".encode()
    head = f"HTTP/1.1 {status} Refused\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    with suppress(*_BROKEN), trio.move_on_after(LINGER):
        await client.send_all(head.encode() + body)
        await client.send_eof()
        async for _ in client:
            pass


async def _join(one: trio.SocketStream, other: trio.SocketStream) -> None:
    """Carry bytes both ways, until both have ended or one breaks."""

    async def carry(source: trio.SocketStream, sink: trio.SocketStream) -> None:
        try:
            async for chunk in source:
                await sink.send_all(chunk)
            await sink.send_eof()
        except _BROKEN:
            nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(carry, one, other)
        nursery.start_soon(carry, other, one)
