"""How far an account has read, kept across restarts."""

from collections.abc import Callable

import msgspec
from msgspec import Struct


class MailPosition(Struct):
    since: int  # the first connection ever; older messages are another program's business
    inbox: int = 0
    outbox: int = 0
    broadcast: int = 1


class RoomPosition(Struct):
    since: int  # when we joined; older messages are history
    cursor: int = 0


class Positions(Struct):
    mail: MailPosition
    rooms: dict[str, RoomPosition] = {}


class Bookmark:
    """`Positions` with a place to be saved. A new one starts at `now`, and is saved at once."""

    def __init__(self, saved: str | None, save: Callable[[str], None], now: int) -> None:
        self._save = save
        self._positions = (
            msgspec.json.decode(saved, type=Positions) if saved else Positions(MailPosition(now))
        )
        self.mail = self._positions.mail
        self.rooms = self._positions.rooms
        if not saved:
            self.save()

    def save(self) -> None:
        self._save(msgspec.json.encode(self._positions).decode())
