"""Receiving: pushes, pulls and chatrooms become one ordered stream of messages.

A push is delivered at once, but only a pull moves a cursor. So whatever a lost push or a crash leaves
undelivered is pulled later, and a message may be delivered twice: the receiver knows it by its uid.

Private and group messages, together called "mail", have one set of cursors. Each room has its own.

Edits have a pull of their own, which goes before that of the mail. So a message that was edited while claw
was away is delivered as it reads now. In the same spirit, a page's recalls go before its messages.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NoReturn, TypeVar

import msgspec
import trio
from msgspec import Struct

from claw.core.log import log
from claw.core.recent import Recent
from claw.links.clawmessenger.rongcloud import records
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.errors import (
    KICKED_FROM_ROOM,
    NO_SUCH_ROOM,
    ROOM_FULL,
    Malformed,
    RequestFailed,
)
from claw.links.clawmessenger.rongcloud.frames import Push, QueryAck
from claw.links.clawmessenger.rongcloud.records import ConversationType, EditPage, Incoming, Page, RoomPage
from claw.net.errors import NetError

MAX_ROOMS = 100
MAX_EARLY_EDITS = 100  # of messages that are yet to be pulled; past this, the oldest is delivered unedited
_ROOM_PAGE_SIZE = 50  # the most that the service gives
_NEW_MAIL, _NEW_IN_ROOM, _ROOM_DESTROYED, _NEW_EDITS = 1, 2, 4, 12  # kinds of notice

_Page = TypeVar("_Page", Page, RoomPage, EditPage)
_Deliver = Callable[[Incoming], Awaitable[None]]


class _MailCursors(Struct):
    """How far the account has pulled its mail."""

    since: int  # the first connection ever; older messages were meant for another program, and are skipped
    inbox: int = 0
    outbox: int = 0
    broadcast: int = 1


class _RoomCursor(Struct):
    """How far the account has pulled one room."""

    since: int  # when it joined; older messages are history, and are skipped
    cursor: int = 0


class _SavedCursors(Struct, omit_defaults=True):
    """The stored form of `Cursors`. Its field names are part of the store's format."""

    mail: _MailCursors
    rooms: dict[str, _RoomCursor] = {}
    edits: int = 0


class Cursors:
    """How far an account has read, kept across restarts. New ones start at `now`, and are saved at once."""

    def __init__(self, saved: str | None, save: Callable[[str], None], now: int) -> None:
        state = msgspec.json.decode(saved, type=_SavedCursors) if saved else _SavedCursors(_MailCursors(now))
        self.mail, self.rooms, self.edits = state.mail, state.rooms, state.edits
        self._save = save
        if not saved:
            self.save()

    def save(self) -> None:
        self._save(msgspec.json.encode(_SavedCursors(self.mail, self.rooms, self.edits)).decode())


