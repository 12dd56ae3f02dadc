"""The gateway protocol, a WebSocket of numbered events: logging in or resuming, and the heartbeat.

Discord defined it. A link brings the address, the intents, and what its events and close codes mean. Events
need no acknowledgement, but a resume replays all after the number that it names. So the service is never told
of one that is not on disk.
"""

import math
import random
import sys
from collections.abc import Callable
from typing import NoReturn, TypeVar

import msgspec
import trio
from msgspec import Raw, Struct
from msgspec.structs import replace

from claw.core.link import LinkDown, Port
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.links.inbox import MAX_WAITING, Acknowledge
from claw.net.websocket import WebSocket, open_websocket
from claw.texts import Phrase

MAX_FRAME_BYTES = 16 * 2**20  # a large server describes itself in one
READY_TIMEOUT = 30.0  # seconds
MAX_RESUMES = 3  # that may get no further in a row, before the session counts as lost
MAX_UNRECORDED = MAX_WAITING // 2  # events; past this the socket is not read, so a long replay fits the inbox
# A bot that uses up its daily log-ins has its token reset. Resuming does not count.
FREE_LOGINS, RESERVED_LOGINS = 100, 20
LOGIN_GAP = 6.0  # seconds; the service takes one log-in in five
_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _RECONNECT, _INVALID, _HELLO = 0, 1, 2, 6, 7, 9, 10
_SESSION_NOTE, _LOGIN_NOTE = "session", "last.login"
_SAVING_LOGINS = Phrase(
    "The bot has logged in very often today, so claw waits {minutes} min to stay within the daily limit. "
    "Look in `claw logs` for a crash loop, and stop other programs that use this token.",
    "机器人今天登录过于频繁，为了不超出每日上限，claw 将等待 {minutes} 分钟。"
    "请用 `claw logs` 查看是否在反复崩溃，并停止其他使用这个令牌的程序。",
)

Event = TypeVar("Event", bound=Struct)
Take = Callable[[str, Raw], None]  # given an event's name and data; it must not wait


class Logins(Struct, frozen=True):
    """How many log-ins the bot has left, and for how many milliseconds they must last."""

    total: int
    remaining: int
    reset_after: float

    def wait(self, since_last: float) -> float:
        """Seconds until the next may be used. After the first hundred, the rest are spread over the day."""
        spare, seconds = self.remaining - RESERVED_LOGINS, self.reset_after / 1000
        if spare <= 0:
            return max(seconds, 60)  # only a new count ends this wait
        gap = 0 if self.total - self.remaining < FREE_LOGINS else seconds / spare
        return max(gap, LOGIN_GAP) - max(since_last, 0)


class Endpoint(Struct, frozen=True):
    """The answer to `GET /gateway/bot`."""

    url: str
    session_start_limit: Logins


class Session(Struct, frozen=True):
    """A point in the stream of events. It is kept in a note, so that even a restart can resume from it."""

    id: str = ""  # empty if there is none to resume
    url: str = ""
    number: int = 0  # of the latest event
    bot: str = ""  # our own user id
    intents: int = 0
    heard_until: float = 0  # Unix seconds of the latest message, or else of the very first connection
    gap_began: float = 0  # `heard_until` at the log-in: what came between the two is only in the history


class _Frame(Struct, frozen=True):
    """An opcode and its data. An event also has a number and a name."""

    op: int
    d: Raw = Raw(b"null")
    s: int | None = None
    t: str | None = None


class _Hello(Struct, frozen=True):
    """The first frame on a socket."""

    heartbeat_interval: float  # milliseconds


class _Ready(Struct, frozen=True):
    """The first event of a session."""

    user: dict[str, object]
    session_id: str
    resume_gateway_url: str


