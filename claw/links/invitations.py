"""Which invitations a bot accepts, on a service where it must join a room before it can read there.

It accepts those of allowed users. It accepts a stranger's to a direct chat only while a pairing code is
waiting, since the code can reach it in no other way. Any other invitation is kept, in case that changes.
"""

import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.core.link import Port
from claw.core.supervision import Wakeup
from claw.links.background import BackgroundCalls
from claw.links.notes import NotedTable

MAX_KEPT = 32  # past this, the oldest of a stranger's is forgotten
PAIRING_WINDOW = 3600.0  # seconds for which a stranger's invitation may be meant for a pairing code
LOOK_EVERY = 2.0  # seconds between looks at who is allowed, while an invitation is kept

Join = Callable[[str, str], Awaitable[object]]  # takes the room and the inviter


class Invitation(Struct, frozen=True):
    """An invitation to the bot."""

    inviter: str
    is_direct: bool
    seen_at: float  # Unix seconds
    is_old: bool = False  # only what is sent after `seen_at` counts, as at the very first connection
    is_accepted: bool = False


class Invitations(NotedTable[Invitation]):
    """An account's invitations, by room. The link discards each once it has read the room's first events."""

    def __init__(self, port: Port, now: Callable[[], float] = time.time) -> None:
        super().__init__(port, "invitations", Invitation, MAX_KEPT)
        self._now = now
        self._added = Wakeup()

    def add(self, room: str, inviter: str, *, is_direct: bool, is_old: bool) -> None:
        if len(self) == MAX_KEPT and room not in self:
            self.discard(next((key for key in self if not self._port.allows(self[key].inviter)), ""))
        self.put(room, Invitation(inviter, is_direct, self._now(), is_old))
        self._added.ring()

    def suggest(self, room: str, sender: str) -> None:
        """Try a room that has replaced one of the bot's. If it needs an invitation, the try fails quietly."""
        if room not in self:
            self.add(room, sender, is_direct=False, is_old=True)

    async def keep_accepting(self, join: Join, calls: BackgroundCalls) -> NoReturn:
        """Another process makes the pairing codes, and the settings can change, so this keeps looking."""

        async def accept(room: str, invitation: Invitation) -> None:
            await join(room, invitation.inviter)
            if self.get(room) is invitation:
                self.put(room, replace(invitation, is_accepted=True))

        def give_up(room: str, invitation: Invitation) -> None:
            if self.get(room) is invitation:  # or else a newer one has come, which may work
                self.discard(room)

        while True:
            for room, invitation in self.items():
                if not invitation.is_accepted and self._is_welcome(invitation):
                    calls.start(room, partial(accept, room, invitation), partial(give_up, room, invitation))
            with trio.move_on_after(LOOK_EVERY if self else math.inf):
                await self._added.wait()

    def _is_welcome(self, invitation: Invitation) -> bool:
        may_pair = invitation.is_direct and self._now() - invitation.seen_at < PAIRING_WINDOW
        return self._port.allows(invitation.inviter) or (may_pair and self._port.awaits_pairing())
