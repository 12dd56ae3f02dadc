"""The gateway: its connections, and the sessions that outlive them for a while."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

import trio
from trio_websocket import ConnectionClosed, wrap_server_stream

from tests.fakes.discord.payloads import Payloads
from tests.fakes.discord.state import BOT, DIRECT, SERVER, Permission

DISPATCH, HEARTBEAT, IDENTIFY, PRESENCE, RESUME, RECONNECT, INVALID, HELLO, ACK = 0, 1, 2, 3, 6, 7, 9, 10, 11
GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, CONTENT = 1 << 0, 1 << 9, 1 << 12, 1 << 15
KNOWN_INTENTS = (1 << 17) - 1 | 3 << 20 | 3 << 24
OTHER_PRIVILEGED = 1 << 1 | 1 << 8  # members and presences, which are never switched on here
KEEP_THE_SESSION = (4000, 4001, 4002, 4003, 4005, 4008)  # close codes


class Close(Exception):
    """Ends a connection with a close code. With a reason, no correct client earns it."""

    def __init__(self, code, violation=""):
        self.code, self.violation = code, violation


@dataclass(eq=False)
class Connection:
    """One client's open WebSocket."""

    scope: trio.CancelScope
    outgoing: trio.MemorySendChannel  # frames, or a close code
    is_for_resuming: bool
    silent: bool = False
    frames_at: list = field(default_factory=list)

    def send(self, op, data=None, sequence=None, name=None):
        if not self.silent:
            self.outgoing.send_nowait(json.dumps({"t": name, "s": sequence, "op": op, "d": data}))


@dataclass(eq=False)
class Session:
    """What one identify began. Events are kept for it while it can be resumed."""

    id: str
    intents: int
    connection: Connection | None
    events: list = field(default_factory=list)  # the first has the sequence number 1
    confirmed: int = 0  # the highest sequence number that the client has named
    expires: float = math.inf

    def dispatch(self, name, data):
        self.events.append((name, data))
        if self.connection:
            self.connection.send(DISPATCH, data, len(self.events), name)


