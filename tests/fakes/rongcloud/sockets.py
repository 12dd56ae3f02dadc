"""The WebSocket side: the handshake, and what each frame from a client does."""

from __future__ import annotations

import gzip
import json
import struct
import time
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_server_stream

from tests.fakes.rongcloud.delivery import Delivery
from tests.fakes.rongcloud.frames import (
    CHATROOM,
    CONNACK,
    GROUP,
    MAX_CONTENT_BYTES,
    PINGRESP,
    PRIVATE,
    QUERIES,
    QUERYACK,
    SEND_TOPICS,
    parse_client_frame,
    sized,
)
from tests.fakes.rongcloud.protobuf import Json, pb_encode
from tests.fakes.rongcloud.queries import Queries
from tests.fakes.rongcloud.state import Frame, Link, Room, Sent


class Sockets(Delivery, Queries):
    """The fake's WebSocket server."""

    async def _serve_ws(self, stream: trio.SocketStream) -> None:
        async with trio.open_nursery() as nursery:
            with suppress(ConnectionClosed), trio.move_on_after(5) as handshake:
                request = await wrap_server_stream(nursery, stream)
                ws = await request.accept()
                handshake.deadline = float("inf")
                await self._converse(request.path, stream, ws)
            nursery.cancel_scope.cancel()

    async def _converse(self, path: str, stream: trio.SocketStream, ws: WebSocketConnection) -> None:
        query = dict(parse_qsl(urlsplit(path).query, keep_blank_values=True))
        self.requests.append({"method": "WS", "path": path, "query": query})
        if urlsplit(path).path != "/websocket" or not {"sdkVer", "deviceId", "apiVer"} <= query.keys():
            self.violations.append(f"bad WebSocket URL {path}")
        link = Link(user := self._users.get(query.get("token", ""), ""), stream, ws)
        status = (
            2
            if query.get("appId") != self.appkey
            else 4
            if not user
            else 1
            if query.get("protocolVer") not in ("3", "4")
            else self._refusal(user, 1)
        )
        if status:
            await self._send(link, bytes([CONNACK << 4, 0, status]), status=status)
            return await ws.aclose()
        if user in self.links:
            await self.kick(user)
        now = self._tick()
        tail = sized(user) + sized("mock-session") + struct.pack(">Q", now)
        info = {"status": 0, "userId": user, "sessionId": "mock-session", "time": now}
        if query["protocolVer"] == "4":
            tail, info = b"\x0f" + tail + struct.pack(">H", 1000), {**info, "flags": 15, "lastId": 1000}
        await self._send(link, bytes([CONNACK << 4, 0, 0]) + tail, **info)
        self.links[user] = link
        self._wake()
        try:
            while True:
                raw = await ws.get_message()
                if link.silent:
                    continue
                try:
                    if not isinstance(raw, bytes):
                        raise ValueError("text message")
                    frame = parse_client_frame(raw)
                except ValueError as error:
                    self.violations.append(f"{error}: {raw[:64]!r}")
                    return await ws.aclose(1002)
                self.trace.append(Frame(user, True, raw, frame))
                await self._on_frame(link, frame)
                self._wake()
        finally:
            self._forget(link)

    async def _on_frame(self, link: Link, frame: Json) -> None:
        name, topic = frame["frame"], frame.get("topic")
        if name == "PINGREQ" and self.answer_pings:
            await self._send(link, bytes([PINGRESP << 4]))
        elif name == "PUBACK":
            if frame["id"] not in link.unacked:
                self.violations.append(f"PUBACK {frame['id']} answers nothing")
            link.unacked.discard(frame["id"])
        elif name == "PUBLISH" and topic in SEND_TOPICS:
            await self._on_publish(link, frame)
        elif name == "QUERY":
            status, body = self._on_query(link.user, frame["topic"], frame["target"], frame["body"])
            message = "Empty" if status else QUERIES[frame["topic"]][1]
            if self.compress and frame["body"].get("compress") and not status:
                packed = gzip.compress(pb_encode(message, body), mtime=0)
                body = {"syncTime": 0, "compress": True, "gzip": packed.hex()}
            qos, seconds = (
                int(bool(topic == "pullMsg")),
                int(time.time()),
            )  # Policy: only pulls ask for QUERYCON
            head = struct.pack(">BHIH", QUERYACK << 4 | qos << 1, frame["id"], seconds, status)
            await self._send(
                link,
                head + pb_encode(message, body),
                id=frame["id"],
                seconds=seconds,
                status=status,
                answers=topic,
                message=message,
                body=body,
            )
        elif name == "PUBLISH":
            self.violations.append(f"unknown PUBLISH topic {topic}")

    async def _on_publish(self, link: Link, frame: Json) -> None:
        user, topic, target, up = link.user, frame["topic"], frame["target"], frame["body"]
        kind, transient, classname = SEND_TOPICS[topic], topic.endswith("S"), up["classname"]
        try:
            content = json.loads(up["content"])
            if topic == "recallMsg":
                kind, target = content["conversationType"], content["targetId"]
        except (ValueError, KeyError, TypeError):
            content = up["content"]
            self.violations.append(f"bad content in {topic}")
        if frame["qos"] != 1:
            self.violations.append(f"{topic} sent with QoS {frame['qos']}")
        recent, now = self._recent[user], trio.current_time()
        while recent and now - recent[0] >= 1:
            recent.popleft()
        fault = self._send_faults.popleft() if self._send_faults and not transient else 0
        status = fault or (
            20604
            if self.rate_limit is not None and len(recent) >= self.rate_limit
            else 30016
            if len(up["content"].encode()) > MAX_CONTENT_BYTES
            else 22406
            if kind == GROUP and user not in self.groups.get(target, {user})
            else 23406
            if kind == CHATROOM and user not in self.rooms.get(target, Room()).members
            else 0
        )
        down = self._down(
            user,
            kind,
            "" if kind == PRIVATE else target,
            classname,
            up["content"],
            {"status": (up["sessionId"] & 7) << 4, "optionBits": up.get("optionBits", 0)},
        )
        uid = "" if status or transient else down["msgId"]
        self.sent.append(
            Sent(user, topic, kind, target, classname, content, up, status, uid, down["dataTime"])
        )
        self.sent[-1].confirmed = fault is not None
        if not transient and fault is not None:
            await self._puback(link, frame["id"], status, down["dataTime"], uid)
        if status:
            return
        recent.append(now)
        same = {k: down[k] for k in ("msgId", "status", "optionBits")}
        if kind == CHATROOM:
            await self.push_chatroom(target, user, up["content"], classname=classname, **same)
            return
        if not transient:  # In the sender's own copy of a private message, fromUserId names the peer.
            self._mail[user].append(
                {**down, "direction": 1, "fromUserId": target if kind == PRIVATE else user}
            )
        peers = {target} if kind == PRIVATE else set(up.get("toUserIds") or self.groups.get(target, ()))
        for peer in sorted(peers - {user}):
            await self.push(
                peer,
                user,
                up["content"],
                classname=classname,
                group=down["groupId"],
                transient=transient,
                **same,
            )
