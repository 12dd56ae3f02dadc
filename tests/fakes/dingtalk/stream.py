"""Stream mode: the tickets, the sockets, the messages that go over them, and their redelivery."""

import json
import math
import time
import uuid
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import trio

from tests.fakes.dingtalk.state import Refusal, State, require
from tests.fakes.text_sockets import Connection, TextSockets

MESSAGES = "/v1.0/im/bot/messages/get"
TOPICS = {MESSAGES, "/v1.0/card/instances/callback"}
TICKET_LIFETIME = 90
CLOSES_AFTER = 10  # seconds from a `disconnect` frame


@dataclass(eq=False)
class Subscriber(Connection):
    """A socket, and the topics that its ticket was asked for."""

    topics: frozenset = frozenset()


def frame_of(kind, topic, data):
    headers = {
        "appId": "fake-app",
        "contentType": "application/json",
        "messageId": uuid.uuid4().hex,  # new with each delivery
        "time": str(int(time.time() * 1000)),
        "topic": topic,
    }
    return {"specVersion": "1.0", "type": kind, "headers": headers, "data": json.dumps(data)}


class Stream(State, TextSockets):
    """The delivery of people's messages."""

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

    def _admit_socket(self, request):
        ticket = dict(parse_qsl(urlsplit(request.target.decode()).query)).get("ticket")
        if ticket not in self.tickets:
            self.violations.append("a ticket that is unknown, badly escaped or used already")
            return None
        ends_at, topics = self.tickets.pop(ticket)
        return Subscriber(topics=frozenset(topics)) if trio.current_time() <= ends_at else None

    def _greet(self, connection):
        for message in self.incoming:
            if self.keeps_backlog and not message.acked:
                self._deliver(message)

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