class Gateway:
    """One bot's side of the gateway. It outlives connections, and serves one at a time."""

    def __init__(self, service: str, token: str, query: str, now: Callable[[], float]) -> None:
        self._service = service
        self._token = token
        self._query = query
        self._now = now  # by the server's clock
        self._saved: Session | None = None
        self._before = self._received = Session()  # just before the latest event, and just after
        self._unrecorded: dict[object, Session] = {}  # for each hold, the point just before its event
        self._recorded = Wakeup()
        self._failed_resumes = 0
        self._awaits_ack = False

    @property
    def session(self) -> Session:
        """The point up to which every event is on disk."""
        return next(iter(self._unrecorded.values()), self._received)

    def hold(self, sent_at: float = 0) -> Acknowledge:
        """For `take`: stay before this event until the result is called. A new message says its time."""
        key = object()  # an event may be held more than once
        self._unrecorded[key] = self._before
        self._received = replace(self._received, heard_until=sent_at or self._received.heard_until)

        async def acknowledge() -> None:
            self._unrecorded.pop(key, None)
            self._recorded.ring()

        return acknowledge

    def forget_session(self) -> None:
        """Make the next connection log in afresh."""
        self._received, self._unrecorded = replace(self.session, id=""), {}

    def restore(self, port: Port) -> None:
        """Call this before `serve`. It takes up the session of claw's last run."""
        if self._saved is None:
            noted = port.recall(_SESSION_NOTE) or "{}"
            self._saved = self._received = msgspec.json.decode(noted, type=Session)

    async def serve(self, port: Port, endpoint: Endpoint, intents: int, take: Take) -> NoReturn:
        """Serve one connection. Raises `LinkDown` or `NetError`, which is `SocketClosed` for a close code.

        `endpoint` must be fresh. That also keeps an outage of the network from counting as a failed resume.
        """
        start = self.session
        self._received, self._unrecorded = start, {}
        if start.id and start.intents == intents and self._failed_resumes < MAX_RESUMES:
            self._failed_resumes += 1
        else:
            self.forget_session()
            await self._wait_for_login(port, endpoint.session_start_limit)
        url = (start.url if self._received.id else endpoint.url).rstrip("/")
        try:
            async with open_websocket(f"{url}/?{self._query}", max_bytes=MAX_FRAME_BYTES) as socket:
                await self._read(socket, port, intents, take)
        finally:
            if self.session != start:  # or else an event that cannot be recorded would be replayed for ever
                self._failed_resumes = 0
            self._save(port)
        raise LinkDown(f"{self._service} did not answer the log-in.")

    async def _wait_for_login(self, port: Port, logins: Logins) -> None:
        if (wait := logins.wait(self._now() - float(port.recall(_LOGIN_NOTE) or 0))) > LOGIN_GAP:
            why = _SAVING_LOGINS.filled(minutes=math.ceil(wait / 60))
            raise LinkDown(why.english, chinese=why.chinese)
        await trio.sleep(max(wait, 0))

    async def _read(self, socket: WebSocket, port: Port, intents: int, take: Take) -> None:
        """Returns only if no first event comes in time."""
        async with trio.open_nursery() as nursery:
            nursery.cancel_scope.deadline = trio.current_time() + READY_TIMEOUT
            while True:
                frame = msgspec.json.decode(await socket.receive(), type=_Frame)
                self._awaits_ack = False  # any frame will do, since the answer may be behind a long replay
                if frame.op == _DISPATCH:
                    nursery.cancel_scope.deadline = math.inf
                    if frame.t == "READY":
                        self._begin(msgspec.json.decode(frame.d, type=_Ready), frame.s or 0, intents, port)
                    port.connected()
                    self._before = self._received
                    self._received = replace(self._before, number=frame.s or self._before.number)
                    take(frame.t or "", frame.d)
                    while len(self._unrecorded) >= MAX_UNRECORDED:
                        await self._recorded.wait()
                elif frame.op == _HELLO:
                    await self._introduce(socket, port, intents)
                    interval = msgspec.json.decode(frame.d, type=_Hello).heartbeat_interval / 1000
                    nursery.start_soon(self._keep_beating, socket, port, interval)
                elif frame.op == _HEARTBEAT:
                    await self._beat(socket, port)
                elif frame.op in (_RECONNECT, _INVALID):
                    if frame.op == _INVALID and bytes(frame.d) != b"true":
                        self.forget_session()
                    raise LinkDown(f"{self._service} asked for a new connection.")

    async def _introduce(self, socket: WebSocket, port: Port, intents: int) -> None:
        if (session := self.session).id:
            point = {"session_id": session.id, "seq": session.number}
            await _send(socket, _RESUME, {"token": self._token, **point})
        else:
            port.remember(_LOGIN_NOTE, str(self._now()))
            about = {"os": sys.platform, "browser": "claw", "device": "claw"}
            await _send(socket, _IDENTIFY, {"token": self._token, "intents": intents, "properties": about})

    def _begin(self, ready: _Ready, number: int, intents: int, port: Port) -> None:
        # The server's clock is known only to the second, and nothing from before this moment may run.
        heard_until = self._received.heard_until or self._now() + 1
        self._received = Session(
            id=ready.session_id,
            url=ready.resume_gateway_url,
            number=number,
            bot=str(ready.user["id"]),
            intents=intents,
            heard_until=heard_until,
            gap_began=heard_until,
        )
        self._save(port)

    async def _keep_beating(self, socket: WebSocket, port: Port, interval: float) -> NoReturn:
        await trio.sleep(interval * random.random())
        self._awaits_ack = False
        while not self._awaits_ack:
            self._awaits_ack = True
            with trio.move_on_after(interval):
                await self._beat(socket, port)
                await trio.sleep_forever()
        raise LinkDown(f"{self._service} fell silent, and answered no heartbeat.")

    async def _beat(self, socket: WebSocket, port: Port) -> None:
        self._save(port)  # the service need not keep the events that a heartbeat has counted
        await _send(socket, _HEARTBEAT, self.session.number if self.session.id else None)

    def _save(self, port: Port) -> None:
        """A note that lags is harmless: it only brings repeats."""
        if self.session != self._saved:
            self._saved = self.session
            port.remember(_SESSION_NOTE, msgspec.json.encode(self._saved).decode())


def read_event(data: Raw, kind: type[Event] | None) -> Event | None:
    """For `take`. An event that cannot be read is skipped, or each resume would end at it again."""
    try:
        return msgspec.json.decode(data, type=kind) if kind else None
    except (ValueError, RecursionError):
        log.warning("unreadable event skipped")
        return None


async def _send(socket: WebSocket, op: int, data: object) -> None:
    await socket.send(msgspec.json.encode({"op": op, "d": data}).decode())
