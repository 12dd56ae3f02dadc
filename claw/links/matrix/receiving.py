"""Receiving by long polling. The cursor moves on only once all of a sync's events are on disk."""

import math
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import NoReturn

import msgspec
import trio
from msgspec import Struct

from claw.core.link import Port
from claw.core.log import log
from claw.links.background import BackgroundCalls
from claw.links.commands import is_pairing
from claw.links.invitations import Invitations
from claw.links.matrix.api import Api, ApiError
from claw.links.matrix.events import Event
from claw.links.matrix.reading import Reader
from claw.links.matrix.rooms import Rooms
from claw.links.matrix.state import Room, is_arrival, rewind, without_words
from claw.links.rest import field, path
from claw.net.errors import ReplyTooLarge

POLL, GRACE = 30.0, 30.0  # seconds that the server holds a sync, and then until claw gives up on it
PAGE, MAX_PAGES = 100, 100  # events, and pages of one room's gap; what lies further back is skipped
_EVENTS = {"types": ["m.room.*", "m.sticker", "m.reaction"]}
_NONE = {"not_types": ["*"]}
_ROOMS = {"timeline": _EVENTS | {"limit": 20}, "state": _NONE, "ephemeral": _NONE, "account_data": _NONE}
_FILTER = {"room": _ROOMS, "presence": _NONE, "account_data": _NONE}


class _Events(Struct, frozen=True):
    """Some of a room's events, as a sync or a page of history has them."""

    events: list[Event] = []  # a sync's, oldest first
    limited: bool = False  # there is a gap before them, which ends at `prev_batch`
    prev_batch: str = ""
    chunk: list[Event] = []  # a page's, newest first
    end: str = ""  # where the next page begins


class _RoomNews(Struct, frozen=True):
    """One room's part of a sync."""

    timeline: _Events = _Events()
    invite_state: dict[str, list[msgspec.Raw]] = {}  # the inviter's server wrote it, so it may be anything


class _Sync(Struct, frozen=True):
    """All that has happened since the cursor. Rooms are listed by the bot's membership, and then by id."""

    next_batch: str
    rooms: dict[str, dict[str, _RoomNews]] = {}