class Inbox:
    """Receives one connection's messages, and keeps the account in its rooms.

    No message is acknowledged, and no cursor moves past it, until `deliver` or `deliver_edit` has returned.
    """

    def __init__(
        self,
        connection: Connection,
        cursors: Cursors,
        deliver: _Deliver,
        deliver_edit: _Deliver,
        allows: Callable[[str], bool],
    ) -> None:
        self._connection = connection
        self._cursors = cursors
        self._deliver = deliver
        self._deliver_edit = deliver_edit
        self._allows = allows
        # Edits of messages that may be yet to come. Their cursor is saved only once the mail has caught up.
        self._early_edits = Recent[str, Incoming](MAX_EARLY_EDITS)
        # Apart, so that they push out no user's. They are kept because the mail may hold a stranger's /pair.
        self._strangers_edits = Recent[str, Incoming](MAX_EARLY_EDITS)
        self._edits_cursor = cursors.edits or cursors.mail.inbox or cursors.mail.since
        self._joined: set[str] = set()  # membership ends with the connection
        self._idle = trio.CancelScope()  # around the wait for a push; its deadline is the next pull
        self._catch_up_at = trio.current_time()

    async def run(self) -> NoReturn:
        while True:
            if self._connection.take_missed() or trio.current_time() >= self._catch_up_at:
                await self._catch_up()
            self._idle = trio.CancelScope(deadline=self._catch_up_at)
            with self._idle:
                push = await self._connection.pushes.receive()
            if not self._idle.cancelled_caught:
                await self._attempt(self._handle_push(push))
                self._connection.acknowledge(push)

    async def join(self, room: str) -> None:
        """Join a room, now and after every reconnect. Any task may call this."""
        rooms = self._cursors.rooms
        if room not in rooms and len(rooms) >= MAX_ROOMS:
            log.warning("chatroom not joined: this account is in too many", limit=MAX_ROOMS)
            raise RequestFailed(ROOM_FULL)
        joined_at = await self._send_join("joinChrm", room)
        if room not in rooms:
            rooms[room] = _RoomCursor(since=joined_at)
            self._cursors.save()
        self._catch_up_within(0)

    def _catch_up_within(self, seconds: float) -> None:
        self._catch_up_at = self._idle.deadline = min(self._catch_up_at, trio.current_time() + seconds)

    async def _catch_up(self) -> None:
        self._catch_up_at = trio.current_time() + self._connection.timing.safety_pull
        await self._pull_edits()
        await self._attempt(self._pull_mail())
        for room in list(self._cursors.rooms):
            await self._attempt(self._pull_room(room))

    async def _attempt(self, step: Awaitable[None]) -> None:
        """Run a step. If it fails, go on with the others, and pull again soon to make up for it."""
        try:
            await step
        except (Malformed, RequestFailed) as error:
            log.warning("receiving failed", status=error.status if isinstance(error, RequestFailed) else 0)
            self._catch_up_within(self._connection.timing.retry_pull)

    async def _handle_push(self, push: Push) -> None:
        if push.topic == "s_msg":
            await self._deliver_if_new(records.decode(Incoming, push.body))
        elif push.topic in ("s_ntf", "s_cmd"):
            await self._handle_notice(push.topic, records.decode(records.Notice, push.body))

    async def _handle_notice(self, topic: str, notice: records.Notice) -> None:
        room = self._cursors.rooms.get(notice.room)
        if (topic, notice.kind) == ("s_ntf", _NEW_MAIL):
            if not 0 < notice.time < self._cursors.mail.inbox:
                await self._pull_mail()
        elif (topic, notice.kind) == ("s_cmd", _NEW_EDITS):
            await self._pull_edits()
            await self._pull_mail()
        elif room and (topic, notice.kind) == ("s_ntf", _NEW_IN_ROOM):
            if not 0 < notice.time < room.cursor:
                await self._pull_room(notice.room)
        elif room and (topic, notice.kind) == ("s_cmd", _ROOM_DESTROYED):
            self._forget_room(notice.room)

    async def _deliver_if_new(self, message: Incoming) -> None:
        if self._is_new(message):
            edited = self._early_edits.get(message.uid) or self._strangers_edits.get(message.uid)
            await self._deliver(edited or message)

    def _is_new(self, message: Incoming) -> bool:
        in_room = message.conversation == ConversationType.ROOM
        room = self._cursors.rooms.get(message.group) if in_room else None
        is_ours = message.sent_by_us or message.sender == self._connection.user
        return not is_ours and message.time >= (room or self._cursors.mail).since

    async def _pull_edits(self) -> None:
        """A service may have editing switched off, so no failure here keeps the mail from being pulled."""
        try:
            while await self._pull_page_of_edits():
                pass
        except (Malformed, RequestFailed, NetError) as error:
            log.debug("edits not pulled", status=error.status if isinstance(error, RequestFailed) else 0)

    async def _pull_page_of_edits(self) -> bool:
        """Returns whether there are more."""
        pull = records.EditPull(self._edits_cursor)
        answer, page = await self._fetch_page("pullModifyMsg", self._connection.user, pull, EditPage)
        for encoded in page.messages:
            try:
                change = records.decode(records.Change, encoded)
                message = records.decode(Incoming, change.message)
            except Malformed:
                log.warning("unreadable edit skipped", size=len(encoded))
                continue
            if change.kind == records.CONTENT_CHANGED and message.uid and self._is_new(message):
                kept = self._early_edits if self._allows(message.sender) else self._strangers_edits
                kept[message.uid] = message
                await self._deliver_edit(message)
        self._edits_cursor = max(pull.cursor, page.cursor)
        self._connection.acknowledge(answer)
        return not page.finished and page.cursor > pull.cursor

    async def _pull_mail(self) -> None:
        mail = self._cursors.mail
        while True:
            pull = records.Pull(mail.inbox, outbox=mail.outbox, broadcast=mail.broadcast)
            answer, page = await self._fetch_page("pullMsg", self._connection.user, pull, Page)
            messages = await self._deliver_page(page)
            mail.inbox = max(mail.inbox, page.cursor)
            mail.outbox = max([mail.outbox, *(message.time for message in messages if message.sent_by_us)])
            mail.broadcast = max(mail.broadcast, page.broadcast)
            if page.finished:
                self._cursors.edits = self._edits_cursor
                self._early_edits.clear()
                self._strangers_edits.clear()
            self._cursors.save()
            self._connection.acknowledge(answer)
            stalled = (mail.inbox, mail.outbox, mail.broadcast) == (pull.inbox, pull.outbox, pull.broadcast)
            if page.finished or stalled:
                return

    async def _pull_room(self, room: str) -> None:
        pulled = self._cursors.rooms[room]
        try:
            if room not in self._joined:
                await self._send_join("joinChrmR", room)  # unlike joinChrm, this never creates a room
            pull = records.RoomPull(pulled.cursor, _ROOM_PAGE_SIZE)
            answer, page = await self._fetch_page("chrmPull", room, pull, RoomPage)
        except RequestFailed as error:
            self._joined.discard(room)
            if error.status not in (NO_SUCH_ROOM, KICKED_FROM_ROOM):
                raise
            self._forget_room(room)
            return
        await self._deliver_page(page)
        pulled.cursor = max(pulled.cursor, page.cursor)
        self._cursors.save()
        self._connection.acknowledge(answer)

    async def _fetch_page(
        self,
        topic: str,
        target: str,
        pull: records.Pull | records.RoomPull | records.EditPull,
        kind: type[_Page],
    ) -> tuple[QueryAck, _Page]:
        answer = await self._connection.query(topic, target, pull)
        try:
            return answer, records.decode_page(kind, answer.body)
        except Malformed:  # the same page may be readable uncompressed
            answer = await self._connection.query(topic, target, replace(pull, compress=False))
            return answer, records.decode_page(kind, answer.body)

    async def _deliver_page(self, page: Page | RoomPage) -> list[Incoming]:
        messages = []
        for encoded in page.messages:
            try:
                messages.append(records.decode(Incoming, encoded))
            except Malformed:
                log.warning("unreadable message skipped", size=len(encoded))
        for message in sorted(messages, key=lambda each: (each.classname != records.RECALL, each.time)):
            await self._deliver_if_new(message)
        return messages

    async def _send_join(self, topic: str, room: str) -> int:
        """Join a room for this connection, and return the time of joining."""
        asked_at = self._connection.now()
        answer = await self._connection.call(topic, room, records.Join())
        self._joined.add(room)
        return records.decode(records.Joined, answer).time or asked_at

    def _forget_room(self, room: str) -> None:
        log.info("chatroom forgotten: it is gone, or this account was removed from it")
        self._joined.discard(room)
        del self._cursors.rooms[room]
        self._cursors.save()
