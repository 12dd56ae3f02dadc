"""Stream mode: the tickets, the sockets, the messages that go over them, and their redelivery."""

import json
import math
import time
import uuid
from dataclasses import dataclass, field

import trio
from wsproto import ConnectionType, WSConnection, events
from wsproto.connection import ConnectionState

from tests.fakes.dingtalk.state import Refusal, State, require

MESSAGES = "/v1.0/im/bot/messages/get"
TOPICS = {MESSAGES, "/v1.0/card/instances/callback"}
TICKET_LIFETIME = 90
CLOSES_AFTER = 10  # seconds from a `disconnect` frame


@dataclass(eq=False)
class Connection:
    """One client's open WebSocket."""

    scope: trio.CancelScope
    topics: set
    outgoing: list = field(default_factory=list)  # wsproto's events
    awaited: dict = field(default_factory=dict)  # a frame's id -> its `Incoming`, or the frame itself
    silent: bool = False
    retired: bool = False  # it was told to disconnect, and gets no more messages

    def send(self, frame):
        text = frame if isinstance(frame, str) else json.dumps(frame, ensure_ascii=False)
        self.outgoing.append(events.TextMessage(text))


def frame_of(kind, topic, data):
    headers = {
        "appId": "fake-app",
        "contentType": "application/json",
        "messageId": uuid.uuid4().hex,  # new with each delivery
        "time": str(int(time.time() * 1000)),
        "topic": topic,
    }
    return {"specVersion": "1.0", "type": kind, "headers": headers, "data": json.dumps(data)}


class Stream(State):
    """The delivery of people's messages."""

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

    def disconnect(self, *, with_id=False):
        """Ask the bot to reconnect, which is routine. The frame may have no id."""
        for connection in self.connections:
            frame = frame_of("SYSTEM", "disconnect", {"reason": "connection is expired"})
            if not with_id:
                del frame["headers"]["messageId"]
            self._send_frame(connection, frame, frame)
            connection.retired = True
            connection.scope.deadline = trio.current_time() + CLOSES_AFTER

    def ping(self):
        """Send DingTalk's own kind of ping. A right answer counts in `pongs`."""
        self.push(frame_of("SYSTEM", "ping", {"opaque": uuid.uuid4().hex}))

    def push(self, frame):
        """Send any text or JSON over the newest socket. It may be acknowledged."""
        self._send_frame(self.connections[-1], frame, frame)

    def redeliver(self, message):
        """Send a message again, as if its acknowledgement had been lost."""
        message.retries += 1
        self._deliver(message)

    def _open(self, clientId, clientSecret, subscriptions, ua="", localIp=""):
        if (clientId, clientSecret) != (self.client_id, self.client_secret):
            raise Refusal("authFailed", "鉴权失败", 401)
        topics = {each["topic"] for each in subscriptions if each["type"] == "CALLBACK"}
        require(subscriptions and topics <= TOPICS, "invalidRequest", "no subscription, or an unknown topic")
        self.tickets[ticket := self._id("ticket")] = trio.current_time() + TICKET_LIFETIME, topics
        return {"endpoint": self.url.replace("http", "ws", 1) + "/connect", "ticket": ticket}

    def _announce(self, message):
        self.incoming.append(message)
        if self.connections:
            self._deliver(message)

    def _deliver(self, message):
        delays = self.retry_delays[message.retries :]
        message.retry_at = trio.current_time() + delays[0] if delays and not message.acked else None
        # Policy: the newest socket gets it, where DingTalk picks any.
        takers = [each for each in self.connections if MESSAGES in each.topics and not each.retired]
        if takers:
            message.deliveries += 1
            self._send_frame(takers[-1], frame_of("CALLBACK", MESSAGES, message.data), message)
        self._wake()

    def _send_frame(self, connection, frame, subject):
        if isinstance(frame, dict) and isinstance(frame.get("headers"), dict):
            connection.awaited[frame["headers"].get("messageId") or None] = subject
        connection.send(frame)
        self._wake()

    async def _retry_messages(self):
        while True:
            waiting = [each for each in self.incoming if each.retry_at is not None]
            with trio.move_on_at(min((each.retry_at for each in waiting), default=math.inf)):
                await self._changed.wait()
            for message in waiting:
                if message.retry_at is not None and message.retry_at <= trio.current_time():
                    self.redeliver(message)

    async def _serve_socket(self, stream, request, ticket):
        wire = WSConnection(ConnectionType.SERVER)
        wire.initiate_upgrade_connection(list(request.headers), request.target)
        list(wire.events())
        if ticket not in self.tickets:
            self.violations.append("a ticket that is unknown, badly escaped or used already")
        ends_at, topics = self.tickets.pop(ticket, (-math.inf, ()))
        if ends_at < trio.current_time():
            await stream.send_all(wire.send(events.RejectConnection(status_code=401)))
            return
        await stream.send_all(wire.send(events.AcceptConnection()))
        async with trio.open_nursery() as nursery:
            self.connections.append(connection := Connection(nursery.cancel_scope, topics))
            self.connects += 1
            for message in self.incoming:
                if self.keeps_backlog and not message.deliveries:
                    self._deliver(message)
            self._wake()
            try:
                nursery.start_soon(self._write, connection, stream, wire)
                await self._read(connection, stream, wire)
            finally:
                self.connections[:] = [each for each in self.connections if each is not connection]
                nursery.cancel_scope.cancel()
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

    def _take_acknowledgement(self, connection, text):
        try:
            ack = json.loads(text)
            subject = connection.awaited.pop(ack["headers"].get("messageId") or None)
            code, media_type, data = ack["code"], ack["headers"]["contentType"], json.loads(ack["data"])
        except (ValueError, KeyError, TypeError):
            self.violations.append(f"a frame that acknowledges nothing that this socket awaits: {text:.80}")
            return
        if media_type != "application/json":
            self.violations.append("an acknowledgement of another content type")
        elif not isinstance(subject, dict):
            if code == 200:
                subject.acks += 1
                subject.retry_at = None
        elif subject["headers"].get("topic") == "ping":
            if data == json.loads(subject["data"]):
                self.pongs += 1
            else:
                self.violations.append("the answer to a ping must echo its data")
