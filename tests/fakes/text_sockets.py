"""WebSockets that carry text, for the fake services that acknowledge events on them."""

import json
import math
from dataclasses import dataclass, field

import trio
from wsproto import ConnectionType, WSConnection, events
from wsproto.connection import ConnectionState


@dataclass(eq=False)
class Connection:
    """One client's open WebSocket."""

    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    outgoing: list = field(default_factory=list)  # wsproto's events
    awaited: dict = field(default_factory=dict)  # what is yet to be acknowledged, by its frame's id
    silent: bool = False
    retired: bool = False  # it was told to disconnect, and gets no more events

    def send(self, frame):
        self.outgoing.append(events.TextMessage(frame if isinstance(frame, str) else json.dumps(frame)))


class TextSockets:
    """A part of a fake that has `connections`, `connects`, `pings`, `violations`, `until` and `_wake`."""

    @property
    def online(self):
        return any(not (each.silent or each.retired) for each in self.connections)

    async def wait_online(self):
        await self.until(lambda: self.online)

    def cut(self):
        """Drop every socket, with no closing handshake."""
        for connection in self.connections:
            connection.scope.cancel()
        self.connections.clear()

    def go_silent(self):
        """The open sockets stay open but carry no more frames, not even a pong. A new one works."""
        for connection in self.connections:
            connection.silent = True

    def _admit_socket(self, request):
        """A new `Connection`, or None to refuse it."""
        raise NotImplementedError

    def _greet(self, connection):
        raise NotImplementedError

    def _take_acknowledgement(self, connection, text):
        raise NotImplementedError

    async def _serve_socket(self, stream, request):
        wire = WSConnection(ConnectionType.SERVER)
        wire.initiate_upgrade_connection(list(request.headers), request.target)
        list(wire.events())
        if not (connection := self._admit_socket(request)):
            await stream.send_all(wire.send(events.RejectConnection(status_code=401)))
            return
        await stream.send_all(wire.send(events.AcceptConnection()))
        self.connections.append(connection)
        self.connects += 1
        self._greet(connection)
        self._wake()
        try:
            with connection.scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._write, connection, stream, wire)
                    await self._read(connection, stream, wire)
                    connection.scope.cancel()
        finally:
            self.connections[:] = [each for each in self.connections if each is not connection]
            self._wake()

    async def _write(self, connection, stream, wire):
        while wire.state is not ConnectionState.CLOSED:
            await self.until(lambda: connection.outgoing and not connection.silent, math.inf)
            event = connection.outgoing.pop(0)
            if wire.state is ConnectionState.OPEN or isinstance(event, events.CloseConnection):
                await stream.send_all(wire.send(event))
        connection.scope.cancel()

    async def _read(self, connection, stream, wire):
        text = ""
        async for data in stream:
            if connection.silent or wire.state is not ConnectionState.OPEN:
                continue
            wire.receive_data(data)
            for event in wire.events():
                if isinstance(event, events.Ping | events.CloseConnection):
                    self.pings += isinstance(event, events.Ping)
                    connection.outgoing.append(event.response())
                elif isinstance(event, events.BytesMessage):
                    self.violations.append("a binary frame")
                elif isinstance(event, events.TextMessage):
                    text += event.data
                    if event.message_finished:
                        self._take_acknowledgement(connection, text)
                        text = ""
            self._wake()
