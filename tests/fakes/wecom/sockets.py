"""The bot's one WebSocket: subscribing, eviction, pushes, and the answer to each request."""

import json
import time
from dataclasses import dataclass

import trio
from wsproto.events import CloseConnection

from tests.fakes.text_sockets import Connection, TextSockets
from tests.fakes.wecom.messages import Messages
from tests.fakes.wecom.state import Code, Refusal, Request, Violation, require


@dataclass(eq=False)
class Socket(Connection):
    """It is `retired` once it was evicted, or WeCom has forgotten that it subscribed."""

    subscribed: bool = False


class Sockets(Messages, TextSockets):
    def __post_init__(self):
        super().__post_init__()
        self._backlog = []
        self._held = []  # each request that waits for `release`, with its socket

    @property
    def online(self):
        return bool(self._current and not self._current.silent)

    def evict(self):
        """Tell the bot that another client has subscribed, and close its socket."""
        socket = self._current
        body = {"msgid": self._id("event"), "create_time": int(time.time()), "aibotid": self.bot_id}
        body |= {"msgtype": "event", "event": {"eventtype": "disconnected_event"}}
        socket.send({"cmd": "aibot_event_callback", "headers": {"req_id": self._id("req")}, "body": body})
        socket.outgoing.append(CloseConnection(1000))
        socket.retired = True
        self.evictions += 1
        self._wake()

    def drop_subscription(self):
        """The socket stays open and answers pings, but gets no pushes, and its other requests are refused."""
        self._current.retired = True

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

    def release(self, cmd):
        """Answer the requests that `held_commands` has kept waiting."""
        self.held_commands.discard(cmd)
        for socket, request in [each for each in self._held if each[1].cmd == cmd]:
            self._held.remove((socket, request))
            self._answer_request(socket, request)
        self._wake()

    @property
    def _current(self):
        return next((each for each in self.connections if each.subscribed and not each.retired), None)

    def _admit_socket(self, request):
        return Socket()

    def _greet(self, connection):
        """WeCom waits for the client to speak."""

    def _take_acknowledgement(self, socket, text):
        """WeCom's pushes need none, so each frame from the client is a request."""
        try:
            frame = json.loads(text)
            cmd, req_id, body = frame["cmd"], frame["headers"]["req_id"], frame.get("body", {})
        except (ValueError, KeyError, TypeError):
            self.violations.append(f"a frame that is no request: {text:.80}")
            return
        self.requests.append(request := Request(cmd, req_id, body, trio.current_time()))
        if any(other is socket and held.req_id == req_id for other, held in self._held):
            self.violations.append(f"{cmd}: its req_id still awaits an answer")
        if cmd in self.held_commands:
            self._held.append((socket, request))
        else:
            self._answer_request(socket, request)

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
        if socket.retired:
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
        self._backlog[:0] = self.repeats()
