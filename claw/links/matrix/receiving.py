"""Receiving by long polling. The cursor moves on only once all of a sync's events are on disk."""

import math
from http import HTTPStatus
from typing import NoReturn

import msgspec
from msgspec import Struct

from claw.core.link import Port
from claw.core.log import log
from claw.links.matrix.api import Api, ApiError, path
from claw.links.matrix.events import Event, field
from claw.links.matrix.membership import Invitation, Membership
from claw.links.matrix.reading import Reader
from claw.links.matrix.rooms import Rooms
from claw.links.matrix.state import Backlog, Room
from claw.links.threads import command_name

PAGE = 100  # events
MAX_PAGES = 100  # of one room's gap; what lies further back is skipped
_CURSOR_NOTE = "since"
_SPOKEN = ("m.room.message", "m.room.encrypted", "m.sticker", "m.reaction", "m.room.redaction")
_STATE = ("member", "encryption", "join_rules", "history_visibility", "name")
_EVENTS = {"types": [*_SPOKEN, *(f"m.room.{each}" for each in _STATE)], "lazy_load_members": True}
_NOTHING = {"not_types": ["*"]}
_IN_ROOMS = {
    "timeline": _EVENTS | {"limit": 20},
    "state": _EVENTS,
    "ephemeral": _NOTHING,
    "account_data": _NOTHING,
}
_SYNC_FILTER = msgspec.json.encode({"presence": _NOTHING, "account_data": _NOTHING, "room": _IN_ROOMS})


class _Events(Struct, frozen=True):
    """A list of events, oldest first. A timeline that is `limited` has a gap before it."""

    events: list[Event] = []
    limited: bool = False
    prev_batch: str = ""


class _RoomNews(Struct, frozen=True):
    """One room's part of a sync."""

    timeline: _Events = _Events()
    invite_state: _Events = _Events()


class _Sync(Struct, frozen=True):
    """All that has happened since the cursor. Rooms are listed by the bot's membership, and then by id."""

    next_batch: str
    rooms: dict[str, dict[str, _RoomNews]] = {}


class _Page(Struct, frozen=True):
    """A stretch of a room's history, and where the next one begins."""

    chunk: list[Event] = []
    end: str = ""


class Receiver:
    """The receiving side of one connection."""

    def __init__(self, api: Api, rooms: Rooms, membership: Membership, reader: Reader, port: Port) -> None:
        self._api = api
        self._rooms = rooms
        self._membership = membership
        self._port = port
        self._reader = reader
        self._since = port.recall(_CURSOR_NOTE) or ""

    async def serve(self) -> NoReturn:
        sync = await self._sync(wait=0)
        self._port.connected()
        while True:
            for room_id in sync.rooms.get("leave", {}):
                self._membership.invitations.discard(room_id)
            for room_id, news in sync.rooms.get("invite", {}).items():
                self._take_invitation(room_id, news.invite_state.events)
            for room_id, news in sync.rooms.get("join", {}).items():
                await self._take_timeline(room_id, news.timeline)
            if any(sync.rooms.values()) or not self._since:  # so an idle claw writes nothing
                self._port.remember(_CURSOR_NOTE, sync.next_batch)
            self._since = sync.next_batch
            sync = await self._sync(wait=self._api.timing.poll)

    async def _sync(self, *, wait: float) -> _Sync:
        cursor = {"since": self._since} if self._since else {}
        address = path("sync", filter=_SYNC_FILTER, timeout=int(wait * 1000), **cursor)
        try:
            return await self._api.get(address, _Sync, timeout=wait + self._api.timing.grace)
        except ApiError as error:
            if error.status == HTTPStatus.BAD_REQUEST:  # a server that was set up anew knows no such cursor
                self._port.remember(_CURSOR_NOTE, "")
            raise

    def _take_invitation(self, room_id: str, state: list[Event]) -> None:
        for event in state:
            if event.state_key == self._rooms.bot and event.text("membership") == "invite":
                is_direct = field(event.content, "is_direct", kind=bool)
                self._membership.note_invitation(
                    room_id, Invitation(event.sender, is_direct, self._api.now(), not self._since)
                )

    async def _take_timeline(self, room_id: str, timeline: _Events) -> None:
        invitation = self._membership.invitations.get(room_id)
        has_changed = timeline.limited or any(each.state_key is not None for each in timeline.events)
        room = await self._rooms.get(room_id, fresh=has_changed)
        if invitation:
            await self._rooms.adopt(room)
        backlog = await self._with_gap_filled(room, timeline, invitation)
        events, earliest = backlog.events, 0 if self._since else math.inf
        if invitation and (invitation.is_old or not backlog.is_complete):
            earliest = invitation.at
        if room.is_encrypted:
            self._explain(room, invitation, [each for each, _ in events if each.ref.sent_at >= earliest])
        for event, then in reversed(events):
            if event.sender != self._rooms.bot and (inbound := await self._reader.read(event, then)):
                # People try their pairing code before claw's first start, and it runs nothing.
                is_pairing = (
                    command_name(getattr(inbound, "text", "")) == "pair" and self._port.awaits_pairing()
                )
                if event.ref.sent_at >= earliest or is_pairing:
                    await self._port.hand_on(inbound)
        self._membership.invitations.discard(room_id)

    async def _with_gap_filled(self, room: Room, timeline: _Events, invitation: Invitation | None) -> Backlog:
        """The room's events since the cursor, or since the invitation, newest first."""
        backlog = Backlog(room, self._rooms.bot, invitation.at if invitation else None)
        backlog.extend(reversed(timeline.events))
        start = timeline.prev_batch if invitation or (timeline.limited and self._since) else ""
        query = {"dir": "b", "limit": PAGE, "filter": msgspec.json.encode(_EVENTS)}
        query |= {} if invitation else {"to": self._since}
        for _ in range(MAX_PAGES):
            if backlog.is_complete or not start:
                return backlog
            address = path("rooms", room.id, "messages", **query, **{"from": start})
            page = await self._api.find(address, _Page) or _Page()
            backlog.extend(each for each in page.chunk if self._is_worth_keeping(each, room))
            start = page.end
        log.warning("a room's oldest missed messages were skipped", account=self._rooms.account)
        return backlog

    def _is_worth_keeping(self, event: Event, room: Room) -> bool:
        return event.state_key is not None or event.sender == room.peer or self._port.allows(event.sender)

    def _explain(self, room: Room, invitation: Invitation | None, events: list[Event]) -> None:
        """In a group, only those who are allowed get a room of their own."""
        users = {each.sender for each in events} | ({invitation.inviter} if invitation else set())
        for user in users & (room.others or users) - {self._rooms.bot}:
            if (self._rooms.welcomes if user == room.peer else self._port.allows)(user):
                self._membership.explain(room.id, user)
