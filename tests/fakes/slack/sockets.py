"""Socket Mode: the connections, the events that go over them, and their acknowledgements and retries."""

import json
import math
import time
import uuid
from urllib.parse import parse_qsl, urlsplit

import trio

from tests.fakes.slack.state import APP, BOT, FAMILIES, TEAM, Envelope, State, scope_for, type_of
from tests.fakes.text_sockets import Connection, TextSockets

MAX_CONNECTIONS = 10


class Sockets(State, TextSockets):
    """The sending of events. One that happens while no socket is open is never sent."""

    def disconnect(self, reason="refresh_requested"):
        """Ask the app to reconnect. A socket closes 10 s later; after a "warning" it works until then."""
        for connection in self.connections:
            self._retire(connection, reason)
        self._wake()

    def push(self, frame):
        """Send any text or JSON over the newest socket."""
        self.connections[-1].send(frame)
        self._wake()

    def redeliver(self, what):
        """Send an envelope again, or those of a message, as if the acknowledgement had been lost."""
        for envelope in getattr(what, "envelopes", [what]):
            envelope.retries += 1
            self._deliver(envelope)

    def raise_event(self, event):
        """Send any event of the Events API."""
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": event,
            "event_id": self._id("Ev"),
            "event_time": int(time.time()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}],
        }
        return self._send(Envelope("events_api", payload))

    def _announce(self, message):
        """Raise a message's events. A mention outside a private chat makes two."""
        subtype = {"subtype": "file_share"} if message.files else {}
        message.envelopes += self._mention_event(message)
        message.envelopes += self._message_event(message.channel, subtype | self.as_json(message))

    def _announce_change(self, message, before):
        if message.deleted and not self._replies(message):
            change = {"subtype": "message_deleted", "deleted_ts": message.ts}
        else:
            change = {"subtype": "message_changed", "message": self.as_json(message)}
        event = {"type": "message", "hidden": True, "ts": self._ts(), "previous_message": before, **change}
        return self._message_event(message.channel, event)

    def _message_event(self, channel, event):
        kind = type_of(channel)
        if not self._is_subscribed(f"message.{FAMILIES[kind]}", channel):
            return []
        return [self.raise_event(event | {"channel": channel, "channel_type": kind, "event_ts": event["ts"]})]

    def _mention_event(self, message):
        is_mention = f"<@{BOT}>" in message.fields["text"] and type_of(message.channel) != "im"
        if not (is_mention and self._is_subscribed("app_mention", message.channel)):
            return []
        place = {"type": "app_mention", "channel": message.channel, "event_ts": message.ts}  # no channel_type
        return [self.raise_event(self.as_json(message) | place)]

    def _is_subscribed(self, event, channel):
        is_member = channel in self.member_of or type_of(channel) == "im"
        return is_member and event in self.events and scope_for(event) in self.scopes

    def _send(self, envelope):
        self.envelopes.append(envelope)
        if self.connections:
            self._deliver(envelope)
        return envelope

    def _deliver(self, envelope):
        frame = {"type": envelope.type, "envelope_id": str(uuid.uuid4()), "payload": envelope.payload}
        frame["accepts_response_payload"] = False
        if envelope.type == "events_api":  # a press is never tried again
            frame |= {
                "retry_attempt": envelope.retries,
                "retry_reason": "timeout" if envelope.retries else "",
            }
            delays = self.retry_delays[envelope.retries :]
            envelope.retry_at = trio.current_time() + delays[0] if delays and not envelope.acked else None
        # Policy: the newest socket gets it, where Slack picks any.
        if connection := next((each for each in reversed(self.connections) if not each.retired), None):
            connection.awaited[frame["envelope_id"]] = envelope
            connection.send(frame)
            envelope.deliveries += 1
        self._wake()

    async def _retry_envelopes(self):
        while True:
            waiting = [each for each in self.envelopes if each.retry_at is not None]
            with trio.move_on_at(min((each.retry_at for each in waiting), default=math.inf)):
                await self._changed.wait()
            for envelope in waiting:
                if envelope.retry_at is not None and envelope.retry_at <= trio.current_time():
                    self.redeliver(envelope)

    def _retire(self, connection, reason):
        connection.send({"type": "disconnect", "reason": reason, "debug_info": {"host": "applink-1"}})
        connection.retired = reason != "warning"
        connection.scope.deadline = trio.current_time() + 10

    def _admit_socket(self, request):
        ticket = dict(parse_qsl(urlsplit(request.target.decode()).query)).get("ticket")
        if not self.tickets.get(ticket):
            self.violations.append("a socket's address works only once")
            return None
        self.tickets[ticket] = False
        return Connection()

    def _greet(self, connection):
        count = len(self.connections)
        if count > MAX_CONNECTIONS:
            self._retire(connection, "too_many_websockets")
        else:
            info = {"connection_info": {"app_id": self.token_app}, "debug_info": {"host": "applink-1"}}
            connection.send({"type": "hello", "num_connections": count, **info})

    def _take_acknowledgement(self, connection, text):
        try:
            envelope = connection.awaited.pop(json.loads(text)["envelope_id"])
        except (ValueError, KeyError, TypeError):
            self.violations.append(f"a frame that acknowledges nothing that this socket awaits: {text:.80}")
        else:
            envelope.acks += 1
            envelope.retry_at = None
