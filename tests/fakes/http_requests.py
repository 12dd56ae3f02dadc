"""Serving HTTP requests, for the loopback servers that need control of their own connections."""

from contextlib import suppress

import h11
import trio


async def read_request(stream, wire):
    """The next request and its body. The request is None if the client has hung up."""
    request, body = None, bytearray()
    while not isinstance(event := wire.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            wire.receive_data(await stream.receive_some())
        elif isinstance(event, h11.Request):
            request = event
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            return None, b""
    return request, bytes(body)


async def serve_requests(stream, exchange, is_reachable):
    """Serve one connection. `exchange` answers one request, and returns whether another may follow."""
    wire = h11.Connection(h11.SERVER)
    try:
        with suppress(h11.RemoteProtocolError):
            while is_reachable() and await exchange(stream, wire):
                wire.start_next_cycle()
    except* trio.BrokenResourceError:
        pass


class BreakableServer:
    """An HTTP server whose connections a test can cut or silence. A subclass gives it `_answer`."""

    def __init__(self):
        self.reachable = True  # if not, a new connection is closed at once
        self._connections, self._silenced = set(), set()  # each connection is known by its cancel scope

    def cut(self):
        """Close every open connection."""
        for connection in self._connections:
            connection.cancel()
        self._connections.clear()

    def go_silent(self):
        """Keep the open connections open, and never answer on them again. New ones work."""
        self._silenced |= self._connections

    async def serve(self, stream):
        wire = h11.Connection(h11.SERVER)
        with trio.CancelScope() as connection, suppress(trio.BrokenResourceError, h11.RemoteProtocolError):
            self._connections.add(connection)
            try:
                while self.reachable and await self._exchange(connection, stream, wire):
                    wire.start_next_cycle()
            finally:
                self._connections.discard(connection)
                self._on_close(connection)

    async def _exchange(self, connection, stream, wire):
        """Serve one request, and return whether the connection can take another."""
        request, body = await read_request(stream, wire)
        if request is None:
            return False

        async def end_on_hang_up():
            with suppress(trio.BrokenResourceError):
                await stream.receive_some()
            connection.cancel()

        answer = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(end_on_hang_up)
            if connection not in self._silenced:
                answer = await self._answer(connection, request, body)
            if connection not in self._silenced:
                nursery.cancel_scope.cancel()
        if answer is None:
            return False
        status, headers, content = answer
        head = h11.Response(status_code=status, headers=[*headers, ("content-length", str(len(content)))])
        await stream.send_all(b"".join(map(wire.send, (head, h11.Data(content), h11.EndOfMessage()))))
        return wire.our_state is h11.DONE

    async def _answer(self, connection, request, body):
        """The status, headers and content, or None to close the connection without an answer."""
        raise NotImplementedError

    def _on_close(self, connection):
        raise NotImplementedError
