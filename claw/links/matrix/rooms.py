"""Which conversation a room is, and which room a conversation's messages may go to.

A person's first private room is their main one. Each further one is a conversation of its own, with the
room's id as its topic. The server is asked before every message, so that none goes to a room that has been
encrypted, or has gained a third member, since claw last looked. It goes to the main room instead.
"""

from http import HTTPStatus
from typing import NamedTuple

import trio

from claw.core.keys import ChatKey
from claw.core.link import Port, SendRefused
from claw.core.recent import Recent
from claw.links.matrix.api import Api
from claw.links.matrix.events import Event
from claw.links.matrix.kind import PERMALINK
from claw.links.matrix.state import Room, read_room
from claw.links.notes import NotedTable
from claw.links.rest import Json, field, path
from claw.net.errors import ReplyTooLarge
from claw.texts.matrix import ROOM_IS_ENCRYPTED

MAX_STATE_BYTES = 2**20  # about 2,000 members; a larger room is a group whose names go unread
MAX_NOTED = 1024  # main rooms, and explanations; past this the oldest is opened or given again
# The user lacks the power to encrypt such a room, and a guest whom they invite cannot read its past.
_PAST_IS_HIDDEN = {"type": "m.room.history_visibility", "content": {"history_visibility": "invited"}}
_NEW_ROOM = {"preset": "private_chat", "name": "claw", "initial_state": [_PAST_IS_HIDDEN]}


class Place(NamedTuple):
    """Where a message goes."""

    room: str
    thread: str = ""  # the id of its root
    is_detour: bool = False  # the conversation is elsewhere, so nothing of it can be quoted


class Rooms:
    """The bot's rooms during one connection. Methods that ask the server raise `ApiError` or `NetError`."""

    def __init__(self, account: str, bot: str, api: Api, port: Port) -> None:
        self.account, self.bot, self._api, self._port = account, bot, api, port
        self.cached = Recent[str, Room](64)
        self._main = NotedTable(port, "main rooms", str, MAX_NOTED)  # by user
        self._explained = NotedTable(port, "encrypted rooms", bool, MAX_NOTED)
        self._opening = trio.Lock()

    async def fetch(self, room_id: str) -> Room:
        address = path("rooms", room_id, "state")
        try:
            state = await self._api.find(address, list[Event], max_bytes=MAX_STATE_BYTES)
            self.cached[room_id] = read_room(room_id, self.bot, state or ())
        except ReplyTooLarge:
            is_plain = await self._api.find(f"{address}/m.room.encryption/", Json) is None
            self.cached[room_id] = Room(room_id, is_usable=is_plain, is_encrypted=not is_plain)
        return self.cached[room_id]

    def chat_of(self, room: Room, event: Event) -> ChatKey:
        thread = event.target("m.thread")
        if (peer := room.peer) is None or event.sender not in (peer, self.bot):
            return ChatKey(self.account, "group", room.id, thread)
        if room.is_usable and peer not in self._main:
            self._main.put(peer, room.id)
        topic = f"{room.id}/{thread}" if thread else room.id
        return ChatKey(self.account, "private", peer, "" if topic == self._main.get(peer) else topic)

    def usual_place(self, chat: ChatKey) -> Place:
        """Where the conversation is, which may no longer be fit for it. The room is empty if it has none."""
        if chat.kind != "private":
            return Place(chat.peer, chat.topic)
        room, _, root = chat.topic.partition("/")
        return Place(room or self._main.get(chat.peer, ""), root)

    async def is_fit(self, room_id: str, chat: ChatKey) -> bool:
        room = await self.fetch(room_id) if room_id else None
        return room is not None and room.is_usable and (chat.kind != "private" or room.peer == chat.peer)

    async def safe_place(self, chat: ChatKey, asker: str = "") -> Place:
        """Where a message may go now. A group's detour leads to `asker`. May raise `SendRefused`."""
        if await self.is_fit((place := self.usual_place(chat)).room, chat):
            return place
        return Place(await self._main_room(chat.peer if chat.kind == "private" else asker), is_detour=True)

    async def adopt(self, room: Room, inviter: str) -> None:
        """Let a new private room replace a main room that is lost. Nobody can choose one for someone else."""
        if room.peer == inviter and room.is_usable and not await self._has_main_room(inviter):
            self._main.put(inviter, room.id)

    async def leave_if_abandoned(self, room_id: str) -> None:
        await self._api.wait_for_spare()
        async with self._opening:  # which may be about to invite someone back
            if (await self.fetch(room_id)).is_abandoned:
                await self._api.counted_call("POST", path("rooms", room_id, "leave"), {})

    async def explain_encryption(self, room: Room, user: str) -> None:
        """Give the user of an encrypted room a plain one, and say why. Each happens once."""
        if f"{room.id} {user}" in self._explained:
            return
        await self._api.wait_for_spare()
        link = PERMALINK + await self._main_room(user)
        if room.id not in self._explained:
            body = "\n\n".join([*ROOM_IS_ENCRYPTED, link] if room.peer else ROOM_IS_ENCRYPTED)
            await self._api.send(room.id, {"msgtype": "m.text", "body": body}, key="encrypted")
            self._explained.put(room.id, True)
        self._explained.put(f"{room.id} {user}", True)

    async def _main_room(self, user: str) -> str:
        """If the user has none that is still fit, the bot opens one and invites them."""
        async with self._opening:
            if not await self._has_main_room(user):
                if not (user and (self._port.allows(user) or self._port.awaits_pairing())):
                    raise SendRefused(HTTPStatus.FORBIDDEN.value)
                # The invitation is a step of its own, so that no retry invites the user to a second room.
                room = await self.fetch(self._main[user]) if user in self._main else None
                if not (room and room.is_ours and room.is_usable and room.is_abandoned):
                    opened = await self._api.call("POST", "createRoom", _NEW_ROOM)
                    self._main.put(user, field(opened, "room_id", kind=str))
                member = path("rooms", self._main[user], "state", "m.room.member", user)
                await self._api.counted_call("PUT", member, {"membership": "invite", "is_direct": True})
            return self._main[user]

    async def _has_main_room(self, user: str) -> bool:
        return await self.is_fit(self._main.get(user, ""), ChatKey(self.account, "private", user))
