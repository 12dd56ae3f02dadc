"""Which conversation a room is, and which room a conversation's messages may go to.

A person's first private room is their main one. Each further one is a conversation of its own, with the
room's id as its topic. The server is asked before every message, so that one never goes to a room that has
been encrypted, or has gained a third member, since claw last looked. It goes to the main room instead.
"""

from http import HTTPStatus
from typing import NamedTuple

import trio

from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.matrix.api import Api, ApiError, path
from claw.links.matrix.events import Event, Json, field
from claw.links.matrix.state import Room, read_room
from claw.links.notes import NotedTable
from claw.net.errors import ReplyTooLarge

MAX_STATE_BYTES = 2**20  # about 2,000 members; a larger room is a group whose names go unread
MAX_CACHED = 64  # rooms
MAX_PEOPLE = 1024  # past this, whoever was first gets a new main room


class Place(NamedTuple):
    """Where a message goes."""

    room: str
    thread: str = ""  # the id of its root
    is_detour: bool = False  # it is not where the conversation is, so nothing there can be quoted


class Rooms:
    """The bot's rooms during one connection. Methods that ask the server raise `ApiError` or `NetError`."""

    def __init__(self, account: str, bot: str, api: Api, port: Port) -> None:
        self.account = account
        self.bot = bot
        self._api = api
        self._port = port
        self._main = NotedTable(port, "main rooms", str, MAX_PEOPLE)  # by user
        self._cached = Recent[str, Room](MAX_CACHED)
        self._opening = trio.Lock()

    def welcomes(self, user: str) -> bool:
        """Whether the bot may share a private room with this user."""
        return self._port.allows(user) or self._port.awaits_pairing()

    async def get(self, room_id: str, *, fresh: bool = True) -> Room:
        if not fresh and room_id in self._cached:
            return self._cached[room_id]
        address = path("rooms", room_id, "state")
        try:
            state = await self._api.find(address, list[Event], max_bytes=MAX_STATE_BYTES)
            room = read_room(room_id, self.bot, state or ())
        except ReplyTooLarge:
            encryption = await self._api.find(f"{address}/m.room.encryption/", Json)
            room = Room(room_id, is_encrypted=encryption is not None)
        self._cached[room_id] = room
        return room

    def forget(self, room_id: str) -> None:
        self._cached.pop(room_id, None)

    def chat_of(self, room: Room, event: Event) -> ChatKey:
        thread = event.target("m.thread")
        if (peer := room.peer) is None:
            return ChatKey(self.account, "group", room.id, thread)
        if peer not in self._main and not room.is_encrypted:
            self._main.put(peer, room.id)
        if thread:
            return ChatKey(self.account, "private", peer, f"{room.id}/{thread}")
        return ChatKey(self.account, "private", peer, "" if self._main.get(peer) == room.id else room.id)

    def usual_place(self, chat: ChatKey) -> Place | None:
        """Where the conversation is. That may no longer be fit for it."""
        if chat.kind != "private":
            return Place(chat.peer, chat.topic)
        room, mark, root = chat.topic.partition("/$")
        room = room or self._main.get(chat.peer) or ""
        return Place(room, mark[1:] + root) if room else None

    async def place_for(self, chat: ChatKey, asker: str = "") -> Place:
        """Where a message may go now. An encrypted group's goes in private to `asker`, if that is known."""
        if (place := self.usual_place(chat)) and await self.is_fit(place.room, chat):
            return place
        return Place(await self.main_room(chat.peer if chat.kind == "private" else asker), is_detour=True)

    async def is_fit(self, room_id: str, chat: ChatKey) -> bool:
        room = await self.get(room_id)
        return not room.is_encrypted and (chat.kind != "private" or room.peer == chat.peer)

    async def main_room(self, user: str) -> str:
        """The user's main room. If they have none that is still fit, the bot opens one and invites them."""
        async with self._opening:
            if room_id := await self._fit_main_room(user):
                return room_id
            if not (user and self.welcomes(user)):
                raise ApiError(HTTPStatus.FORBIDDEN)
            # In such a room the user lacks the power to turn encryption on. A guest whom they invite
            # later cannot read what came before.
            history = {"type": "m.room.history_visibility", "content": {"history_visibility": "invited"}}
            wanted = {"preset": "private_chat", "is_direct": True, "name": "claw", "initial_state": [history]}
            opened = await self._api.call("POST", "createRoom", wanted | {"invite": [user]})
            self._main.put(user, room_id := field(opened, "room_id", kind=str))
            return room_id

    async def adopt(self, room: Room) -> None:
        """Let a private room that the bot has just joined take the place of a main room that is lost."""
        if room.peer and not room.is_encrypted and not await self._fit_main_room(room.peer):
            self._main.put(room.peer, room.id)

    async def _fit_main_room(self, user: str) -> str | None:
        room_id = self._main.get(user)
        return (
            room_id
            if room_id and await self.is_fit(room_id, ChatKey(self.account, "private", user))
            else None
        )
