"""What the server sends of its own accord."""

from __future__ import annotations

import struct
import time
from contextlib import suppress
from typing import Any, Literal

import trio
from trio_websocket import ConnectionClosed

from tests.fakes.rongcloud.frames import (
    CHATROOM,
    DISCONNECT,
    GROUP,
    PRIVATE,
    PUBACK,
    PUBLISH,
    header,
    sized,
)
from tests.fakes.rongcloud.protobuf import Json, pb_encode
from tests.fakes.rongcloud.state import Frame, Link, Room, State

Via = Literal["direct", "notify", "silent"]


class Delivery(State):
    """The ways in which the server pushes to a client, or drops it."""

    async def push(
        self,
        user: str,
        sender: str,
        content: Any,
        *,
        classname: str = "RC:TxtMsg",
        group: str = "",
        via: Via = "direct",
        transient: bool = False,
        **fields: Any,
    ) -> Json:
        """Deliver a private or group message. It stays in the backlog for pulls unless `transient`."""
        down = self._down(sender, GROUP if group else PRIVATE, group, classname, content, fields)
        if transient:
            down.update(status=0, extStatus=64)
        else:
            self._mail[user].append(down)
        if via == "direct" and user in self.links:
            self._delivered.add((user, down["msgId"]))
            await self.publish(user, "s_msg", "Down", down, qos=0 if transient else 1)
        elif via == "notify":
            await self.publish(user, "s_ntf", "Notify", {"type": 1, "time": down["dataTime"]})
        return down

    async def push_chatroom(
        self,
        room: str,
        sender: str,
        content: Any,
        *,
        classname: str = "RC:TxtMsg",
        via: Via = "notify",
        **fields: Any,
    ) -> Json:
        """Post to a chatroom, creating it if needed. Policy: a direct post is not kept for pulls."""
        down = self._down(sender, CHATROOM, room, classname, content, fields)
        state = self.rooms.setdefault(room, Room())
        if via != "direct":
            state.log.append(down)
        for user in sorted(state.members - (set() if self.chatroom_echo else {sender})):
            if via == "direct":
                await self.publish(user, "s_msg", "Down", down)
            elif via == "notify":
                await self.publish(
                    user, "s_ntf", "Notify", {"type": 2, "time": down["dataTime"], "chrmId": room}
                )
        return down

    async def push_own_copy(self, user: str, target: str, content: Any, *, kind: int = PRIVATE) -> Json:
        """Act as if `user` had sent a text message from another device."""
        down = self._down(
            target, kind, target if kind == GROUP else "", "RC:TxtMsg", content, {"direction": 1}
        )
        self._mail[user].append({**down, "fromUserId": user} if kind == GROUP else down)
        if link := self.links.get(user):
            up = {"sessionId": 3, "classname": "RC:TxtMsg", "content": down["content"]}
            topic = "pgMsgP" if kind == GROUP else "ppMsgP"
            ident = await self.publish(user, topic, "Up", up, qos=1, dup=True, target=target)
            await self._puback(link, ident, 0, down["dataTime"], down["msgId"])
        return down

    async def publish(
        self,
        user: str,
        topic: str,
        message: str,
        body: Json,
        *,
        qos: int = 0,
        dup: bool = False,
        target: str = "",
    ) -> int:
        """Send any server PUBLISH, if the user is online. Returns its frame id."""
        if not (link := self.links.get(user)):
            return 0
        ident, seconds, target = link.next_id(), int(time.time()), target or user
        if qos and not dup:
            link.unacked.add(ident)
        head = struct.pack(">BI", PUBLISH << 4 | dup << 3 | qos << 1, seconds) + sized(topic) + sized(target)
        await self._send(
            link,
            head + struct.pack(">H", ident) + pb_encode(message, body),
            seconds=seconds,
            topic=topic,
            target=target,
            id=ident,
            message=message,
            body=body,
        )
        return ident

    async def cut(self, user: str) -> None:
        """Drop the TCP connection with no goodbye."""
        link = self.links[user]
        self._forget(link)
        await trio.aclose_forcefully(link.stream)

    async def kick(self, user: str, status: int = 1) -> None:
        """Send DISCONNECT (1 another device, 2 blocked, 6 redirect, 7 token expired) and close."""
        link = self.links[user]
        self._forget(link)
        await self._send(link, bytes([DISCONNECT << 4, 0, status]), status=status)
        with trio.move_on_after(1):
            await link.ws.aclose()

    async def _send(self, link: Link, raw: bytes, **decoded: Any) -> None:
        if link.silent:
            return
        self.trace.append(Frame(link.user, False, raw, {**header(raw[0]), **decoded}))
        with suppress(ConnectionClosed):
            await link.ws.send_message(raw)
        self._wake()

    async def _puback(self, link: Link, ident: int, status: int, now: int, uid: str) -> None:
        raw = struct.pack(">BHIHH", PUBACK << 4, ident, now // 1000, status, now % 1000) + sized(uid)
        await self._send(link, raw, id=ident, seconds=now // 1000, status=status, millis=now % 1000, uid=uid)