class Gateway(Payloads):
    """The gateway's side of each connection, and what can happen to one."""

    def __post_init__(self):
        super().__post_init__()
        self.connections = []
        self._sessions = []
        self._identified_at = -math.inf

    @property
    def sessions(self):
        """Those that are connected, or can be resumed."""
        return [session for session in self._sessions if trio.current_time() < session.expires]

    @property
    def online(self):
        return any(session.connection and not session.connection.silent for session in self.sessions)

    async def wait_online(self):
        await self.until(lambda: self.online)

    def confirmed(self, event):
        """Whether a heartbeat or a resume has counted the event of a `Message` or a `Press` as received."""
        seen = (each for session in self._sessions for each in session.events[: session.confirmed])
        return any(name.endswith("_CREATE") and data.get("id") == event.id for name, data in seen)

    def cut(self):
        """Drop every gateway connection, with no close frame. Its session can be resumed."""
        for connection in self.connections:
            self._detach(connection)
            connection.scope.cancel()

    def go_silent(self):
        """Today's gateway connections stay open but carry no more frames. A new one works."""
        for connection in self.connections:
            connection.silent = True

    def close(self, code):
        """Close every gateway connection with a code."""
        for connection in self.connections:
            self._close(connection, code)

    def ask_to_reconnect(self):
        for connection in self.connections:
            connection.send(RECONNECT)
            self._detach(connection)

    def ask_for_heartbeat(self):
        for connection in self.connections:
            connection.send(HEARTBEAT)

    def invalidate(self, *, resumable=False):
        for connection in self.connections:
            connection.send(INVALID, resumable)
            self._detach(connection, resumable)

    def expire_sessions(self):
        """As if minutes had passed: no session can be resumed. Call it after `cut`, or once claw is down."""
        for session in self._sessions:
            session.expires = -math.inf

    def reset_token(self):
        self.token = self.token[:-5] + self._new_id()[-5:] + "x"
        self.close(4004)

    def dispatch(self, name, data, intent=0):
        """Send any event. `data` may be a function of whether the session has the content intent."""
        for session in self.sessions:
            if session.intents & intent == intent:
                session.dispatch(name, data(bool(session.intents & CONTENT)) if callable(data) else data)
        self._wake()

    def _announce(self, name, message):
        if not self._may(Permission.VIEW, message.channel):
            return
        is_direct = self.channels[message.channel].type == DIRECT
        intent = DIRECT_MESSAGES if is_direct else GUILD_MESSAGES
        if name == "MESSAGE_DELETE":
            where = {} if is_direct else {"guild_id": SERVER}
            self.dispatch(name, {"id": message.id, "channel_id": message.channel} | where, intent)
        else:
            self.dispatch(name, lambda has_intent: self.event_json(message, has_intent), intent)

    def _publish(self, message):
        self.messages[message.id] = message
        if (channel := self.channels[message.channel]).archived:
            channel.archived = False
            self.dispatch("THREAD_UPDATE", self.channel_json(channel), GUILDS)
        self._announce("MESSAGE_CREATE", message)
        return message

    def _add_thread(self, thread):
        self.channels[thread.id] = thread
        if self._may(Permission.VIEW, thread.id):
            self.dispatch("THREAD_CREATE", self.channel_json(thread) | {"newly_created": True}, GUILDS)
        return thread.id

    def _session_of(self, connection):
        return next((session for session in self._sessions if session.connection is connection), None)

    def _detach(self, connection, resumable=True):
        if session := self._session_of(connection):
            session.connection = None
            session.expires = trio.current_time() + self.resume_window if resumable else -math.inf

    def _close(self, connection, code):
        self._detach(connection, code in KEEP_THE_SESSION or code < 4000)
        connection.outgoing.send_nowait(code)

    async def _serve_gateway(self, stream, is_for_resuming=False):
        if not self.reachable:
            return
        async with trio.open_nursery() as nursery:
            with suppress(ConnectionClosed):
                request = await wrap_server_stream(nursery, stream)
                query = dict(parse_qsl(urlsplit(request.path).query))
                socket = await request.accept()
                outgoing, queued = trio.open_memory_channel(math.inf)
                connection = Connection(nursery.cancel_scope, outgoing, is_for_resuming)
                nursery.start_soon(self._write, socket, queued)
                self.connections.append(connection)
                try:
                    await self._converse(connection, socket, query)
                finally:
                    self._detach(connection, not socket.closed or socket.closed.code not in (1000, 1001))
                    self.connections.remove(connection)
                    self._wake()
            nursery.cancel_scope.cancel()

    async def _write(self, socket, queued):
        with suppress(ConnectionClosed):
            async for frame in queued:
                await (socket.aclose(frame) if isinstance(frame, int) else socket.send_message(frame))

    async def _converse(self, connection, socket, query):
        try:
            if (query.get("v"), query.get("encoding")) != ("10", "json"):
                raise Close(4012, "the address needs v=10 and encoding=json")
            interval = self.heartbeat_interval
            connection.send(HELLO, {"heartbeat_interval": round(interval * 1000)})
            patience = 1.5 * interval + 10  # Policy
            with trio.move_on_after(patience) as alive:
                while True:
                    frame = await socket.get_message()
                    if connection.silent or self._on_frame(connection, frame) == HEARTBEAT:
                        alive.deadline = trio.current_time() + patience
                    self._wake()
            raise Close(4009)
        except Close as close:
            if close.violation:
                self.violations.append(f"gateway: {close.violation}")
            self._close(connection, close.code)
        while True:
            await socket.get_message()  # until the close is through

    def _on_frame(self, connection, text):
        now = trio.current_time()
        connection.frames_at = [*(at for at in connection.frames_at if now - at < 60), now]
        if len(connection.frames_at) > 120 and self.heartbeat_interval > 1:
            raise Close(4008, "over 120 frames in a minute")
        try:
            if len(text.encode()) > 4096:
                raise Close(4002, "a frame of over 4096 bytes")
            frame = json.loads(text)
            op, data = frame["op"], frame["d"]
            if op == HEARTBEAT:
                self._on_heartbeat(connection, data)
            elif op in (IDENTIFY, RESUME):
                if self._session_of(connection):
                    raise Close(4005, "it has identified already")
                if data["token"].removeprefix("Bot ") != self.token:
                    raise Close(4004)
                (self._on_identify if op == IDENTIFY else self._on_resume)(connection, data)
            elif op != PRESENCE:
                raise Close(4001, f"unknown op {op}")
            elif not self._session_of(connection):
                raise Close(4003, "a presence before identifying")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Close(4002, f"an unreadable frame: {error!r}") from None
        return op

    def _on_heartbeat(self, connection, sequence):
        if not isinstance(sequence, int | None):
            raise Close(4002, "a heartbeat holds the last sequence number, or null")
        if session := self._session_of(connection):
            session.confirmed = max(session.confirmed, sequence or 0)
        self.heartbeats += 1
        connection.send(ACK)

    def _on_identify(self, connection, data):
        intents = data["intents"]
        self.identifies.append(intents)
        if not data["properties"].keys() >= {"os", "browser", "device"}:
            raise Close(4002, "an identify needs os, browser and device")
        if self.starts_left <= 0:
            self.reset_token()
            raise Close(4004, "the day's identifies were used up, so the token was reset")
        self.starts_left -= 1  # Policy: a refused one counts too
        if intents & ~KNOWN_INTENTS:
            raise Close(4013, "unknown intents")
        if intents & OTHER_PRIVILEGED or (intents & CONTENT and not self.content_intent):
            raise Close(4014)
        if trio.current_time() < self._identified_at + self.identify_gap:
            connection.send(INVALID, False)
            return
        self._identified_at = trio.current_time()
        self._sessions.append(session := Session(f"{int(self._new_id()):032x}", intents, connection))
        ready = {
            "v": 10,
            "user": self.user_json(BOT),
            "guilds": [{"id": SERVER, "unavailable": True}] * self.in_server,
            "private_channels": [],
            "session_id": session.id,
            "resume_gateway_url": self.resume_url,
            "application": {"id": BOT, "flags": self.application_json()["flags"]},
        }
        session.dispatch("READY", ready)
        if self.in_server and intents & GUILDS:
            session.dispatch("GUILD_CREATE", self.server_json())

    def _on_resume(self, connection, data):
        session = next((each for each in self.sessions if each.id == data["session_id"]), None)
        if not connection.is_for_resuming:
            self.violations.append("gateway: a resume belongs at resume_gateway_url")
        if not session:
            connection.send(INVALID, False)
            return
        if not 0 <= data["seq"] <= len(session.events):
            session.expires = -math.inf
            raise Close(4007, "a resume from a sequence number that was never sent")
        if session.connection:
            session.connection.scope.cancel()
        session.connection, session.expires = connection, math.inf
        session.confirmed = max(session.confirmed, data["seq"])
        for sequence, (name, event) in enumerate(session.events[data["seq"] :], data["seq"] + 1):
            connection.send(DISPATCH, event, sequence, name)
        session.dispatch("RESUMED", {})
        self.resumes += 1