class Receiver:
    """The receiving side of one connection."""

    def __init__(self, api: Api, rooms: Rooms, port: Port, nursery: trio.Nursery) -> None:
        self._api, self._rooms, self._port = api, rooms, port
        self.reader = Reader(api, rooms, port)
        self._since = port.recall("since") or ""
        self._calls = BackgroundCalls(rooms.account, nursery)
        self._invitations = Invitations(port, api.now)
        nursery.start_soon(self._invitations.keep_accepting, api.join, self._calls)

    async def serve(self) -> NoReturn:
        sync = await self._sync(wait=0)
        self._port.connected()
        while True:
            for room_id in sync.rooms.get("leave", {}):
                self._invitations.discard(room_id)
            for room_id, news in sync.rooms.get("invite", {}).items():
                self._note_invitation(room_id, news.invite_state.get("events", []))
            for room_id, news in sync.rooms.get("join", {}).items():
                await self._take_timeline(room_id, news.timeline)
                self._invitations.discard(room_id)
            if any(sync.rooms.values()) or not self._since:  # so an idle claw writes nothing
                self._port.remember("since", sync.next_batch)
            self._since = sync.next_batch
            sync = await self._sync(wait=POLL)

    async def _sync(self, *, wait: float) -> _Sync:
        address = path("sync", query={"filter": _FILTER, "since": self._since, "timeout": int(wait * 1000)})
        try:
            return await self._api.get(address, _Sync, timeout=wait + GRACE)
        except ReplyTooLarge:
            return await self._sync_without_invitations()
        except ApiError as error:
            if error.status == HTTPStatus.BAD_REQUEST:  # a server that was set up anew knows no such cursor
                self._port.remember("since", "")
            raise

    async def _sync_without_invitations(self) -> _Sync:
        """Anybody can send large ones, and no filter leaves them out. So treat each joined room as a gap."""
        log.warning("a sync was too large, so its invitations were skipped", account=self._rooms.account)
        now = await self._api.get(path("sync", query={"filter": _FILTER | {"room": {"rooms": []}}}), _Sync)
        joined = await self._api.get("joined_rooms", dict[str, list[str]])
        gap = _RoomNews(_Events(limited=True, prev_batch=now.next_batch))
        return _Sync(now.next_batch, {"join": dict.fromkeys(joined.get("joined_rooms", ()), gap)})

    def _note_invitation(self, room_id: str, state: list[msgspec.Raw]) -> None:
        """Our server has checked only the invitation itself, which is the last event about the bot."""
        for raw in reversed(state):
            with suppress(ValueError, RecursionError):
                if (event := msgspec.json.decode(raw, type=Event)).state_key == self._rooms.bot:
                    is_direct = field(event.content, "is_direct", kind=bool)
                    self._invitations.add(room_id, event.sender, is_direct=is_direct, is_old=not self._since)
                    return

    async def _take_timeline(self, room_id: str, timeline: _Events) -> None:
        has_changed = timeline.limited or any(each.state_key is not None for each in timeline.events)
        room = (not has_changed and self._rooms.cached.get(room_id)) or await self._rooms.fetch(room_id)
        events, earliest = await self._new_events(room, timeline)
        await self._look_after(room, [each for each in events if each.ref.sent_at >= earliest])
        for event, then in rewind(room, self._rooms.bot, events):
            inbound = await self.reader.read(event, then)
            # People try their pairing code before claw's first start, and it runs nothing.
            may_pair = is_pairing(inbound) and self._port.awaits_pairing()
            if inbound and (event.ref.sent_at >= earliest or may_pair):
                await self._port.hand_on(inbound)

    async def _look_after(self, room: Room, events: list[Event]) -> None:
        """Act on a room that is new, encrypted, upgraded or abandoned."""
        speakers = {each.sender for each in events} - {self._rooms.bot}
        if invitation := self._invitations.get(room.id):
            speakers.add(invitation.inviter)
            await self._rooms.adopt(room, invitation.inviter)
        for user in speakers if room.is_encrypted else ():
            if self._port.allows(user) or (user == room.peer and self._port.awaits_pairing()):
                self._calls.start(f"{room.id} {user}", partial(self._rooms.explain_encryption, room, user))
        for event in events:
            if event.type == "m.room.tombstone" and event.state_key == "" and self._port.allows(event.sender):
                self._invitations.suggest(event.text("replacement_room")[:255], event.sender)
        if room.is_abandoned and speakers:  # not a room that the bot is just opening
            self._calls.start(f"leave {room.id}", partial(self._rooms.leave_if_abandoned, room.id))

    async def _new_events(self, room: Room, timeline: _Events) -> tuple[list[Event], float]:
        """The events since the cursor or the invitation, newest first, and the time from which they count."""
        invitation, kept = self._invitations.get(room.id), list[Event]()
        earliest = invitation.seen_at if invitation else (0 if self._since else math.inf)
        has_gap = invitation or (timeline.limited and self._since)
        page = _Events(chunk=timeline.events[::-1], end=timeline.prev_batch if has_gap else "")
        query = {"dir": "b", "to": "" if invitation else self._since, "limit": PAGE, "filter": _EVENTS}
        for _ in range(MAX_PAGES):
            for event in page.chunk:
                if is_arrival(event, self._rooms.bot, was_invited=bool(invitation)):
                    return kept, 0 if invitation and not invitation.is_old else earliest
                # A long gap is held in memory, which a stranger in the room must not be able to fill.
                is_wanted = len(kept) < PAGE or self._port.allows(event.sender) or self._port.awaits_pairing()
                kept.append(event if is_wanted else without_words(event))
            if not page.end:
                return kept, earliest
            address = path("rooms", room.id, "messages", query=query | {"from": page.end})
            page = await self._api.find(address, _Events) or _Events()
        log.warning("a room's oldest missed messages were skipped", account=self._rooms.account)
        return kept, earliest
