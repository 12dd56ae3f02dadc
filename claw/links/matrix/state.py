"""What a room's state says about it, now and when each of its messages was sent. No I/O."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from claw.links.matrix.events import Event, field

_PRESENT = ("join", "invite")  # someone who is invited can join, and read, at any moment


class Room(Struct, frozen=True):
    """A room, as far as claw cares."""

    id: str
    others: frozenset[str] = frozenset()  # its members, without the bot
    is_closed: bool = False  # the bot is in it, and only those who are invited can join or read it
    is_encrypted: bool = False
    title: str = ""
    names: dict[str, str] = {}  # what members call themselves

    @property
    def peer(self) -> str | None:
        """The person whose private room this is. None if anyone else could read it."""
        return next(iter(self.others)) if self.is_closed and len(self.others) == 1 else None


def read_room(room_id: str, bot: str, state: Sequence[Event]) -> Room:
    members = {
        each.state_key: each
        for each in state
        if each.type == "m.room.member" and each.state_key and each.text("membership") in _PRESENT
    }
    settings = {each.type: each for each in state if each.state_key == ""}

    def setting(kind: str, key: str) -> str:
        return settings[kind].text(key) if kind in settings else ""

    is_closed = (
        members.get(bot, Event()).text("membership") == "join"
        and setting("m.room.join_rules", "join_rule") in ("invite", "knock", "")
        and setting("m.room.history_visibility", "history_visibility") != "world_readable"
    )
    names = {user: each.text("displayname") for user, each in members.items()}
    is_encrypted = "m.room.encryption" in settings
    return Room(
        room_id, frozenset(members) - {bot}, is_closed, is_encrypted, setting("m.room.name", "name"), names
    )


class Backlog:
    """A room's new events, collected from the newest backwards, as far as the bot's own arrival.

    Each is kept with the room as it was then. Or words to a friend, who has left since, would run as a task.
    """

    def __init__(self, room: Room, bot: str, invited_at: float | None) -> None:
        """`invited_at` is given for a room that the bot has just joined: what came after that counts too."""
        self.events: list[tuple[Event, Room]] = []
        self.is_complete = False
        self._room = room
        self._bot = bot
        self._invited_at = invited_at

    def extend(self, newest_first: Iterable[Event]) -> None:
        for event in newest_first:
            if event.type != "m.room.member" or not event.state_key:
                self.events.append((event, self._room))
                continue
            before = field(event.unsigned, "prev_content", "membership", kind=str)
            if event.state_key != self._bot:
                user, others = {event.state_key}, self._room.others
                if (before in _PRESENT) != (event.state_key in others):
                    self._room = replace(self._room, others=others ^ user)
            elif before != "join" and (self._invited_at is None or event.text("membership") == "invite"):
                self.is_complete = True
                return
