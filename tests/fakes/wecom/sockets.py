"""The bot's one WebSocket: subscribing, eviction, pushes, and the answer to each request."""

import json
import math
import time
from dataclasses import dataclass, field

import trio
from wsproto import ConnectionType, WSConnection, events
from wsproto.connection import ConnectionState

from tests.fakes.wecom.messages import Messages
from tests.fakes.wecom.state import Code, Refusal, Request, Violation, require


@dataclass(eq=False)
class Socket:
    """One client's open WebSocket."""

    scope: trio.CancelScope
    outgoing: list = field(default_factory=list)  # wsproto's events
    in_flight: set = field(default_factory=set)  # the `req_id` of each request that awaits its answer
    subscribed: bool = False
    lapsed: bool = False  # WeCom has forgotten that it subscribed
    evicted: bool = False
    silent: bool = False

    def send(self, frame):
        text = frame if isinstance(frame, str) else json.dumps(frame, ensure_ascii=False)
        self.outgoing.append(events.TextMessage(text))


class Sockets(Messages):
    def __post_init__(self):
        super().__post_init__()
        self._backlog = []

    @property
    def online(self):
        return bool(self._current and not self._current.silent)

    async def wait_online(self):
        await self.until(lambda: self.online)

    def cut(self):
        """Drop every socket, with no closing handshake."""
        for socket in self.sockets:
            socket.scope.cancel()
        self.sockets.clear()

    def go_silent(self):
        """The open sockets stay open but carry no more frames. A new one works."""
        for socket in self.sockets:
            socket.silent = True

    def evict(self):
        """Tell the bot that another client has subscribed, and close its socket."""
        socket = self._current
        body = {"msgid": self._id("event"), "create_time": int(time.time()), "aibotid": self.bot_id}
        body |= {"msgtype": "event", "event": {"eventtype": "disconnected_event"}}
        socket.send({"cmd": "aibot_event_callback", "headers": {"req_id": self._id("req")}, "body": body})
        socket.outgoing.append(events.CloseConnection(1000))
        socket.evicted = True
        self.evictions += 1
        self._wake()

    def drop_subscription(self):
        """The socket stays open and answers pings, but gets no pushes, and its other requests are refused."""
        self._current.lapsed = True

    def revoke(self):
        """Replace the secret, as the bot's owner can."""
        self.secret += "new"
        self.cut()

    def push(self, frame):
        """Send any text or JSON to the bot."""
        self._current.send(frame)
        self._wake()

    def deliver(self, push):
        """Send a `Push`, for the first time or again."""
        if self.online:
            push.socket = self._current
            push.deliveries += 1
            self.push(push.frame)
        elif self.keeps_backlog:
            self._backlog.append(push)

    @property
    def _current(self):
        subscribed = (each for each in self.sockets if each.subscribed)
        return next((each for each in subscribed if not (each.evicted or each.lapsed)), None)

    async def _serve_socket(self, stream, request):
        wire = WSConnection(ConnectionType.SERVER)
        wire.initiate_upgrade_connection(list(request.headers), request.target)
        list(wire.events())
        await stream.send_all(wire.send(events.AcceptConnection()))
        async with trio.open_nursery() as nursery:
            self.sockets.append(socket := Socket(nursery.cancel_scope))
            try:
                nursery.start_soon(self._write, socket, stream, wire)
                await self._read(socket, stream, wire, nursery)
            finally:
                self.sockets[:] = [each for each in self.sockets if each is not socket]
                nursery.cancel_scope.cancel()
                self._wake()

    async def _write(self, socket, stream, wire):
        while wire.state is not ConnectionState.CLOSED:
            await self.until(lambda: socket.outgoing and not socket.silent, math.inf)
            event = socket.outgoing.pop(0)
            is_closing = isinstance(event, events.CloseConnection)
            if wire.state is ConnectionState.OPEN or is_closing:
                await stream.send_all(wire.send(event))
            if is_closing:
                await stream.send_eof()
                return

    async def _read(self, socket, stream, wire, nursery):
        text = ""
        async for data in stream:
            if socket.silent or socket.evicted or wire.state is not ConnectionState.OPEN:
                continue
            wire.receive_data(data)
            for event in wire.events():
                if isinstance(event, events.Ping | events.CloseConnection):
                    socket.outgoing.append(event.response())
                elif isinstance(event, events.BytesMessage):
                    self.violations.append("a binary frame")
                elif isinstance(event, events.TextMessage):
                    text += event.data
                    if event.message_finished:
                        self._take(socket, text, nursery)
                        text = ""
            self._wake()

    def _take(self, socket, text, nursery):
        try:
            frame = json.loads(text)
            cmd, req_id, body = frame["cmd"], frame["headers"]["req_id"], frame.get("body", {})
        except (ValueError, KeyError, TypeError):
            self.violations.append(f"a frame that is no request: {text:.80}")
            return
        self.requests.append(request := Request(cmd, req_id, body, trio.current_time()))
        if req_id in socket.in_flight:
            self.violations.append(f"{cmd}: its req_id still awaits an answer")
        if cmd in self.held_commands:
            socket.in_flight.add(req_id)
            nursery.start_soon(self._answer_once_released, socket, request)
        else:
            self._answer_request(socket, request)

    async def _answer_once_released(self, socket, request):
        await self.until(lambda: request.cmd not in self.held_commands, math.inf)
        socket.in_flight.discard(request.req_id)
        self._answer_request(socket, request)
        self._wake()

    def _answer_request(self, socket, request):
        answer, fault = {"headers": {"req_id": request.req_id}, "errcode": 0, "errmsg": "ok"}, None
        try:
            try:
                fault = self._fault_for(request.cmd, self._chat_of(request), request.body.get("msgtype"))
                if fault and fault.code is not None:
                    raise Refusal(fault.code)
                if body := self._carry_out(socket, request):
                    answer["body"] = body
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise Violation(Code.BAD_PARAMETER, f"an unreadable body: {error!r}") from None
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{request.cmd}: {refusal.why}")
            request.errcode = refusal.code
            answer |= {"errcode": refusal.code, "errmsg": f"{refusal.why}, hint: [{self._id('')}]"}
        if not fault or fault.code is not None:
            socket.send(answer)
        while self.online and self._backlog:
            self.deliver(self._backlog.pop(0))

    def _carry_out(self, socket, request):
        if request.cmd == "aibot_subscribe":
            return self._subscribe(socket, request.body)
        require(socket.subscribed, "a request before aibot_subscribe", Code.NOT_SUBSCRIBED)
        if request.cmd == "ping":
            return None
        if socket.lapsed:
            raise Refusal(Code.NOT_SUBSCRIBED, "aibot websocket not subscribed")
        require(request.cmd.startswith("aibot_") and hasattr(self, f"_{request.cmd}"), "an unknown command")
        return getattr(self, f"_{request.cmd}")(request)

    def _subscribe(self, socket, body):
        require(not socket.subscribed, "a socket subscribes only once")
        if (body["bot_id"], body["secret"]) != (self.bot_id, self.secret):
            raise Refusal(Code.BAD_CREDENTIALS, "invalid bot_id or secret")
        if self._current:
            self.evict()
        socket.subscribed = True
        self.connects += 1
