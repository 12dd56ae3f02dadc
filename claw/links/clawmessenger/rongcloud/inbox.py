"""Receiving: pushes, pulls and chatrooms become one ordered stream of messages.

A push is delivered at once, but only a pull moves a cursor. So whatever a lost push or a crash leaves
undelivered is pulled later, and a message may be delivered twice: the receiver knows it by its uid.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NoReturn, TypeVar

import trio

from claw.core.log import log
from claw.links.clawmessenger.rongcloud import records, statuses
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.errors import Malformed, RequestFailed
from claw.links.clawmessenger.rongcloud.frames import Push, QueryAck
from claw.links.clawmessenger.rongcloud.positions import Bookmark, RoomPosition
from claw.links.clawmessenger.rongcloud.records import Conversation, Incoming, Page, RoomPage

MAX_ROOMS = 100
_ACK_DELAY = 0.002  # seconds; a lone message reaches the agent before its acknowledgement takes the CPU
_ROOM_PAGE_SIZE = 50  # the most that the service gives
_NEW_MAIL, _NEW_IN_ROOM, _ROOM_DESTROYED = 1, 2, 4

_Page = TypeVar("_Page", Page, RoomPage)


class Inbox:
    """Nothing is acknowledged, and no cursor moves past it, until `deliver` has returned."""

    def __init__(
        self, connection: Connection, bookmark: Bookmark, deliver: Callable[[Incoming], Awaitable[None]]
    ) -> None:
        self._connection = connection
        self._bookmark = bookmark
        self._deliver = deliver
        self._joined: set[str] = set()  # membership ends with the connection
        self._idle = trio.CancelScope()
        self._catch_up_at = trio.current_time()

    async def run(self) -> NoReturn:
        while True:
            if self._connection.take_missed() or trio.current_time() >= self._catch_up_at:
                await self._catch_up()
            self._idle = trio.CancelScope(deadline=self._catch_up_at)
            with self._idle:
                push = await self._connection.pushes.receive()
            if not self._idle.cancelled_caught:
                await self._attempt(self._take_push(push))
                if not self._connection.pushes.statistics().current_buffer_used:
                    await trio.sleep(_ACK_DELAY)
                self._connection.acknowledge(push)

    async def join(self, room: str) -> None:
        """Join a room, now and after every reconnect. Any task may call this."""
        rooms = self._bookmark.rooms
        if room not in rooms and len(rooms) >= MAX_ROOMS:
            log.warning("chatroom not joined: this account is in too many", limit=MAX_ROOMS)
            raise RequestFailed(statuses.ROOM_FULL)
        joined_at = await self._enter("joinChrm", room)
        if room not in rooms:
            rooms[room] = RoomPosition(since=joined_at)
            self._bookmark.save()
        self._catch_up_within(0)

    def _catch_up_within(self, seconds: float) -> None:
        self._catch_up_at = self._idle.deadline = min(self._catch_up_at, trio.current_time() + seconds)

    async def _catch_up(self) -> None:
        self._catch_up_at = trio.current_time() + self._connection.timing.safety_pull
        await self._attempt(self._pull_mail())
        for room in list(self._bookmark.rooms):
            await self._attempt(self._pull_room(room))

    async def _attempt(self, step: Awaitable[None]) -> None:
        """A step that fails holds up nothing else; a pull soon after makes up for it."""
        try:
            await step
        except (Malformed, RequestFailed) as error:
            log.warning("receiving failed", status=error.status if isinstance(error, RequestFailed) else 0)
            self._catch_up_within(self._connection.timing.retry_pull)

    async def _take_push(self, push: Push) -> None:
        if push.topic == "s_msg":
            await self._take(records.decode(Incoming, push.body))
        elif push.topic in ("s_ntf", "s_cmd"):
            await self._take_notice(push.topic, records.decode(records.Notice, push.body))

    async def _take_notice(self, topic: str, notice: records.Notice) -> None:
        room = self._bookmark.rooms.get(notice.room)
        if (topic, notice.kind) == ("s_ntf", _NEW_MAIL):
            if not 0 < notice.time < self._bookmark.mail.inbox:
                await self._pull_mail()
        elif room and (topic, notice.kind) == ("s_ntf", _NEW_IN_ROOM):
            if not 0 < notice.time < room.cursor:
                await self._pull_room(notice.room)
        elif room and (topic, notice.kind) == ("s_cmd", _ROOM_DESTROYED):
            self._forget(notice.room)

    async def _take(self, message: Incoming) -> None:
        room = self._bookmark.rooms.get(message.group) if message.conversation == Conversation.ROOM else None
        is_ours = message.sent_by_us or message.sender == self._connection.user
        if not is_ours and message.time >= (room or self._bookmark.mail).since:
            await self._deliver(message)

    async def _pull_mail(self) -> None:
        mail = self._bookmark.mail
        while True:
            pull = records.Pull(mail.inbox, outbox=mail.outbox, broadcast=mail.broadcast)
            answer, page = await self._fetch("pullMsg", self._connection.user, pull, Page)
            messages = await self._take_page(page)
            mail.inbox = max(mail.inbox, page.cursor)
            mail.outbox = max([mail.outbox, *(message.time for message in messages if message.sent_by_us)])
            mail.broadcast = max(mail.broadcast, page.broadcast)
            self._bookmark.save()
            self._connection.acknowledge(answer)
            stalled = (mail.inbox, mail.outbox, mail.broadcast) == (pull.inbox, pull.outbox, pull.broadcast)
            if page.finished or stalled:
                return

    async def _pull_room(self, room: str) -> None:
        position = self._bookmark.rooms[room]
        try:
            if room not in self._joined:
                await self._enter("joinChrmR", room)  # unlike joinChrm, this never creates a room
            pull = records.RoomPull(position.cursor, _ROOM_PAGE_SIZE)
            answer, page = await self._fetch("chrmPull", room, pull, RoomPage)
        except RequestFailed as error:
            self._joined.discard(room)
            if error.status not in (statuses.NO_SUCH_ROOM, statuses.KICKED_FROM_ROOM):
                raise
            self._forget(room)
            return
        await self._take_page(page)
        position.cursor = max(position.cursor, page.cursor)
        self._bookmark.save()
        self._connection.acknowledge(answer)

    async def _fetch(
        self, topic: str, target: str, pull: records.Pull | records.RoomPull, kind: type[_Page]
    ) -> tuple[QueryAck, _Page]:
        answer = await self._connection.query(topic, target, pull)
        try:
            return answer, records.decode_page(kind, answer.body)
        except Malformed:  # the same page may be sound uncompressed
            answer = await self._connection.query(topic, target, replace(pull, compress=False))
            return answer, records.decode_page(kind, answer.body)

    async def _take_page(self, page: Page | RoomPage) -> list[Incoming]:
        messages = []
        for encoded in page.messages:
            try:
                messages.append(records.decode(Incoming, encoded))
            except Malformed:
                log.warning("unreadable message skipped", size=len(encoded))
        for message in sorted(messages, key=lambda message: message.time):
            await self._take(message)
        return messages

    async def _enter(self, topic: str, room: str) -> int:
        """Returns the time of joining."""
        asked_at = self._connection.now()
        answer = await self._connection.query(topic, room, records.Join())
        self._connection.acknowledge(answer)
        self._joined.add(room)
        return records.decode(records.Joined, answer.body).time or asked_at

    def _forget(self, room: str) -> None:
        log.info("chatroom forgotten: it is gone, or this account was removed from it")
        self._joined.discard(room)
        del self._bookmark.rooms[room]
        self._bookmark.save()
