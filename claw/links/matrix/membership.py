"""Joining rooms, and explaining encrypted ones. Either can be slow, so each has a task of its own."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

import trio
from msgspec import Struct

from claw.core.link import Port
from claw.core.log import log
from claw.core.supervision import Backoff, Wakeup
from claw.links.matrix.api import Api, ApiError, path
from claw.links.matrix.rooms import Rooms
from claw.links.notes import NotedTable
from claw.net.errors import NetError
from claw.texts import Say

MAX_INVITATIONS = 32  # that wait; past this the oldest of a stranger's is forgotten
MAX_TASKS = 64
MAX_EXPLAINED = 512  # rooms and people; past this the oldest may be told again
MAX_TRIES = 20  # of a task, over a quarter of an hour
PAIRING_WINDOW = 3600.0  # seconds for which a stranger's invitation may be meant for a pairing code
LOOK_EVERY = 2.0  # seconds between looks at who is allowed, while an invitation waits


class Invitation(Struct, frozen=True):
    """An invitation to the bot. It is kept until the room's first messages have been read."""

    inviter: str
    is_direct: bool
    at: float  # when claw saw it; the server does not say when it was sent
    is_old: bool  # it is from before claw's first connection


class Membership:
    """The bot's invitations, and the encrypted rooms that it has explained. Both outlast a restart."""

    def __init__(self, api: Api, rooms: Rooms, port: Port, nursery: trio.Nursery) -> None:
        self.invitations = NotedTable(port, "invitations", Invitation, MAX_INVITATIONS)  # by room
        self._api = api
        self._rooms = rooms
        self._port = port
        self._nursery = nursery
        self._explained = NotedTable(port, "encrypted rooms", bool, MAX_EXPLAINED)
        self._running: set[str] = set()  # the names of the tasks
        self._invited = Wakeup()

    def note_invitation(self, room_id: str, invitation: Invitation) -> None:
        strangers = (room for room, each in self.invitations.items() if not self._port.allows(each.inviter))
        if len(self.invitations) == MAX_INVITATIONS:
            self.invitations.discard(next(strangers, ""))
        self.invitations.put(room_id, invitation)
        self._invited.ring()

    async def keep_accepting(self) -> NoReturn:
        """Another process makes the pairing codes, and the settings can change, so this keeps looking."""
        while True:
            for room_id, invitation in self.invitations.items():
                may_pair = invitation.is_direct and self._api.now() - invitation.at < PAIRING_WINDOW
                if (self._rooms.welcomes if may_pair else self._port.allows)(invitation.inviter):
                    self._start(room_id, partial(self._api.call, "POST", path("rooms", room_id, "join"), {}))
            with trio.move_on_after(LOOK_EVERY if self.invitations else math.inf):
                await self._invited.wait()

    def explain(self, room_id: str, user: str) -> None:
        """Invite the user of an encrypted room to a plain one, and say why. Each happens once."""
        if (name := f"{room_id} {user}") not in self._explained:
            self._start(name, partial(self._explain, room_id, user, name))

    async def _explain(self, room_id: str, user: str, name: str) -> None:
        plain_room = await self._rooms.main_room(user)
        if room_id not in self._explained:
            is_private = (await self._rooms.get(room_id)).peer == user
            body = "\n\n".join([*Say.ROOM_IS_ENCRYPTED, *[f"https://matrix.to/#/{plain_room}"] * is_private])
            await self._api.send(room_id, {"msgtype": "m.text", "body": body}, key="encrypted")
            self._explained.put(room_id, True)
        self._explained.put(name, True)

    def _start(self, name: str, step: Callable[[], Awaitable[object]]) -> None:
        if name not in self._running and len(self._running) < MAX_TASKS:
            self._running.add(name)
            self._nursery.start_soon(self._keep_trying, name, step)

    async def _keep_trying(self, name: str, step: Callable[[], Awaitable[object]]) -> None:
        """A failure stays in here: an invitation to a room that is gone must not end the connection."""
        backoff = Backoff()
        for _ in range(MAX_TRIES):
            try:
                await step()
                break
            except (ApiError, NetError) as error:
                if isinstance(error, ApiError) and not error.is_temporary:
                    self._give_up(name)
                    break
            await trio.sleep(backoff.next_delay())
        else:
            self._give_up(name)
        self._running.remove(name)

    def _give_up(self, name: str) -> None:
        log.warning("a room could not be joined or written to", account=self._rooms.account)
        self.invitations.discard(name)
