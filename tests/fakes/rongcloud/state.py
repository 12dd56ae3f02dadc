"""The fake's settings, and its record of what happened."""

from __future__ import annotations

import base64
import json
import time
import zlib
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, Literal

import trio
from trio_websocket import WebSocketConnection

from tests.fakes.rongcloud.protobuf import Json

Route = Literal["config", "register", "refresh"]


@dataclass
class Frame:
    """One WebSocket message, as kept in Mock.trace."""

    user: str
    from_client: bool
    raw: bytes
    decoded: Json
    at: float = field(default_factory=time.monotonic)


@dataclass
class Sent:
    """A message that a client published. `status` is 0 if it was accepted."""

    user: str
    topic: str
    kind: int
    target: str
    classname: str
    content: Any
    body: Json
    status: int
    uid: str
    time: int
    confirmed: bool = True  # False if its PUBACK was withheld


@dataclass
class Link:
    """One client's open connection."""

    user: str
    stream: trio.SocketStream
    ws: WebSocketConnection
    last_id: int = 0
    silent: bool = False  # it stays open, but carries no frame either way
    unacked: set[int] = field(default_factory=set)  # QoS 1 pushes still waiting for a PUBACK

    def next_id(self) -> int:
        self.last_id = self.last_id % 65535 + 1
        return self.last_id


@dataclass
class Room:
    """A chat room's members and messages."""

    members: set[str] = field(default_factory=set)
    log: list[Json] = field(default_factory=list)


@dataclass
class State:
    """The fake's settings, and its record of what happened."""

    # Settings; all may be changed while the mock runs.
    appkey: str = "mockappkey"
    rate_limit: int | None = 5  # Policy: accepted publishes per user in any sliding second
    page_size: int = 50
    compress: bool = False  # gzip pull replies when the client allows it
    answer_pings: bool = True
    edits_status: int = 0  # with which a pull of edits is refused
    chatroom_echo: bool = False  # Policy: whether later chatroom pulls return the puller's own messages
    navi: Json = field(default_factory=dict)  # merged over the navi reply, e.g. {"openHistoryMsg": 0}
    stores: tuple[str, ...] = ("qiniu",)  # named in an upload grant, best first
    store_faults: dict[str, int] = field(default_factory=dict)  # store -> the HTTP status it answers with

    # What happened.
    navi_url: str = ""
    server_url: str = ""
    nodes: dict[str, Json] = field(default_factory=dict)  # node id -> the request that registered it
    ws_addr: str = ""
    trace: list[Frame] = field(default_factory=list)
    sent: list[Sent] = field(default_factory=list)
    requests: list[Json] = field(default_factory=list)  # HTTP requests and WebSocket handshakes
    violations: list[str] = field(default_factory=list)  # where a client strayed from the protocol
    files: dict[str, bytes] = field(default_factory=dict)  # uploads; served at navi_url/files/<key>
    links: dict[str, Link] = field(default_factory=dict)
    groups: dict[str, set[str]] = field(default_factory=dict)  # a group not listed accepts any sender
    rooms: dict[str, Room] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._users: dict[str, str] = {}
        self._mail: dict[str, list[Json]] = defaultdict(list)
        self._edits: dict[str, list[tuple[int, Json]]] = defaultdict(list)  # each after its time
        self._delivered: set[tuple[str, str]] = set()
        self._recent: dict[str, deque[float]] = defaultdict(deque)
        self._refusals: dict[str, tuple[int, int, bool]] = {}
        self._send_faults: deque[int | None] = deque()
        self._route_faults: dict[Route, tuple[int, int]] = {}
        self._url_topics: dict[str, str] = {}
        self._clock = self._taken = self._refreshes = 0
        self._changed = trio.Event()

    def add_user(self, user: str) -> str:
        """Returns a token whose navi suffix points at this mock."""
        head = base64.b64encode(b"\xfb\xff\xfe mock " + user.encode()).decode() + "@"  # starts with "+//+"
        self._users[head] = user
        return head + self.navi_url

    def _wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    def _tick(self) -> int:
        self._clock = max(self._clock + 1, int(time.time() * 1000))
        return self._clock

    def _down(self, sender: str, kind: int, group: str, classname: str, content: Any, fields: Json) -> Json:
        now = self._tick()
        bits = now << 38 | kind << 22 | zlib.crc32((group or sender).encode()) & 0x3FFFFF
        digits = "".join("23456789ABCDEFGHJKLMNPQRSTUVWXYZ"[bits >> s & 31] for s in range(75, -1, -5))
        return {
            "fromUserId": sender,
            "type": kind,
            "groupId": group,
            "classname": classname,
            "content": content if isinstance(content, str) else json.dumps(content, ensure_ascii=False),
            "dataTime": now,
            "status": 48,
            "msgId": "-".join(digits[i : i + 4] for i in (0, 4, 8, 12)),
            **fields,
        }

    def _forget(self, link: Link) -> None:
        if self.links.get(link.user) is link:
            del self.links[link.user]
            for room in self.rooms.values():  # Policy: membership ends with the connection
                room.members.discard(link.user)
            self._wake()

    def _refusal(self, user: str, stage: int) -> int:
        entry = self._refusals.get(user, (0, 0, False))
        if entry[stage] and entry[2]:
            del self._refusals[user]
        return entry[stage]
